import { expect, it } from 'vitest';
import { coverageOf } from '../../../src/analysis/report/analysis.ts';
import { unmetRequirements } from '../../../src/analysis/report/requirements.ts';
import { viewOf } from '../../../src/view/node-view.ts';
import { diff, given } from '../../support/analysis.ts';
import { exited, lives } from '../../support/lives.ts';
import { asking, checkpoint, cpus, gpus, node, offering, pod, registered, status } from '../../support/nodes.ts';
import { startedAt } from '../../support/timeline.ts';

const TELLS = { given: { deviceNodes: [], deviceNames: [], isPrivileged: false, seesAll: false } };
const FROM_FILES = { isWhole: false };
const withGpu = node([pod('a', gpus('G0')), pod('b')], offering('G0', 'G1'));
const plain = node([pod('a'), pod('b')], offering());
const specs = { pods: [status('a', 'Running', asking(1)), status('b', 'Running', asking(0))] };
const idle = {
  pods: [
    specs.pods[0],
    { ...specs.pods[1], containers: specs.pods[1].containers.map((each) => ({ ...each, requests: [] })) },
  ],
};
const ofDevices = checkpoint('devices', [], registered('G0', 'G1'));
const why = (required, coverage) =>
  unmetRequirements([required], [coverage], [], () => '')[0]?.message.replace(/.*? is not met: /, '') ?? null;

it.each([
  ['runtime', withGpu, lives({ a: [TELLS], b: [TELLS] }), null],
  ['runtime', withGpu, lives({ a: [TELLS], b: [exited(0)] }), null],
  ['runtime', withGpu, lives({ a: [TELLS] }), null],
  ['runtime', plain, lives({ a: [{}] }, FROM_FILES), null],
  ['runtime', withGpu, { ...lives({ a: [TELLS] }, FROM_FILES), ...idle }, null],
  ['runtime', withGpu, lives({ a: [{}], b: [{}] }), 'the container runtime does not report the devices of ns/a, ns/b'],
  [
    'runtime',
    withGpu,
    lives({ a: [TELLS], b: [{ state: 'unknown' }] }),
    'the container runtime does not report the devices of ns/b',
  ],
  ['runtime', withGpu, lives({ a: [TELLS] }, FROM_FILES), "the container runtime's answers lack containers of ns/b"],
  ['pods', withGpu, specs, null],
  ['pods', withGpu, { pods: [specs.pods[0]] }, 'the pod list lacks ns/b'],
  ['pods', node([pod('a'), pod('etcd-n1')], { node: 'n1' }), { pods: [specs.pods[0]] }, null],
  ['checkpoints', withGpu, { checkpoints: [ofDevices] }, null],
  ['checkpoints', plain, { checkpoints: [checkpoint('cpus', [])] }, null],
  [
    'checkpoints',
    withGpu,
    { checkpoints: [checkpoint('cpus', [])] },
    'this node needs kubelet_internal_checkpoint, which podres did not read',
  ],
  [
    'checkpoints',
    node([pod('a', cpus(1)), pod('b')]),
    { checkpoints: [ofDevices] },
    'this node needs cpu_manager_state, which podres did not read',
  ],
])('judges --require %s by what the evidence covers (%#)', (required, snapshot, evidence, expected) => {
  expect(why(required, coverageOf(viewOf(given(snapshot, evidence)), []))).toBe(expected);
});

it.each([
  ['n1', {}, true, null],
  ['n1.example.com', { node: [{ name: 'n1.example.com', peers: [], resources: [] }] }, true, null],
  ['n2', {}, null, 'BEFORE and AFTER are from different nodes'],
])('tells a reboot of n1 from another node, with %s', (name, evidence, rebooted, expected) => {
  const before = { ...withGpu, node: 'n1', ...startedAt(0, 'a') };
  const difference = diff(before, { ...withGpu, node: name, evidence, ...startedAt(60, 'b') });
  expect([difference.rebooted, why('restart', difference)]).toEqual([rebooted, expected]);
});
