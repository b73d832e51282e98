// The folders have the replies of a real kubelet 1.36.2 and its containerd. reply.pb has pods with a planted secret, as a
// real API server 1.34.3 encoded them. Each pods.json has the same pods from the API server.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { podsEvidence } from '../../../src/evidence/pods/pod-list.ts';
import { CHECKPOINT_PATHS } from '../../../src/model/checkpoint.ts';
import { GrpcError, serve } from '../../../src/replay/stand-ins.ts';
import { fakeCluster } from '../../support/kubectl.ts';
import { staleSocket, standIn } from '../../support/kubelet.ts';
import { node, pod } from '../../support/nodes.ts';
import { alarms, FIXTURES, podres, podresJson, scratch } from '../../support/podres.ts';
import { standInRuntime } from '../../support/runtime.ts';
import { onNode } from '../cluster/readers.ts';

const REPLY = readFileSync(join(FIXTURES, 'pods-api/reply.pb'));
const POD_LIST = JSON.parse(readFileSync(join(FIXTURES, 'pods-api/pods.json'), 'utf8'));
const SOCKET = 'var/lib/kubelet/pods-api/pods-api.sock';
const LISTED = node(['app', 'claimer'].map((name) => pod(name, {}, { namespace: 'default' })));

async function servePodsApi(hostRoot: string, answer: () => object) {
  const socket = join(hostRoot, SOCKET);
  mkdirSync(dirname(socket));
  const method = { path: '/v1alpha1.Pods/ListPods', requestDeserialize: () => ({}) };
  onTestFinished((await serve(socket, [method], answer)).stop);
}

async function kubeletAnswering(answer: () => object) {
  const kubelet = await standIn(LISTED, { files: { 'etc/hostname': 'lab-node' } });
  await servePodsApi(kubelet.hostRoot, answer);
  return kubelet;
}

const lookAt = (hostRoot: string) => onNode({ options: {} }, hostRoot, { kubeconfig: null }).read();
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

it('is no pod list where it is empty', async () => {
  expect(await lookAt((await kubeletAnswering(() => Buffer.alloc(0))).hostRoot)).toMatchObject({ podList: null });
});

it.each([
  ["gives way to the API server's list", () => REPLY, POD_LIST.items, false],
  ['leaves the pod list to kubectl while it starts', refusing('FAILED_PRECONDITION'), POD_LIST.items, false],
  ['serves where the API server forbids its list', () => REPLY, undefined, true],
])('%s', async (_, answer, pods, isFromKubelet) => {
  const cluster = fakeCluster({ 'lab-node': { pods } }, { claims: [] });
  const { podList, gaps } = await onNode(cluster, (await kubeletAnswering(answer)).hostRoot).read();
  expect([podList, gaps]).toMatchObject([Array(5).fill({ isFromKubelet }), pods ? [] : [{ evidence: 'pods' }]]);
});

const recorded = (step: string, file: string) => readFileSync(join(FIXTURES, 'pods-api', step, file));

async function recordedKubelet(step: string, hasPodsApi = true) {
  const names = readdirSync(join(FIXTURES, 'pods-api', step));
  const files = Object.fromEntries(
    Object.values(CHECKPOINT_PATHS)
      .filter((path) => names.includes(basename(path)))
      .map((path) => [`var/lib/kubelet/${path}`, recorded(step, basename(path))]),
  );
  const reply = (path: string) =>
    recorded(step, path.endsWith('/List') ? `${path.slice(1, path.indexOf('.'))}-list.bin` : 'v1-allocatable.bin');
  const kubelet = await standIn(reply, { files: { ...files, 'etc/hostname': 'lab-node' } });
  if (hasPodsApi) await servePodsApi(kubelet.hostRoot, () => recorded(step, 'pods-api-list.bin'));
  const statuses = names.filter((name) => name.startsWith('status-')).map((name) => recorded(step, name));
  if (statuses.length === 0) return kubelet;
  await standInRuntime(kubelet.hostRoot, (path, { containerId }) => {
    if (path.endsWith('Status')) return statuses.find((status) => status.subarray(0, 80).includes(containerId));
    if (path.endsWith('Version')) return recorded(step, 'cri-version.bin');
    return recorded(step, path.endsWith('Sandbox') ? 'cri-sandboxes.bin' : 'cri-containers.bin');
  });
  return kubelet;
}

it('takes no running pod for gone while the kubelet cannot reach the API server', async () => {
  const before = join(scratch(), 'before.json');
  await podres(['snapshot', before, '--wait', '0', ...(await recordedKubelet('before-restart')).flags]);
  const [withIt, withoutIt] = [
    await recordedKubelet('api-server-away'),
    await recordedKubelet('api-server-away', false),
  ];
  for (const command of [['check'], ['diff', before]]) {
    const { findings, gaps } = await podresJson([...command, '--wait', '0', ...withIt.flags]);
    expect(gaps.map(({ code }) => code)).toContain('no-api-server');
    expect(JSON.stringify(findings)).not.toMatch(/orphan-container|crictl stop|is gone/);
    expect(alarms(findings)).toEqual(
      alarms((await podresJson([...command, '--wait', '0', ...withoutIt.flags])).findings),
    );
  }
});

it("finds lost claims by the API server's list, since the Pods API does not name them", async () => {
  const { flags, hostRoot } = await recordedKubelet('claims-lost');
  const claimsIn = ({ podList }) => podList.flatMap(({ claimNames }) => claimNames.map(({ name }) => name));
  expect(claimsIn(await lookAt(hostRoot))).toEqual([]);
  const cluster = fakeCluster({ 'lab-node': { pods: JSON.parse(recorded('claims-lost', 'pods.json')).items } });
  expect(claimsIn(await onNode(cluster, hostRoot).read())).toEqual([
    'extended-extended-resources-422sf',
    'templated-c-llhqc',
  ]);
  const { findings } = await podresJson(['check', '--wait', '0', ...flags, '--with', 'pods-api/claims-lost/pods.json']);
  expect(alarms(findings)).toContain('fault request-unmet extended');
});

it('has the health of devices as the API server has it', async () => {
  const { hostRoot } = await kubeletAnswering(() => recorded('unhealthy', 'pods-api-list.bin'));
  const unhealthyIn = (pods) => pods.flatMap(({ containers }) => containers.flatMap(({ unhealthy }) => unhealthy));
  const unhealthy = unhealthyIn((await lookAt(hostRoot)).podList);
  expect(unhealthy).toContainEqual({ name: expect.stringMatching(/^claim:/), id: expect.stringContaining('accel-0') });
  expect(unhealthy).toEqual(unhealthyIn(podsEvidence.parse(JSON.parse(recorded('unhealthy', 'pods.json')))));
});
