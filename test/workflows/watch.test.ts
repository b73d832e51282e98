import { describe, expect, it } from 'vitest';
import { withPodList } from '../support/analysis.ts';
import { standIn } from '../support/kubelet.ts';
import { gpus, node, offering, pod, status } from '../support/nodes.ts';
import { brief, jsonLines, podres } from '../support/podres.ts';
import { startedAt } from '../support/timeline.ts';
import { watched, watchFleet } from '../support/watch.ts';

const STATIC = pod('static', {}, { uid: 'a'.repeat(32) });
const [APP, BARE_APP, IDLE, NEXT] = [pod('app', gpus('G0')), pod('app'), pod('idle'), pod('next', gpus('G0'))];
const old = (pods, ids = ['G0', 'G1']) => node([STATIC, ...pods], { ...offering(...ids), ...startedAt(-3600) });
const young = (pods, ids?: string[], second = 3) => ({ ...old(pods, ids), ...startedAt(second) });
const RESTART = ['2 note kubelet-down', '3 note kubelet-up'];
const restarting = (pods) => ({ 0: old(pods), 2: 'down' as const });

describe('after a restart', () => {
  it('is quiet while pods and plugins come back one by one', async () => {
    const timeline = {
      ...restarting([APP, IDLE]),
      3: { ...young([], []), pods: [] },
      5: young([], []),
      8: young([IDLE], []),
      11: young([APP, IDLE], []),
      30: young([APP, IDLE]),
    };
    expect(await watched(timeline)).toMatchObject({ said: RESTART, unknown: [] });
  });

  it.each([
    ['stays right', {}],
    ['jumps ahead', { 10: 7200, 20: -7200 }],
    ['jumps back', { 10: -7200, 20: 7200 }],
  ])('reports harm at once, and a pod that is gone after the wait, while the wall clock %s', async (_, steps) => {
    const timeline = { ...restarting([APP, IDLE]), 3: young([BARE_APP]), 6: young([BARE_APP, NEXT]) };
    expect((await watched(timeline, { steps })).said).toEqual([
      ...RESTART,
      '4 fault allocation-lost app G0',
      '7 fault double-allocation next G0',
      '7 note pod-added next',
      '7 note allocation-gained next G0',
      '34 note pod-removed idle',
    ]);
  });

  it('does not wait for a pod that the pod list no longer has', async () => {
    const listed = (snapshot) =>
      withPodList(
        snapshot,
        snapshot.pods.map(({ name }) => status(name, 'Running')),
      );
    const { said } = await watched({ 0: listed(old([APP, IDLE])), 2: 'down', 3: listed(young([APP])) });
    expect(said).toEqual([...RESTART, '4 note pod-removed idle']);
  });

  it('compares a pod that comes back late with what it had before the restart', async () => {
    const timeline = { ...restarting([APP, IDLE]), 3: young([IDLE, NEXT]), 9: young([BARE_APP, IDLE, NEXT]) };
    expect((await watched(timeline)).said.slice(4)).toEqual([
      '10 fault allocation-lost app G0',
      '10 fault double-allocation next G0',
    ]);
  });

  it('does not call it a conflict when the device of a pod that is gone is given to another', async () => {
    const { said } = await watched({ ...restarting([APP, IDLE]), 3: young([IDLE, NEXT]) });
    expect(said.slice(4)).toEqual(['34 warning allocation-released app G0', '34 note pod-removed app']);
  });

  it('does not wait for a pod that it has listed since', async () => {
    const { said } = await watched({ ...restarting([APP, IDLE]), 3: young([APP, IDLE], []), 6: young([APP]) });
    expect(said).toEqual([...RESTART, '7 note pod-removed idle']);
  });

  it('remembers a loss while its pod is awaited after a second restart', async () => {
    const [again, lost] = [(pods) => young(pods, undefined, 10), [BARE_APP, IDLE]];
    const timeline = { ...restarting([APP, IDLE]), 3: young(lost), 10: again([IDLE]), 14: again(lost) };
    const { said } = await watched({ ...timeline, 20: again([...lost, NEXT]) });
    expect(said).toContain('21 fault double-allocation next G0');
  });

  it.each([
    ['an empty answer', { ...young([]), pods: [] }],
    ['static pods alone', young([])],
  ])('does not take %s for removed pods, however long it lasts', async (_, partial) => {
    const timeline = { ...restarting([APP, IDLE]), 3: partial, 100: young([IDLE]), 105: young([APP, IDLE]) };
    expect(await watched(timeline, { until: 200 })).toMatchObject({ said: RESTART, unknown: [] });
    expect(await watched(timeline, { until: 90 })).toMatchObject({ said: RESTART, unknown: ['this node'] });
  });

  it('reports a plugin that stays away when the wait is over', async () => {
    const { said } = await watched({ ...restarting([APP]), 3: young([APP], []) });
    expect(said).toEqual([...RESTART, '33 warning allocatable-changed G0,G1']);
  });
});

describe('a finding that may pass', () => {
  const pluginGoes = { 0: old([]), 5: old([], []) };

  it('is dropped with its counterpart, and holds up no other', async () => {
    const { said } = await watched({ ...pluginGoes, 6: old([IDLE], []), 9: old([IDLE]) });
    expect(said).toEqual(['6 note pod-added idle']);
  });

  it('is reported once when it lasts, and so is its end', async () => {
    const { said } = await watched({ ...pluginGoes, 30: old([]) });
    expect(said).toEqual(['15 warning allocatable-changed G0,G1', '31 note allocatable-changed G0,G1']);
  });

  it('is reported as soon as the plugin is back without one device', async () => {
    expect((await watched({ ...pluginGoes, 8: old([], ['G0']) })).said).toEqual(['9 warning allocatable-changed G1']);
  });

  it('is seen out after the time of --for', async () => {
    expect((await watched(pluginGoes, { until: 7 })).said).toEqual(['15 warning allocatable-changed G0,G1']);
    expect(await watched({ ...pluginGoes, 9: old([]) }, { until: 7 })).toMatchObject({ said: [], endedAt: 9 });
  });

  it('is reported at Ctrl-C, with how long it has lasted', async () => {
    expect(await watched(pluginGoes, { ctrlC: 7.5 })).toMatchObject({
      endedAt: 7.5,
      findings: [{ code: 'allocatable-changed', message: expect.stringContaining('had lasted 2.5s') }],
    });
  });
});

describe('the end', () => {
  it('brings a last poll, and a second to confirm it', async () => {
    const { said } = await watched({ 0: old([APP, IDLE]), 5.2: old([APP]) }, { ctrlC: 5.5 });
    expect(said).toEqual(['6 note pod-removed idle']);
  });

  it('does not wait for a call that hangs', async () => {
    const { endedAt, ...rest } = await watched({ 0: old([APP]), 2: 'hangs' }, { ctrlC: 9 });
    expect([Math.round(endedAt), rest]).toMatchObject([9, { said: [], unknown: ['this node'] }]);
  });

  it('comes on time though the wall clock jumps', async () => {
    expect(await watched({ 0: old([APP]) }, { steps: { 5: 7200 } })).toMatchObject({ endedAt: 60 });
  });
});

it('follows each of many nodes, whatever the others do', async () => {
  const named = (name, snapshot) => ({ ...snapshot, node: name });
  const fleet = await watchFleet(
    [
      ['dead', { 0: 'down' }],
      ['hung', { 0: named('hung', old([APP])), 35: 'hangs' }],
      ['lossy', { 0: named('lossy', old([APP])), 40: named('lossy', young([BARE_APP], undefined, 40)) }],
    ],
    { ctrlC: 50 },
  );
  expect(fleet).toMatchObject({ failures: [{ node: 'dead' }], unknown: ['hung'] });
  expect(fleet.findings.at(-1)).toMatchObject({ node: 'lossy', code: 'allocation-lost' });
});

it('begins with what check would find', async () => {
  const { flags } = await standIn(node([pod('a', gpus('G0')), pod('b', gpus('G0'))], offering('G0')));
  const { status, stdout } = await podres(['watch', '--for', '1ms', '-o', 'jsonl', ...flags]);
  expect([status, brief(jsonLines(stdout))]).toEqual([1, ['fault double-allocation a G0']]);
});
