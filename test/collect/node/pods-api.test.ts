// No kubelet of the lab has the Pods API. The stand-in serves pods as a real API server 1.34.3 encoded them,
// and pods.json has the same pods from the same server.
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { podsEvidence } from '../../../src/evidence/pods/index.ts';
import { GrpcError } from '../../../src/replay/answers.ts';
import { serve } from '../../../src/replay/server.ts';
import { fakeCluster } from '../../support/kubectl.ts';
import { staleSocket, standIn } from '../../support/kubelet.ts';
import { node, pod } from '../../support/nodes.ts';
import { FIXTURES, podres, podresJson } from '../../support/podres.ts';
import { onNode } from '../cluster/readers.ts';

const REPLY = readFileSync(join(FIXTURES, 'pods-api/reply.pb'));
const POD_LIST = JSON.parse(readFileSync(join(FIXTURES, 'pods-api/pods.json'), 'utf8'));
const SOCKET = 'var/lib/kubelet/pods-api/pods-api.sock';
const LISTED = node(['app', 'claimer'].map((name) => pod(name, {}, { namespace: 'default' })));

async function kubeletAnswering(answer: () => object) {
  const kubelet = await standIn(LISTED, { files: { 'etc/hostname': 'lab-node' } });
  const socket = join(kubelet.hostRoot, SOCKET);
  mkdirSync(dirname(socket));
  const method = { path: '/v1alpha1.Pods/ListPods', requestDeserialize: () => ({}) };
  onTestFinished((await serve(socket, [method], answer)).stop);
  return kubelet;
}

const lookAt = (hostRoot: string) => onNode({ options: {} }, hostRoot, { kubeconfig: null }).look();
const refusing = (code: string) => () => Promise.reject(new GrpcError(code, 'hunter2'));

it('gives the same pod list as the API server, keeps no secret, and is not asked by list', async () => {
  let calls = 0;
  const { flags } = await kubeletAnswering(() => ++calls && REPLY);
  expect([(await podresJson(['list', ...flags])).podList, calls]).toEqual([null, 0]);
  const { stdout } = await podres(['snapshot', '-', ...flags]);
  const { podList } = JSON.parse(stdout);
  expect(podList).toEqual(
    podsEvidence.merge([podsEvidence.parse(POD_LIST)]).map((each) => ({ ...each, isFromKubelet: true })),
  );
  expect(podList.map(({ name, phase }) => `${name} ${phase}`)).toEqual([
    'app Running',
    'claimer Running',
    'device-plugin Running',
    'greedy Failed',
    'job Failed',
  ]);
  expect([REPLY.includes('hunter2'), stdout.includes('hunter2')]).toEqual([true, false]);
});

it.each([
  ['is still starting', refusing('FAILED_PRECONDITION')],
  ['rate limit', refusing('RESOURCE_EXHAUSTED')],
  ['failed the call (INTERNAL)', () => REPLY.subarray(0, 2000)],
])('is a gap, not an empty list: %s', async (cause, answer) => {
  const { podList, gaps } = await lookAt((await kubeletAnswering(answer)).hostRoot);
  expect([podList, gaps]).toMatchObject([null, [{ evidence: 'pods', message: expect.stringContaining(cause) }]]);
  expect(gaps[0].message).not.toContain('hunter2');
});

it('is not missed where only its socket is left', async () => {
  const { hostRoot } = await standIn(LISTED);
  await staleSocket(join(hostRoot, SOCKET));
  expect(await lookAt(hostRoot)).toMatchObject({ podList: null, gaps: [] });
});

it.each([
  ['spares kubectl the pod list', () => REPLY, 0],
  ['leaves the pod list to kubectl while it starts', refusing('FAILED_PRECONDITION'), 1],
])('%s', async (_, answer, calls) => {
  const cluster = fakeCluster({ 'lab-node': { pods: POD_LIST.items } });
  const { podList, gaps } = await onNode(cluster, (await kubeletAnswering(answer)).hostRoot).look();
  expect([podList.length, gaps, cluster.calls(/get pods/).length]).toEqual([5, [], calls]);
});
