import { stripVTControlCharacters } from 'node:util';
import { expect, it } from 'vitest';
import { withEvidence } from '../../src/evidence/join.ts';
import { readPodList } from '../../src/evidence/pods/parse.ts';
import { deviceIdMatcher } from '../../src/model/device-id.ts';
import { podsText } from '../../src/render/pod-table.ts';
import { colours, NO_COLOURS } from '../../src/render/terminal.ts';
import { statusFinder } from '../../src/workflows/listing.ts';
import { claimingAll } from '../support/dra.ts';
import { gpus, node, pod } from '../support/nodes.ts';

const uuid = (index: number) => `GPU-56539fa${index}-a4ca-44eb-bd5d-fbb8278ed996`;
const draw = (pods, style = {}) =>
  podsText([node(pods)], statusFinder, 'node', { paint: NO_COLOURS, width: 80, wide: false, headers: true, ...style });
const small = [pod('a', gpus(uuid(0), `${uuid(1)}::3`))];

it('shortens UUIDs in a narrow terminal, to what still finds the device', () => {
  const ids = draw(small).trim().split(' ').at(-1).split(',');
  expect(ids).toEqual(['GPU-56539fa0', 'GPU-56539fa1::3']);
  expect(deviceIdMatcher(ids[1])(`${uuid(1)}::3`)).toBe(true);
});

it.each([{ width: null }, { wide: true }, { width: 200 }])('keeps whole IDs with %j', (style) => {
  expect(draw(small, style)).toContain(`${uuid(0)},${uuid(1)}::3\n`);
});

it('keeps whole IDs where two would look the same', () => {
  const ids = [uuid(0), uuid(0).replace('996', '997')];
  expect(draw([pod('a', gpus(...ids))]).match(/GPU-[\w-]+/g)).toEqual(ids);
});

const running = { phase: 'Running' };
const busy = [
  pod(
    'nvidia-device-plugin-daemonset-x7k2p',
    { name: 'nvidia-device-plugin-ctr' },
    { ...running, namespace: 'gpu-operator' },
  ),
  pod('llama-serve-7d9c8b6f5-x2k4p', { name: 'vllm', ...gpus(uuid(0)) }, running),
  pod('train-0', { name: 'trainer', cpuIds: [2, 3, 4], ...gpus(...[1, 2, 3].map(uuid)) }, running),
];

it('folds what still does not fit, and cuts no name', () => {
  expect(`\n${draw(busy)}`).toMatchInlineSnapshot(`
    "
    NAMESPACE     POD      CONTAINER  STATUS   RESOURCE         HOLDS
    gpu-operator  nvidia-device-plugin-daemonset-x7k2p
                           nvidia-device-plugin-ctr
                                      Running  <none>           -
    ns            llama-serve-7d9c8b6f5-x2k4p
                           vllm       Running  example.com/gpu  GPU-56539fa0
    ns            train-0  trainer    Running  example.com/gpu  GPU-56539fa1,
                                                                GPU-56539fa2,
                                                                GPU-56539fa3
    ns            train-0  trainer    Running  cpu              2-4
    "
  `);
});

it.each([40, 60, 100])('stays within %i columns, in colour too', (width) => {
  const text = draw(busy, { width });
  expect(text.split('\n').filter(({ length }) => length > width)).toEqual([]);
  expect(stripVTControlCharacters(draw(busy, { width, paint: colours() }))).toBe(text);
});

it('names a claim without devices', () => {
  expect(draw([pod('a', claimingAll('fabric'))])).toContain('<claim ns/fabric>');
});

it.each([
  ['Running', { waiting: { reason: 'CrashLoopBackOff' } }, 'CrashLoopBackOff'],
  ['Running', { running: {} }, 'Running'],
  ['Pending', { waiting: { reason: 'PodInitializing' } }, 'Pending'],
  ['Failed', { waiting: { reason: 'CrashLoopBackOff' } }, 'Failed'],
])('shows a %s pod whose container is %j as %s', (phase, state, expected) => {
  const podList = readPodList([
    {
      metadata: { namespace: 'ns', name: 'a' },
      spec: { containers: [{ name: 'main' }] },
      status: { phase, containerStatuses: [{ name: 'main', state }] },
    },
  ]);
  const snapshot = withEvidence(node([pod('a')]), [{ name: 'pods', value: podList }]);
  expect(statusFinder(snapshot)(snapshot.pods[0])).toBe(expected);
});
