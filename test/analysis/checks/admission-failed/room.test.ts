import { expect, it } from 'vitest';
import { withCheckpoints } from '../../../support/analysis.ts';
import { config, cpuState, GI, having, memoryState, TWO_NODES, wanting } from '../../../support/machines.ts';
import {
  allocatable,
  block,
  checkpoint,
  cpus,
  device,
  entry,
  GPU,
  gpus,
  memory,
  node,
  pod,
} from '../../../support/nodes.ts';
import { gpuCount, refused, saying } from './support.ts';

const TOPOLOGY = { reason: 'TopologyAffinityError' };
const MEMORY = saying('[memorymanager] failed to find NUMA nodes to extend the hint');
const NO_CPUS = saying('not enough cpus available to satisfy request');
const NO_GPUS = { reason: `OutOf${GPU}` };

const ALL_CPUS = cpus(0, 1, 2, 3, 4, 5, 6, 7);
const machine = (pods, offer = {}) =>
  node(pods, { numaCpus: TWO_NODES, ...allocatable({ ...ALL_CPUS, memory: [block(8), block(8, [1])], ...offer }) });
const HALVES = machine([pod('a', cpus(0, 1)), pod('b', cpus(4, 5))]);
const LOPSIDED = machine([pod('a', cpus(0, 1, 2))], { devices: [device('G0', [0]), device('G1', [1])] });
const init = (container) => ({ ...container, name: 'setup', role: 'init' });

/** The cause, who is in the way, and a part of the hint. */
function expectVerdict(finding, [cause, inTheWay, hint]) {
  expect([finding.cause, finding.otherHolders.map(({ pod }) => pod).join()]).toEqual([cause, inTheWay]);
  expect(finding.hint).toContain(hint);
}

const CANNOT_TELL = [null, '', 'Probably no NUMA node had all that the pod needs'];
const roomOn = (nodes) => [null, '', `NUMA node ${nodes} has the room now, so another pod probably held it`];

it.each([
  [
    'others hold it',
    HALVES,
    NO_CPUS,
    wanting(5),
    ['a,b', 'too little cpu free. A new pod fails again on this node until there is room. In the way: ns/a, ns/b.'],
  ],
  ['the node is too small', machine([]), NO_CPUS, wanting(9), ['', 'No pod is in the way']],
  ['only another resource is short now', HALVES, NO_CPUS, wanting(1, 99), ['', 'there is enough now']],
  ['the offer is unknown', node([pod('a', gpus('G0'))]), NO_GPUS, gpuCount(1), ['a', 'once there is enough']],
  ['the request is unknown', HALVES, NO_CPUS, {}, ['a,b', 'once there is enough']],
])('explains that too little was free where %s', (_, snapshot, said, container, expected) => {
  expectVerdict(refused(snapshot, said, container), ['too-few-free', ...expected]);
});

const HUGE_PAGES = { memory: [{ type: 'hugepages-1Gi', bytes: GI }] };
const UNPINNED = config({ cpuPolicy: 'none', memoryPolicy: 'None' });

it.each([
  ['CPUs', NO_CPUS, {}, {}, '2 cpu'],
  ['topology', TOPOLOGY, {}, {}, '2 cpu'],
  ['topology, under the policy none', TOPOLOGY, gpuCount(1), UNPINNED, `1 ${GPU}`],
  ['memory', MEMORY, gpuCount(1), {}, '1Gi memory'],
  ['huge pages', { reason: 'OutOfhugepages-1Gi' }, HUGE_PAGES, {}, '1Gi hugepages-1Gi'],
])('takes a refusal over %s as the sign that its manager is on', (_, said, more, evidence, asked) => {
  expect(refused(having(node([]), evidence), said, wanting(2, 1, more)).message).toContain(`It asks for ${asked}.`);
});

const PAIR = [wanting(2), wanting(1, 1, { name: 'side' })];

it.each([
  ['fits just so', HALVES, [wanting(2)], roomOn('0,1')],
  [
    'fits on no node',
    HALVES,
    [wanting(3)],
    ['numa-fragmented', 'a,b', 'No single NUMA node has 3 cpu, 1Gi memory free.'],
  ],
  [
    'has one container that fits on none',
    HALVES,
    [wanting(1), wanting(3, 1, { name: 'big' })],
    ['numa-fragmented', 'a,b', 'has 3 cpu, 1Gi memory'],
  ],
  [
    'has such a container, and must be placed whole',
    having(HALVES, config({ topologyScope: 'pod' })),
    [wanting(1), wanting(3, 1, { name: 'big' })],
    ['numa-fragmented', 'a,b', 'has 4 cpu, 2Gi memory'],
  ],
  [
    'is not hindered by a pod on a node that has enough of what it holds',
    machine([pod('a', cpus(0, 1, 2)), pod('b', { devices: [device('G1', [1])] }), pod('c', cpus(4))], {
      devices: [device('G0', [0]), device('G1', [1])],
    }),
    [wanting(2, 1, gpuCount(1))],
    ['numa-fragmented', 'a,b', 'In the way: ns/a, ns/b.'],
  ],
  ['fits with all its containers', LOPSIDED, PAIR, roomOn('1')],
  ['asks for a device without a place', machine([], gpus('G0')), [wanting(1, 1, gpuCount(1))], roomOn('0,1')],
  ['asks for a device that may be short', node([], { numaCpus: TWO_NODES }), [wanting(1, 1, gpuCount(1))], CANNOT_TELL],
  ['asks for CPUs whose places are unknown', { ...machine([]), numaCpus: [] }, [wanting(1)], CANNOT_TELL],
  ['asks only for such CPUs', { ...machine([], { memory: [] }), numaCpus: [] }, [wanting(1)], CANNOT_TELL],
  [
    'asks for memory of which nothing is known',
    having(machine([], { memory: [] }), config()),
    [wanting(1)],
    CANNOT_TELL,
  ],
  [
    'asks for such memory, and fits on no node',
    having(machine([], { memory: [] }), config()),
    [wanting(5)],
    ['numa-fragmented', '', 'No pod is in the way'],
  ],
  [
    'has a pinned init container',
    LOPSIDED,
    [init(wanting(1)), wanting(2)],
    [null, '', 'init container probably tied it'],
  ],
  ['has one, and fits anywhere', HALVES, [init(wanting(1)), wanting(2)], roomOn('0,1')],
  ['has an init container with memory alone', LOPSIDED, [init(wanting(0.5)), wanting(2)], roomOn('1')],
])('explains the placement of a pod that %s', (_, snapshot, containers, expected) => {
  expectVerdict(refused(snapshot, TOPOLOGY, ...containers), expected);
});

const leftCpu = (name, id) => ({ ...cpuState('4-7'), pods: [entry('new', { name, ...cpus(id) })] });
const leftDevice = checkpoint('devices', [entry('new', { name: 'setup', devices: [device('G0', [0])] })]);
const tiedBy = (what) => ['init-container', 'a', `The init container setup was given ${what} on NUMA node 0`];

it.each([
  ['a CPU on the full node', leftCpu('setup', 3), tiedBy('cpu 3')],
  ['a device on the full node', leftDevice, tiedBy(`${GPU} G0`)],
  ['a CPU on the node with room', leftCpu('setup', 4), [null, '', 'set topologyManagerScope to pod']],
  ["another container's CPU", leftCpu('main', 3), [null, '', 'probably tied it']],
])('blames an init container, or not, where the checkpoint has %s', (_, state, expected) => {
  expectVerdict(refused(withCheckpoints(LOPSIDED, [state]), TOPOLOGY, init(wanting(1)), wanting(2)), expected);
});

const SMALL = machine([pod('a', memory(1))]);
const spanned = (free) =>
  withCheckpoints(machine([pod('a', memory(9, [0, 1]))]), [memoryState(free, [entry('a', memory(9, [0, 1]))])]);
const NEEDS_GROUP = ['numa-group-blocked', 'a', 'needs the memory of several NUMA nodes'];
const restricted = (snapshot) => having(snapshot, config({ topologyPolicy: 'restricted' }));

it.each([
  ['a wide pod beside a small one', SMALL, MEMORY, 10, NEEDS_GROUP],
  ['the same under the policy restricted', restricted(SMALL), TOPOLOGY, 10, NEEDS_GROUP],
  [
    'the same under a policy that lets no pod span',
    SMALL,
    TOPOLOGY,
    10,
    ['numa-fragmented', 'a', 'No single NUMA node'],
  ],
  [
    'a wide pod beside a wide one',
    spanned([3, 4]),
    MEMORY,
    5,
    ['numa-fragmented', 'a', 'No single NUMA node has 5Gi memory'],
  ],
  [
    'a small pod beside a wide one',
    spanned([0, 7]),
    TOPOLOGY,
    1,
    ['numa-group-blocked', 'a', 'with room are in a group'],
  ],
  ['the same, refused by the memory manager', spanned([0, 7]), MEMORY, 1, roomOn('1')],
  [
    'a small pod between small ones',
    machine([pod('a', memory(1)), pod('b', memory(1, [1]))]),
    TOPOLOGY,
    1,
    roomOn('0,1'),
  ],
])('knows the groups of NUMA nodes, for %s', (_, snapshot, said, gibibytes, expected) => {
  expectVerdict(refused(snapshot, said, wanting(1, gibibytes)), expected);
});
