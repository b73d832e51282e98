// `get` on the API server's objects alone.
import { expect, it } from 'vitest';
import { claimObject, DRIVER } from '../../support/dra.ts';
import { jsonIn, runIn } from '../../support/in-process.ts';
import { scratch } from '../../support/podres.ts';
import { apiNode, apiPod, list, NODES, PODS } from './support.ts';

const get = (words: string, file = list(...NODES, ...PODS)) => runIn(scratch({ file }), `get ${words} file`);

it.each([
  ['app', 'a', 'Running'],
  ['ns/late', 'b', 'Failed'],
  ['waiting', null, 'Pending'],
])('finds %s, and invents no record of the kubelet', async (name, node, phase) => {
  const { status, items } = await jsonIn(scratch({ file: list(...NODES, ...PODS) }), `get ${name} file`);
  expect([status, items]).toMatchObject([0, [{ node, pods: [], reports: [], podList: [{ phase }] }]]);
});

it('finds a pod that has no node where no pod has one', async () => {
  expect(await get('waiting', apiPod('waiting'))).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('not scheduled'),
  });
});

it('finds a pod by its UID and by the ID of its container', async () => {
  const [uid, id] = ['cf19a313-48ef-4c6e-a747-f4812d5ab54d', '2a'.repeat(32)];
  const pod = apiPod('app', 'a', {
    phase: 'Running',
    containerStatuses: [{ name: 'main', containerID: `containerd://${id}` }],
  });
  const file = list({ ...pod, metadata: { ...pod.metadata, uid } }, apiPod('other', 'a'));
  for (const text of [uid, id.slice(0, 12)]) expect((await get(`${text} -o name`, file)).stdout).toBe('ns/app\n');
});

it('suggests a name that is near', async () => {
  expect(await get('lat')).toMatchObject({ status: 1, stderr: expect.stringContaining('Did you mean ns/late?') });
});

it("shows the devices of a container's claim, and does not say that it holds none of a plugin's", async () => {
  const pod = apiPod('app', 'a');
  const resources = { ...pod.spec.containers[0].resources, claims: [{ name: 'own', request: 'r' }] };
  const spec = {
    nodeName: 'a',
    containers: [{ name: 'main', resources }],
    resourceClaims: [{ name: 'own', resourceClaimName: 'c' }],
  };
  const claim = claimObject('c', ['gpu-0', { device: 'gpu-1', request: 'other' }], ['app'], 'a');
  const { stdout } = await get('app', list(apiNode('a'), { ...pod, spec }, claim));
  expect(stdout).toMatch(new RegExp(`${DRIVER}: +\\S+/gpu-0 .*claim ns/c.*\\n +Holds: +unknown`));
});
