import { expect, it } from 'vitest';
import { diff, given, withCheckpoints, withPodList } from '../../../support/analysis.ts';
import { exited, lives } from '../../../support/lives.ts';
import { config, guaranteed, having, memoryState, TWO_NODES, wanting } from '../../../support/machines.ts';
import {
  allocatable,
  block,
  cpus,
  device,
  entry,
  FIRST,
  GPU,
  gpus,
  memory,
  NIC,
  node,
  offering,
  pod,
  RESTARTED,
} from '../../../support/nodes.ts';
import { gpuCount, refused, saying } from './support.ts';

const UNEXPECTED = 'UnexpectedAdmissionError';
const TOPOLOGY = { reason: 'TopologyAffinityError' };
const MEMORY = { reason: UNEXPECTED, rejection: '[memorymanager] failed to find NUMA nodes to extend the hint' };
const NO_PLUGIN = { reason: UNEXPECTED, rejection: `cannot allocate unregistered device ${GPU}` };
const NO_CPUS = { reason: UNEXPECTED, rejection: 'not enough cpus available to satisfy request' };

function verdictOf({ cause, otherHolders, hint }) {
  return [cause, otherHolders.map(({ pod }) => pod).join(), hint.includes('so that it is recreated')];
}

const devices = [device('G0', [0]), device('G1', [1])];
const machine = (...pods) =>
  node(pods, {
    numaCpus: TWO_NODES,
    ...allocatable({ devices, ...cpus(0, 1, 2, 3, 4, 5, 6, 7), memory: [block(8), block(8, [1])] }),
  });
const HALVES = machine(pod('a', cpus(0, 1)), pod('b', cpus(4, 5)));
const CROSSED = machine(pod('a', cpus(0, 1, 2)), pod('b', { devices: [devices[1]] }));
const SPANNED = withCheckpoints(machine(pod('a', memory(9, [0, 1]))), [
  memoryState([0, 7], [entry('a', memory(9, [0, 1]))]),
]);
const SMALL = machine(pod('a', memory(1)));

it.each([
  ['a plugin that is back', node([], offering('G0')), NO_PLUGIN, [gpuCount(1)], ['plugin-late', '', true]],
  ['a plugin that is still away', node([], offering()), NO_PLUGIN, [gpuCount(1)], [null, '', false]],
  [
    'a plugin that had no capacity yet',
    node([], offering('G0')),
    { reason: `OutOf${GPU}`, rejection: 'requested: 1, used: 0, capacity: 0' },
    [gpuCount(1)],
    ['plugin-late', '', true],
  ],
  ['a count of 0', node([], offering()), NO_PLUGIN, [gpuCount(0)], ['zero-request', '', false]],
  [
    "a plugin's own error, whatever it quotes",
    node([pod('a', gpus('G0'))]),
    { reason: UNEXPECTED, rejection: 'rpc error: code = Unknown desc = no healthy devices present' },
    [gpuCount(1)],
    ['plugin-error', '', false],
  ],
  ['too few devices', CROSSED, { reason: `OutOf${GPU}` }, [gpuCount(2)], ['too-few-free', 'b', false]],
  ['too few CPUs', HALVES, NO_CPUS, [wanting(5)], ['too-few-free', 'a,b', false]],
  ['too few CPUs then', HALVES, NO_CPUS, [wanting(4)], ['too-few-free', '', true]],
  ['too few CPUs, under a topology policy', HALVES, TOPOLOGY, [wanting(5)], ['too-few-free', 'a,b', false]],
  ['fragments', HALVES, TOPOLOGY, [wanting(3)], ['numa-fragmented', 'a,b', false]],
  ['CPUs here and a device there', CROSSED, TOPOLOGY, [wanting(2, 1, gpuCount(1))], ['numa-fragmented', 'a,b', false]],
  ['a pod wider than a NUMA node', machine(), TOPOLOGY, [wanting(5)], ['numa-fragmented', '', false]],
  ['room that has come since', HALVES, TOPOLOGY, [wanting(2)], [null, '', true]],
  [
    'containers that must be together',
    having(HALVES, config({ topologyScope: 'pod' })),
    TOPOLOGY,
    [wanting(2), wanting(1, 1, { name: 'side' })],
    ['numa-fragmented', 'a,b', false],
  ],
  ['a small pod before a wide one', SMALL, MEMORY, [wanting(1, 10)], ['numa-group-blocked', 'a', false]],
  ['a wide pod before a small one', SPANNED, TOPOLOGY, [wanting(1, 1)], ['numa-group-blocked', 'a', false]],
  ['too little memory', SMALL, MEMORY, [wanting(1, 16)], ['too-few-free', 'a', false]],
  ['nothing but List', node([pod('a', cpus(1))]), TOPOLOGY, [wanting(3)], [null, '', false]],
])('tells the cause, who is in the way and whether to recreate, for %s', (_, snapshot, said, containers, expected) => {
  expect(verdictOf(refused(snapshot, said, ...containers))).toEqual(expected);
});

it('gives what the pod asks for and what each NUMA node has free', () => {
  expect(refused(CROSSED, TOPOLOGY, wanting(2, 1, gpuCount(1))).message).toContain(
    `It asks for 1 ${GPU}, 2 cpu, 1Gi memory. Free now: 1 ${GPU}, 1 cpu, 8Gi memory on NUMA node 0; 0 ${GPU}, 4 cpu, 8Gi memory on NUMA node 1.`,
  );
});

it.each([
  ['Pod ', 'Never', true],
  ['Pod ', 'Always', false],
  ['Pod was rejected: ', 'Never', false],
])('allows for a finished job after "%s", under the policy %s: %s', (prefix, restartPolicy, expected) => {
  const rejection = `${prefix}Allocate failed due to requested number of devices unavailable for ${GPU}.`;
  const { hint } = refused(CROSSED, { reason: UNEXPECTED, rejection, restartPolicy }, gpuCount(2));
  expect(hint.includes('already finished')).toBe(expected);
});

it.each([
  ['exited cleanly', { exitCode: 0 }, {}, 'note'],
  ['was killed', { exitCode: 137 }, {}, 'fault'],
  ['ended before the kubelet started', { exitCode: 1, finishedAt: '2026-03-01T09:00:00Z' }, FIRST, 'note'],
  ['exited cleanly when it was refused', { exitCode: 0, finishedAt: '2026-03-01T10:00:02Z' }, FIRST, 'fault'],
  ['never ran', {}, FIRST, 'fault'],
])('judges a job that an old kubelet refused, and that %s', (_, run, fields, severity) => {
  const rejection = `Pod Allocate failed due to requested number of devices unavailable for ${GPU}.`;
  const said = { reason: UNEXPECTED, rejection, restartPolicy: 'Never' };
  expect(refused({ ...CROSSED, ...fields }, said, { ...gpuCount(2), ...run }).severity).toBe(severity);
});

const OLD_JOB = {
  ...saying(`Pod Allocate failed due to requested number of devices unavailable for ${GPU}.`),
  restartPolicy: 'Never',
};
const DONE = { ...gpuCount(2), exitCode: 0 };

it.each([
  ['all of its containers had ended', OLD_JOB, [DONE, { name: 'log', exitCode: 0 }], 'note'],
  ['only its sidecar was killed', OLD_JOB, [DONE, { name: 'log', role: 'sidecar', exitCode: 143 }], 'note'],
  ['one of its containers was killed', OLD_JOB, [DONE, { name: 'log', exitCode: 143 }], 'fault'],
  ['it is meant to run for ever', { ...OLD_JOB, restartPolicy: 'Always' }, [DONE], 'fault'],
  [
    'the plugin was away',
    { ...OLD_JOB, rejection: `Pod Allocate failed due to ${NO_PLUGIN.rejection}` },
    [DONE],
    'note',
  ],
])('tells a finished job from a victim where %s', (_, said, containers, severity) => {
  const finding = refused(CROSSED, said, ...containers);
  expect(finding.severity).toBe(severity);
  expect(finding.message.includes('had finished already')).toBe(severity === 'note');
  expect(finding.hint.includes('Only the status of the pod is harmed')).toBe(severity === 'note');
});

it.each([
  [saying('previously allocated devices are no longer healthy'), /are unhealthy or gone\. .* so that it is recreated/],
  [saying(`pod changed request for resource "${GPU}" from 1 to 2`), /disagrees with the pod's spec/],
  [{ reason: 'SMTAlignmentError' }, /must ask for whole cores/],
  [{ reason: 'EmptyPodSharedPoolError' }, /Raise the pod's resources/],
  [saying('something new'), /^The kubelet's log has the cause/],
])('has advice, and claims no cause, for %j', (said, advice) => {
  expect(refused(HALVES, said, wanting(1))).toMatchObject({ cause: null, hint: expect.stringMatching(advice) });
});

it.each([
  ['one', [gpuCount(1), gpuCount(2)], GPU],
  ['two', [gpuCount(1), gpuCount(1, NIC)], null],
  ['none', [{}], null],
])('names the resource that the kubelet does not, where the pod asks for %s', (_, containers, resource) => {
  expect(refused(node([]), saying('odd'), ...containers)).toMatchObject({
    resource,
    message: `ns/new failed admission (${UNEXPECTED}: odd).`,
  });
});

it.each([
  ['devices without a place', node([], offering('G0')), ` It asks for 2 ${GPU}. Free now: 1 ${GPU} on the node.`],
  [
    'such devices on a NUMA machine',
    { ...HALVES, ...allocatable({ ...gpus('G0'), ...cpus(2) }) },
    ` It asks for 2 ${GPU}. Free now: 1 ${GPU} on the node.`,
  ],
  ['an unknown offer', node([]), ` It asks for 2 ${GPU}.`],
])('gives the numbers that are known, for %s', (_, snapshot, numbers) => {
  const { message } = refused(snapshot, { reason: `OutOf${GPU}` }, wanting(1, 1, gpuCount(2)));
  expect(message).toBe(`ns/new failed admission (OutOf${GPU}: no message).${numbers}`);
});

it('says in a diff which devices the pod had', () => {
  const before = node([pod('new', { ...gpus('G0'), ...cpus(1) })], FIRST);
  const after = withPodList(node([], RESTARTED), [guaranteed('new', [gpuCount(1)], { phase: 'Failed', ...NO_PLUGIN })]);
  expect(diff(before, after).findings.find(({ code }) => code === 'admission-failed')).toMatchObject({
    ids: ['G0'],
    message: expect.stringContaining(`ns/new, which had ${GPU} G0, failed admission`),
  });
});

const RAN = { startedAt: '2026-03-01T09:00:00.000Z' };
const KILLED = { ...RAN, ...exited(137, '2026-03-01T09:50:00.000Z') };

it.each([
  ['alone', RAN, 'note'],
  ['with all others, as by a shutdown', KILLED, 'fault'],
])('judges a refused job that was killed before the start, %s', (_, other, severity) => {
  const snapshot = given(node([], FIRST), lives({ new: [KILLED], other: [other] }));
  expect(refused(snapshot, { ...NO_PLUGIN, uid: 'unew', restartPolicy: 'Never' }, gpuCount(1)).severity).toBe(severity);
});

it.each([
  ['of which the runtime has nothing', {}, 'probable'],
  ['that ended at the start', { new: [{ ...RAN, ...exited(143, '2026-03-01T10:00:02.000Z') }] }, 'sure'],
])('is sure or not of the harm to a refused job %s', (_, runs, certainty) => {
  const job = { ...NO_PLUGIN, uid: 'unew', restartPolicy: 'Never', createdAt: '2026-03-01T08:00:00.000Z' };
  expect(refused(given(node([], FIRST), lives(runs)), job, gpuCount(1)).certainty).toBe(certainty);
});
