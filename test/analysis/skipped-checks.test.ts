// Which evidence `check` misses on which node. A gap too few reads as an all-clear, and one too many as an alarm.
import { expect, it } from 'vitest';
import { check, diff, fromCheckpoints, withCheckpoints, withPodList } from '../support/analysis.ts';
import { config, cpuState, hardware, having, memoryState, nodeObject } from '../support/machines.ts';
import {
  allocatable,
  asking,
  checkpoint,
  cpus,
  entry,
  FIRST,
  gpus,
  memory,
  node,
  offering,
  pod,
  RESTARTED,
  registered,
  status,
} from '../support/nodes.ts';

const lacking = (code, { gaps }) =>
  [...new Set(gaps.flatMap((gap) => (gap.skipped.includes(code) ? (gap.evidence ?? gap.code) : [])))].sort();

const PLAIN = node([pod('a')], offering());
const holding = (held, offer = offering()) => node([pod('a', held)], offer);
const WITH_GPU = holding(gpus('G0'), offering('G0'));
const UNPINNED = cpuState('', {}, 'none');
const asked = (snapshot, fields) => withPodList(snapshot, [status('a', 'Running', asking(1, fields))]);
const REGISTERED = withCheckpoints(PLAIN, [checkpoint('devices', [], registered('G0'))]);

it('misses only the pod list on a node without devices or pinning', () => {
  const missed = check(PLAIN).gaps.map(({ evidence, skipped }) => `${evidence}: ${skipped}`);
  expect(missed).toEqual(['pods: admission-failed']);
});

it.each([
  ['double-allocation', 'a GPU', WITH_GPU, ['runtime']],
  ['unrecorded-device', 'a GPU', WITH_GPU, ['runtime']],
  ['orphan-container', 'a GPU', WITH_GPU, ['runtime']],
  ['request-unmet', 'a GPU', WITH_GPU, ['pods']],
  ['request-unmet', 'a request that may be a mere number', asked(node([pod('a')])), ['allocatable']],
  ['request-unmet', 'a request that is known to be one', asked(PLAIN), []],
  ['request-unmet', 'a request that is known to be unmet', asked(node([pod('a'), pod('b', gpus('G0'))])), []],
  ['request-unmet', 'an unlisted sidecar', asked(PLAIN, { name: 'side', role: 'sidecar' }), ['checkpoints']],
  ['request-unmet', 'such a sidecar and the checkpoint', asked(REGISTERED, { name: 'side', role: 'sidecar' }), []],
  [
    'request-unmet',
    'a sidecar that asks for nothing',
    asked(PLAIN, { name: 'side', role: 'sidecar', requests: [] }),
    [],
  ],
  ['request-unmet', 'a running init container', asked(PLAIN, { name: 'setup', role: 'init' }), []],
  ['checkpoint-mismatch', 'a GPU', WITH_GPU, ['checkpoints']],
  [
    'checkpoint-mismatch',
    'a checkpoint alone',
    fromCheckpoints(checkpoint('devices', [entry('u', gpus('G0'))])),
    ['list'],
  ],
  ['cpu-in-shared-pool', 'a GPU', WITH_GPU, []],
  ['cpu-in-shared-pool', 'pinned CPUs', holding({ ...gpus('G0'), ...cpus(1) }), ['checkpoints']],
  ['device-not-allocatable', 'a GPU and the offer', WITH_GPU, []],
  ['device-not-allocatable', 'a GPU and no offer', holding(gpus('G0'), {}), ['allocatable']],
  ['device-not-allocatable', 'CPUs and no offer', holding(cpus(1), {}), []],
  ['device-not-allocatable', 'an offer in the checkpoint only', REGISTERED, ['cannot-tell']],
  ['device-not-allocatable', 'that offer and the Node', having(REGISTERED, nodeObject('v1.34.3')), []],
  ['device-not-allocatable', 'a part of that offer in the reply', { ...REGISTERED, ...offering('G1') }, []],
  ['checkpoint-invalid', 'a GPU', WITH_GPU, []],
  ['checkpoint-invalid', 'pinned CPUs', holding({ ...gpus('G0'), ...cpus(1) }), ['checkpoints']],
  ['checkpoint-invalid', 'pinned memory', holding(memory(1)), ['checkpoints']],
  ['checkpoint-invalid', 'CPUs on offer', node([], allocatable(cpus(1))), ['checkpoints']],
  ['checkpoint-invalid', 'memory on offer', node([], allocatable(memory(1))), ['checkpoints']],
  ['checkpoint-invalid', 'the policy none and a kubelet that answers', withCheckpoints(PLAIN, [UNPINNED]), []],
  ['checkpoint-invalid', 'the policy none and no kubelet', fromCheckpoints(UNPINNED), ['config']],
  ['checkpoint-invalid', 'a device checkpoint and no kubelet', fromCheckpoints(checkpoint('devices', [])), []],
  [
    'checkpoint-invalid',
    'a memory policy that only a flag sets',
    having(withCheckpoints(PLAIN, [memoryState()]), { ...hardware(), ...config({ memoryPolicy: null }) }),
    ['cannot-tell'],
  ],
])('knows what it lacks for %s, with %s', (code, _, snapshot, expected) => {
  expect(lacking(code, check(snapshot))).toEqual(expected);
});

it.each([
  ['checkpoint-invalid', PLAIN, ['checkpoints']],
  ['checkpoint-invalid', withCheckpoints(PLAIN, [UNPINNED]), ['config']],
  ['restart-risk', PLAIN, ['checkpoints', 'pods']],
  ['restart-risk', asked(REGISTERED), []],
  ['restart-risk', having(REGISTERED, nodeObject('v1.24.0')), []],
])('needs more for %s before a restart (%#)', (code, snapshot, expected) => {
  expect(lacking(code, check(snapshot, [], 'restart'))).toEqual(expected);
  expect(lacking(code, check(snapshot))).toEqual([]);
});

const LISTED = node([pod('a', gpus('G0'))], FIRST);
const recorded = (...entries) => fromCheckpoints(checkpoint('devices', entries));
const RECORDED = recorded(entry('u', gpus('G0')));

it.each([
  ['pod-stopped', 'a restart', LISTED, { ...LISTED, ...RESTARTED }, ['pods']],
  ['pod-stopped', 'a restart and the pod list', LISTED, asked({ ...LISTED, ...RESTARTED }), []],
  ['pod-stopped', 'no restart', LISTED, LISTED, []],
  ['allocation-lost', 'UIDs before and names after', RECORDED, node([pod('b', gpus('G1'))]), ['pods-unidentified']],
  ['allocation-lost', 'UIDs before and both after', RECORDED, node([pod('b', gpus('G1'), { uid: 'v' })]), []],
  ['allocation-lost', 'a release in a checkpoint', RECORDED, recorded(), ['not-reported']],
  ['allocation-lost', 'that release and the pod list', RECORDED, withPodList(recorded(), []), []],
  ['allocation-lost', 'a release in List', LISTED, node([pod('b')], FIRST), []],
  ['allocatable-changed', 'an offer before only', WITH_GPU, LISTED, ['not-compared']],
])('knows what a diff lacks for %s, with %s', (code, _, before, after, expected) => {
  expect(lacking(code, diff(before, after))).toEqual(expected);
});
