import { expect, it } from 'vitest';
import { findPods, podQueryOf } from '../../src/analysis/find-pod.ts';
import { node, pod } from '../support/nodes.ts';
import { inspected, NVIDIA, offer, running, uuid, visible } from '../support/runtime.ts';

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
