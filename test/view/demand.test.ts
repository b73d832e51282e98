import { expect, it } from 'vitest';
import { describeDemands, podDemandOf } from '../../src/view/demand.ts';
import { guaranteed, wanting } from '../support/machines.ts';
import { GPU } from '../support/nodes.ts';

const STATIC = { cpuPolicy: 'static', memoryPolicy: 'Static' };
const gpuCount = (count) => ({ requests: [{ resource: GPU, count }] });
const INIT = { role: 'init' };

it.each([
  ['whole CPUs', [wanting(2, 1, gpuCount(1))], {}, STATIC, `1 ${GPU}, 2 cpu, 1Gi memory`],
  ['a fraction of a CPU', [wanting(1.5)], {}, STATIC, '1Gi memory'],
  ['a count of 0', [gpuCount(0)], {}, STATIC, ''],
  ['the class Burstable', [wanting(2, 1, gpuCount(1))], { qosClass: 'Burstable' }, STATIC, `1 ${GPU}`],
  ['no class', [wanting(2)], { qosClass: null }, STATIC, '2 cpu, 1Gi memory'],
  ['no static policy', [wanting(2)], {}, { cpuPolicy: 'none', memoryPolicy: 'None' }, ''],
  ['a sidecar', [wanting(2), wanting(1, 2, { role: 'sidecar' })], {}, STATIC, '3 cpu, 3Gi memory'],
  ['init containers', [wanting(3, 1, INIT), wanting(2, 1, INIT), wanting(1, 4)], {}, STATIC, '3 cpu, 4Gi memory'],
])('adds up what the managers give a pod with %s', (_, containers, fields, policies, expected) => {
  expect(describeDemands(podDemandOf(guaranteed('a', containers, fields), policies))).toBe(expected);
});
