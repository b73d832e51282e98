import { expect, it } from 'vitest';
import { fromCheckpoints, inventoryOf, withCheckpoints } from '../../support/analysis.ts';
import { config, cpuState, having, memoryState } from '../../support/machines.ts';
import { allocatable, block, container, cpus, memory, node, offering, pod, podWith } from '../../support/nodes.ts';

const GI = 2 ** 30;
const offered = allocatable(cpus(1, 2, 3));
const NUMA = {
  numaCpus: [
    { numaNode: 0, cpuIds: [0, 1] },
    { numaNode: 1, cpuIds: [2, 3] },
  ],
};

it.each([
  ['nothing', [pod('a')], {}, []],
  ['List alone', [pod('a', cpus(2))], {}, [[null, [2], null]]],
  ['allocatable', [pod('a', cpus(2))], offered, [[null, [2], [1, 3]]]],
  ['a reply without CPUs', [pod('a', cpus(2))], offering(), [[null, [2], null]]],
  [
    'NUMA nodes',
    [pod('a', cpus(2))],
    { ...offered, ...NUMA },
    [
      [0, [], [1]],
      [1, [2], [3]],
    ],
  ],
  ["a pod's CPUs and its container's", [pod('a', cpus(2), cpus(2, 3))], offered, [[null, [2, 3], [1]]]],
  ['the shared pool', [pod('a', cpus(1, 2)), pod('b', cpus(1, 2))], offered, [[null, [], [1, 2, 3]]]],
  ['an unsettled kubelet', [pod('a', cpus(2))], { ...offered, ...NUMA, settled: false }, [[1, [2], null]]],
])('gives held and free CPUs from %s', (_, pods, fields, expected) => {
  const rows = expected.map(([numaNode, heldIds, freeIds]) => ({ node: 'n1', numaNode, heldIds, freeIds }));
  expect(inventoryOf(node(pods, { node: 'n1', ...fields })).cpus).toEqual(rows);
});

const four = allocatable(memory(4));
const twoNodes = allocatable({ memory: [block(4), block(4, [1]), block(2, [1], 'hugepages-1Gi')] });

it.each([
  ['List alone', [pod('a', memory(1))], {}, [['memory', [0], 1, null]]],
  ['two holders', [pod('a', memory(1)), pod('b', memory(2))], four, [['memory', [0], 3, 1]]],
  ['more than is offered', [pod('a', memory(5))], four, [['memory', [0], 5, 0]]],
  ["a pod's memory and its container's", [pod('a', memory(1), memory(3))], four, [['memory', [0], 3, 1]]],
  ['a finished pod', [pod('a', memory(1), { phase: 'Succeeded' })], four, [['memory', [0], 0, 4]]],
  ['an unsettled kubelet', [pod('a', memory(1))], { ...four, settled: false }, [['memory', [0], 1, null]]],
  [
    'two NUMA nodes',
    [pod('a', memory(1, [1]))],
    twoNodes,
    [
      ['hugepages-1Gi', [1], 0, 2],
      ['memory', [0], 0, 4],
      ['memory', [1], 1, 3],
    ],
  ],
  [
    'a block that spans them',
    [pod('a', memory(6, [0, 1]))],
    twoNodes,
    [
      ['hugepages-1Gi', [1], 0, 2],
      ['memory', [0], 0, null],
      ['memory', [0, 1], 6, null],
      ['memory', [1], 0, null],
    ],
  ],
])('gives held and free memory from %s', (_, pods, fields, expected) => {
  const rows = expected.map(([type, numaNodes, held, free]) => ({
    node: 'n1',
    type,
    numaNodes,
    heldBytes: held * GI,
    freeBytes: free && free * GI,
  }));
  expect(inventoryOf(node(pods, { node: 'n1', ...fields })).memory).toEqual(rows);
});

it('still totals the free memory of a type whose block spans nodes', () => {
  expect(inventoryOf(node([pod('a', memory(5, [0, 1]))], twoNodes)).totals).toMatchObject([
    { resource: 'hugepages-1Gi', allocatable: 2 * GI, held: 0, free: 2 * GI },
    { resource: 'memory', allocatable: 8 * GI, held: 5 * GI, free: 3 * GI },
  ]);
});

it('tells free CPUs from the checkpoint only where the reserved ones are known', () => {
  const recorded = { ...fromCheckpoints(cpuState('0,2-3', { u: '1' })), ...NUMA };
  const freeOf = (snapshot) => inventoryOf(snapshot).cpus.map(({ freeIds }) => freeIds);
  expect(freeOf(recorded)).toEqual([null, null]);
  expect(freeOf(having(recorded, config({ reservedCpuIds: [0] })))).toEqual([[], [2, 3]]);
});

it('tells from the checkpoint what a block that spans NUMA nodes leaves on each', () => {
  const spanned = withCheckpoints(node([pod('a', memory(9, [0, 1]))]), [memoryState([0, 7])]);
  expect(inventoryOf(spanned).memory.map(({ freeBytes }) => freeBytes)).toEqual([0, null, 7 * GI]);
});

it("counts once the memory that a pod's containers share on 1.36", () => {
  const sharing = ['a', 'b'].map((name) => container(name, { ...cpus(2, 3), ...memory(1) }));
  const snapshot = node([podWith('p', [...sharing, container('own', { ...cpus(1), ...memory(2) })]), pod('idle')]);
  expect(inventoryOf(snapshot).memory).toMatchObject([{ heldBytes: 3 * 2 ** 30 }]);
});
