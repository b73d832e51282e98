import { expect, it } from 'vitest';
import { podLabel } from '../../../src/model/pod.ts';
import { findPods, noSuchPod, podQueryOf } from '../../../src/workflows/get.ts';
import { fromCheckpoints, withPodList } from '../../support/analysis.ts';
import { BOTH_APIS, checkpoint, entry, gpus, IN_ALPHA, node, pod, specs, status } from '../../support/nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const UID = 'cf19a313-48ef-4c6e-a747-f4812d5ab54d';
const ID = '2a'.repeat(32);
const NODE = running(node([pod('a'), pod('77'), pod('b')], offer(NVIDIA, uuid('a'))), [
  inspected('a', { uid: UID, id: ID, pid: 500 }),
  inspected('b', { pid: 77 }),
  inspected('stuck', { pid: 600, ...visible(uuid('a')) }),
]);

function find(text: string, namespace = null, cgroup = null) {
  const { found, remarks } = findPods([NODE], podQueryOf(text, namespace), cgroup);
  return { names: found.flatMap(({ pods }) => pods.map(({ name }) => name)), remarks };
}

it.each([UID, UID.slice(0, 8), UID.replaceAll('-', '_'), ID, ID.slice(0, 13), `containerd://${ID}`, '500'])(
  'finds a pod by %s',
  (text) => {
    expect(find(text).names).toEqual(['a']);
    expect(find(text, 'other').names).toEqual([]);
  },
);

it.each(['2a2a', '50', '501'])('finds none by %s', (text) => {
  expect(find(text)).toEqual({ names: [], remarks: [] });
});

it('takes a name before a PID', () => {
  expect(find('77').names).toEqual(['77']);
});

it("finds a container's child by its cgroup", () => {
  expect(find('501', null, { uid: UID, containerId: ID })).toEqual({
    names: ['a'],
    remarks: ['501 belongs to ns/a (container main).'],
  });
});

it('says whose process it is, and what it has, where the kubelet has dropped the pod', () => {
  expect(find('600').remarks).toEqual([
    '600 belongs to ns/stuck (container main), and the kubelet does not list that pod.',
    `ns/stuck (container main) runs with ${NVIDIA} ${uuid('a')}, which the kubelet does not record for it.`,
  ]);
});

it('tells of the pod that shares a device with the one asked for, and of no other', () => {
  const A = uuid('a');
  const containers = [inspected('next', visible(A)), inspected('stuck', visible(A)), inspected('other')];
  const snapshot = running(node([pod('next', holding(NVIDIA, A)), pod('other')], offer(NVIDIA, A)), containers);
  const remarksOn = (name) => findPods([snapshot], podQueryOf(name, null), null).remarks;
  expect(remarksOn('next')).toEqual([expect.stringMatching(/^ns\/stuck .* both run with .* See `podres check`\.$/)]);
  expect(remarksOn('other')).toEqual([]);
});

it.each([
  ['ml/train-0', null, { namespace: 'ml', name: 'train-0' }],
  ['ml/train-0', 'ml', { namespace: 'ml', name: 'train-0' }],
  ['train-0', 'ml', { namespace: 'ml', name: 'train-0' }],
])('reads %s in the namespace %s', (text, namespace, query) => {
  expect(podQueryOf(text, namespace)).toEqual(query);
});

it.each([
  ['train-*', null, '"train-*" is not a pod\'s name', 'podres list --pod'],
  ['a/b/c', null, '"a/b/c" is not a pod\'s name', 'NAMESPACE/POD'],
  ['ml/train-0', 'web', 'ml/train-0 is not in namespace web', 'only once'],
])('refuses %s in the namespace %s', (text, namespace, message, advice) => {
  expect(() => podQueryOf(text, namespace)).toThrow(
    expect.objectContaining({ message, advice: expect.stringContaining(advice) }),
  );
});

const WITH_POD_LIST = withPodList(node([pod('a'), pod('b')]), [
  status('a', 'Running', { uid: UID, ...specs({ id: ID }) }),
  status('b', 'Running', { uid: `${UID.slice(0, 8)}-0000` }),
]);
const RECORDED = fromCheckpoints(checkpoint('devices', [entry(UID, gpus('G0')), entry('other', gpus('G1'))]));
const HIDING = node([pod('a', {}, IN_ALPHA)], BOTH_APIS);

it.each([
  ['a container ID in the pod list', [WITH_POD_LIST], ID, ['ns/a'], [`${ID} belongs to ns/a (container main).`]],
  ['a UID', [WITH_POD_LIST], `ns/${UID}`, ['ns/a'], []],
  ['the start of two UIDs', [WITH_POD_LIST], UID.slice(0, 8), ['ns/a', 'ns/b'], [/^2 pods have this name/]],
  ['a UID in a checkpoint', [RECORDED], UID, [`uid:${UID}`], []],
  ['a name on two nodes', [NODE, WITH_POD_LIST], 'a', ['ns/a', 'ns/a'], [/Choose one with/]],
  [
    'a name on one node that is a PID on another',
    [NODE, running(node([pod('c')]), [inspected('c', { pid: 77 })])],
    '77',
    ['ns/77'],
    [],
  ],
  ['the name of a pod that v1 hides', [HIDING], 'a', ['ns/a'], [/^ns\/a has finished/]],
  ['the name of a pod that only the runtime has', [NODE], 'stuck', [], [/^ns\/stuck .* runs with/]],
  ['a name that nothing has', [WITH_POD_LIST], 'c', [], []],
])('looks up %s', (_, snapshots, text, labels, remarks) => {
  const finds = findPods(snapshots, podQueryOf(text, null), null);
  expect(finds.found.flatMap(({ pods }) => pods.map(podLabel))).toEqual(labels);
  expect(finds.remarks).toEqual(remarks.map((each) => (each instanceof RegExp ? expect.stringMatching(each) : each)));
});

it('finds a pod by its cgroup where no container is known', () => {
  expect(find('501', null, { uid: UID, containerId: 'unknown' })).toEqual({ names: ['a'], remarks: [] });
});

const TRAINING = node([pod('train-0'), pod('train-1')]);
const NO_IDEA = '`podres list` shows all.';
const NO_RUNTIME = expect.stringContaining('the container runtime, which was not read');

it.each([
  ['trian-0', [TRAINING], 'Did you mean ns/train-0?'],
  ['train', [TRAINING], 'Did you mean ns/train-0 or ns/train-1?'],
  ['4711', [TRAINING], NO_RUNTIME],
  [ID, [TRAINING], NO_RUNTIME],
  ['4711', [TRAINING, NODE], NO_IDEA],
  ...['web-4711', '4711-web', 'web-deadbeef', 'deadbeef-web'].map((text) => [text, [TRAINING], NO_IDEA]),
])('advises where there is no pod %s', (text, snapshots, advice) => {
  const trouble = noSuchPod(text, podQueryOf(text, null), snapshots);
  expect([trouble.message, trouble.advice]).toEqual([`there is no pod ${text}`, advice]);
});

it('tells of a pod that only the pod list has', () => {
  const snapshot = withPodList(node([]), [status('a', 'Failed')]);
  const messageFor = (text) => noSuchPod(text, podQueryOf(text, null), [snapshot]).message;
  expect(messageFor('a')).toBe('the kubelet does not list ns/a, though the pod list has it');
  expect(messageFor('other/a')).toBe('there is no pod other/a');
});
