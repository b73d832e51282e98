import { expect, it } from 'vitest';
import {
  check,
  filtered,
  fromCheckpoints,
  gapsIn,
  hasCaveat,
  withCheckpoints,
  withPodList,
} from '../support/analysis.ts';
import { ALPHA_API, checkpoint, entry, gpus, node, offering, pod, status } from '../support/nodes.ts';

const idle = node([pod('a')]);
const HASH = 'a'.repeat(32);
const recording = (snapshot, uid) => withCheckpoints(snapshot, [checkpoint('devices', [entry(uid, gpus('G0'))])]);
const everyKind = fromCheckpoints(...['devices', 'cpus', 'memory', 'claims'].map((kind) => checkpoint(kind, [])));
const etcd = node([pod('etcd', {}, { uid: HASH })]);

it.each([
  ['a whole List with its pod list', withPodList({ ...idle, settled: true }, [status('a', 'Running')]), false],
  ['a pod list that lacks a pod', withPodList(node([pod('a'), pod('b')]), [status('a', 'Running')]), true],
  ["another node's pod list", withPodList(idle, [status('b', 'Running')]), true],
  ['an unsettled kubelet', { ...idle, settled: false }, true],
  ['a filtered source', filtered(idle, { pod: 'a' }), true],
  ['v1alpha1', node([], ALPHA_API), true],
  ['checkpoints alone', everyKind, true],
  ['checkpoints with a pod list', withPodList(everyKind, []), false],
  ['a dead entry beside a pod list', recording(withPodList(everyKind, []), 'dead'), false],
  ['an empty List that the checkpoint contradicts', recording(node([]), 'u1'), true],
  ['static pods, while the checkpoint has others', recording(etcd, 'u1'), true],
  ['static pods on a standalone kubelet', recording(etcd, 'b'.repeat(32)), false],
])('has a caveat or none for %s', (_, snapshot, expected) => {
  expect(hasCaveat(check(snapshot))).toBe(expected);
});

it.each([
  ['List alone', idle, true],
  ['an empty pod list', withPodList(node([]), []), false],
])('has a gap for the pod list, or none, with %s', (_, snapshot, expected) => {
  expect(gapsIn(check(snapshot)).includes('pods')).toBe(expected);
});

it('puts faults first, and the node on each finding', () => {
  const pods = [pod('a', {}, { phase: 'Succeeded' }), pod('b', gpus('G1')), pod('c', gpus('G0')), pod('d', gpus('G0'))];
  expect(check(node(pods, { node: 'n1', ...offering('G0') }))).toMatchObject({
    node: 'n1',
    podCount: 4,
    findings: ['double-allocation', 'device-not-allocatable', 'finished-pod'].map((code) => ({ code, node: 'n1' })),
  });
});
