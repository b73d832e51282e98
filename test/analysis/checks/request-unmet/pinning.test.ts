import { expect, it } from 'vitest';
import { check, fromCheckpoints, linesOf, withCheckpoints, withPodList } from '../../../support/analysis.ts';
import { config, cpuState, GI, guaranteed, having, memoryState, wanting } from '../../../support/machines.ts';
import { allocatable, container, cpus, entry, IN_ALPHA, memory, node, pod, podWith } from '../../../support/nodes.ts';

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
  ['is of an unknown class', wanting(2), { qosClass: null }],
  ['is an init container', wanting(2, 1, { role: 'init' }), {}],
  ['is in a Pending pod', wanting(2), { phase: 'Pending' }],
  ['is being deleted', wanting(2), { isDeleted: true }],
])('is quiet about a container that %s', (_, container, fields) => {
  expect(unmet(node([pod('a')], STATIC), container, fields)).toEqual([]);
});

it.each([
  ['has a neighbour with CPUs', node([podWith('a', [container('main'), container('side', cpus(1))])], STATIC), UNMET],
  ['List lacks', node([podWith('a', [container('side')])], STATIC), []],
  ["is beside another pod's entry", fromCheckpoints(cpuState('0-1', { b: '2-3' })), UNMET],
  ['the kubelet does not list yet', withCheckpoints(node([]), [cpuState('0-3')]), []],
  ['a checkpoint without UIDs may have', fromCheckpoints({ ...cpuState('0-1'), pods: [entry(null, cpus(2, 3))] }), []],
])('judges a container that %s', (_, snapshot, expected) => {
  expect(unmet(snapshot)).toEqual(expected);
});

it.each([
  ['cpu', cpuState('0-3'), '2 cpu', 'It runs on the shared CPUs.'],
  ['memory', memoryState(), '1Gi memory', 'Its memory is tied to no NUMA node.'],
])('says what unpinned %s means, and who saw it', (resource, state, asked, effect) => {
  const snapshot = withPodList(withCheckpoints(node([pod('a')]), [state]), [
    guaranteed('a', [wanting(2, 1, { state: null })]),
  ]);
  expect(check(snapshot).findings).toMatchObject([
    {
      resource,
      witnesses: ['list', 'checkpoints', 'pods'],
      message: expect.stringContaining(`asks for ${asked} under a static policy, and has none pinned`),
      hint: expect.stringContaining(effect),
    },
  ]);
});
