import { expect, it } from 'vitest';
import { check, hintOf, linesOf, messageOf } from '../../support/analysis.ts';
import { config, having, nodeObject, TWO_NODES } from '../../support/machines.ts';
import { allocatable, cpus, device, GPU, memory, NIC, node, pod } from '../../support/nodes.ts';

const CODE = 'numa-split';
const on = (...numaNodes) => ({ devices: [device('G0', numaNodes)] });

it.each([
  ['far from its memory', pod('a', { ...on(1), ...memory(1) }), ['note a/main gpu G0']],
  ['beside its memory', pod('a', { ...on(0), ...memory(1) }), []],
  ['on two nodes, one with its memory', pod('a', { ...on(0, 1), ...memory(1) }), []],
  ['on one of the nodes of its memory', pod('a', { ...on(1), ...memory(1, [0, 1]) }), []],
  ['without topology', pod('a', { ...on(), ...memory(1) }), []],
  ['without pinned memory', pod('a', on(1)), []],
  ["far from the pod's memory", pod('a', on(1), memory(1)), ['note a/main gpu G0']],
  [
    "far from the container's share of it",
    pod('a', { ...on(1), ...memory(1) }, memory(2, [0, 1])),
    ['note a/main gpu G0'],
  ],
  ['of a finished pod', pod('a', { ...on(1), ...memory(1) }, { phase: 'Succeeded' }), []],
])('judges a device %s', (_, holder, expected) => {
  expect(linesOf(CODE, check(node([holder])))).toEqual(expected);
});

it('names the far devices of each resource', () => {
  const devices = [device('G0', [0]), device('G1', [1]), device('G2', [2]), device('N0', [1], NIC)];
  const result = check(node([pod('a', { devices, ...memory(1) })]));
  expect(linesOf(CODE, result)).toEqual(['note a/main gpu G1,G2', `note a/main ${NIC} N0`]);
  expect(messageOf(CODE, result)).toBe(`ns/a (container main) has ${GPU} G1, G2 on NUMA node 1,2 and its memory on 0.`);
  expect(hintOf(CODE, result)).toContain('single-numa-node');
});

it.each([
  ['CPUs beside a device', { ...on(1), ...cpus(4, 5) }, []],
  ['CPUs far from a device', { ...on(1), ...cpus(0, 1) }, ['note a/main cpu 0,1']],
  ['CPUs far from the memory', { ...cpus(4), ...memory(1) }, ['note a/main cpu 4']],
  ['CPUs on both nodes', cpus(3, 4, 5), ['note a/main cpu 3']],
  ['a device on each node', { devices: [device('G0', [0]), device('G1', [1])] }, ['note a/main gpu G1']],
  ['a device that is on both', { ...on(0, 1), ...cpus(4) }, []],
])('judges %s', (_, held, expected) => {
  expect(linesOf(CODE, check(node([pod('a', held)], { numaCpus: TWO_NODES })))).toEqual(expected);
});

it.each([
  ['single-numa-node', 'v1.34.3', 'warning'],
  ['single-numa-node', 'v1.22.4', 'note'],
  ['restricted', 'v1.34.3', 'note'],
])('under %s on %s, a split is a %s', (topologyPolicy, version, severity) => {
  const split = node([pod('a', { ...on(1), ...memory(1) })]);
  const result = check(having(split, { ...config({ topologyPolicy }), ...nodeObject(version) }));
  expect(linesOf(CODE, result)).toEqual([`${severity} a/main gpu G0`]);
});

it('says what is near, and that a policy was broken, where no version is known', () => {
  const split = node([pod('a', { devices: [device('G0', [1]), device('G1')], ...cpus(0, 4) })], {
    numaCpus: TWO_NODES,
  });
  expect(check(having(split, config({ topologyPolicy: 'single-numa-node' }))).findings).toMatchObject([
    {
      witnesses: ['list'],
      message: `ns/a (container main) has CPU 0 on NUMA node 0 and ${GPU} G0, CPU 4 on 1.`,
      hint: expect.stringContaining('should prevent this'),
    },
  ]);
});

it('believes the allocatable reply over List about the place of a device', () => {
  const holder = pod('a', { ...on(0), ...memory(1, [1]) });
  expect(linesOf(CODE, check(node([holder], allocatable(on()))))).toEqual([]);
});
