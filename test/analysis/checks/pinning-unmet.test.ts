import { expect, it } from 'vitest';
import { check, fromCheckpoints, linesOf, withCheckpoints, withPodList } from '../../support/analysis.ts';
import { config, cpuState, GI, guaranteed, having, memoryState, wanting } from '../../support/machines.ts';
import { allocatable, cpus, IN_ALPHA, memory, node, pod } from '../../support/nodes.ts';

const unmet = (snapshot, container = wanting(2), fields = {}) =>
  linesOf('request-unmet', check(withPodList(snapshot, [guaranteed('a', [container], fields)])));
const STATIC = allocatable(cpus(1, 2, 3));
const UNMET = ['warning a#a/main cpu count 2'];

it.each([
  ['List, where CPUs are offered', node([pod('a')], STATIC), UNMET],
  ['List and the configuration', having(node([pod('a')]), config({ memoryPolicy: 'None' })), UNMET],
  ['the checkpoint alone', fromCheckpoints(cpuState('0-3')), UNMET],
  [
    'the memory checkpoint',
    withCheckpoints(node([pod('a')]), [memoryState()]),
    [`warning a#a/main memory count ${GI}`],
  ],
  ['its CPUs', node([pod('a', cpus(1, 2))], STATIC), []],
  ['its memory', withCheckpoints(node([pod('a', memory(1))]), [memoryState()]), []],
  ["the pod's CPUs", node([pod('a', {}, cpus(1, 2))], STATIC), []],
  ['its CPUs in the checkpoint', fromCheckpoints(cpuState('0,3', { a: '1-2' })), []],
  ['an unknown policy', node([pod('a')]), []],
  [
    'a policy that is not in force yet',
    having(fromCheckpoints(cpuState('', {}, 'none')), config({ memoryPolicy: null })),
    [],
  ],
  ['v1alpha1, which has no CPUs', node([pod('a', {}, IN_ALPHA)], { ...STATIC, apis: ['v1alpha1'] }), []],
])('judges a Guaranteed pod by %s', (_, snapshot, expected) => {
  expect(unmet(snapshot)).toEqual(expected);
});

it.each([
  ['asks for a fraction', wanting(1.5), {}],
  ['is Burstable', wanting(2), { qosClass: 'Burstable' }],
  ['is not running', wanting(2, 1, { state: 'waiting' }), {}],
  ['is being deleted', wanting(2), { isDeleted: true }],
])('is quiet about a container that %s', (_, container, fields) => {
  expect(unmet(node([pod('a')], STATIC), container, fields)).toEqual([]);
});
