import { expect, it } from 'vitest';
import { check, hintOf, linesOf, messageOf } from '../../support/analysis.ts';
import { device, GPU, memory, NIC, node, pod } from '../../support/nodes.ts';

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
