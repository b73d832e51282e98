import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { agentsSource } from '../../../src/collect/cluster/source.ts';
import { evidenceOf, namesOf } from '../../../src/model/evidence.ts';
import { KubeletUnavailable } from '../../../src/model/snapshot.ts';
import { inOneLine } from '../../../src/model/trouble.ts';
import { runtimeAnswers, serveRuntime } from '../../../src/replay/stand-ins.ts';
import { agentPod, fakeCluster, isAlive } from '../../support/kubectl.ts';
import { standIn } from '../../support/kubelet.ts';
import { deviceCheckpoint, gpus, node, pod } from '../../support/nodes.ts';
import { agentsOf, podObject, readOptionsOf } from './readers.ts';

const HEALTHY = node([pod('app', gpus('G0'))]);
const files = {
  'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint': deviceCheckpoint({ u1: ['G0'] }),
  'var/lib/kubelet/config.yaml': 'kind: KubeletConfiguration\ncpuManagerPolicy: static\n',
};

describe('one exec', () => {
  it('serves every read, is opened again once it is lost or closed, and leaves no agent behind', async () => {
    const kubelet = await standIn(HEALTHY);
    const cluster = fakeCluster({ a: { socket: kubelet.socket } });
    const { read, readers } = await agentsOf(cluster, 'a');
    expect((await read()).pods).toMatchObject([{ name: 'app' }]);
    kubelet.stop();
    await expect(read()).rejects.toBeInstanceOf(KubeletUnavailable);
    await kubelet.restart(node([pod('other')]));
    await expect.poll(async () => (await read()).pods, { timeout: 30_000 }).toMatchObject([{ name: 'other' }]);
    expect(cluster.calls(/^exec/)).toHaveLength(1);

    process.kill(cluster.pids()[0], 'SIGKILL');
    await read();
    await readers[0].close();
    await read();
    await readers[0].close();
    expect(cluster.calls(/^exec/)).toHaveLength(3);
    await expect.poll(() => cluster.pids().filter(isAlive), { timeout: 30_000 }).toEqual([]);
  });

  it('follows an agent that the DaemonSet has replaced', async () => {
    const { socket } = await standIn(HEALTHY);
    const cluster = fakeCluster({ a: { socket } });
    const { read } = await agentsOf(cluster, 'a');
    const setAgents = (items: object[]) => writeFileSync(join(cluster.directory, 'agents'), JSON.stringify({ items }));
    renameSync(join(cluster.directory, 'exec/a'), join(cluster.directory, 'exec/next'));
    setAgents([{ ...agentPod('a', { socket }, 'next'), status: { phase: 'Pending' } }]);
    await expect(read()).rejects.toBeInstanceOf(KubeletUnavailable);
    setAgents([agentPod('a', { socket }, 'next')]);
    expect(await read()).toMatchObject({ node: 'a', pods: [{ name: 'app' }] });
  });
});

it('reads the files and the runtime of the node with full access only, also where the kubelet is down', async () => {
  const { socket, hostRoot, stop } = await standIn(HEALTHY, { files });
  const calls: string[] = [];
  const times = { attempt: 0, startedAt: '2026-01-01T00:00:00Z', finishedAt: null, exitCode: null };
  const container = { id: 'c1', namespace: 'ns', pod: 'app', uid: 'u1', name: 'main', state: 'running', info: {} };
  const answers = runtimeAnswers([{ ...container, ...times, cpuset: null }]);
  mkdirSync(join(hostRoot, 'run/containerd'), { recursive: true });
  const runtime = await serveRuntime(join(hostRoot, 'run/containerd/containerd.sock'), (path, request) => {
    calls.push(path);
    return answers(path, request);
  });
  onTestFinished(runtime.stop);
  const cluster = fakeCluster({ full: { socket, hostRoot }, minimal: { socket } });
  const [full, minimal] = (await agentsOf(cluster, 'full', 'minimal')).readers;
  const privileged = async (reader) =>
    namesOf(evidenceOf((await reader.read()).snapshot)).filter((name) => /checkpoints|runtime|config/.test(name));

  expect([await privileged(minimal), calls]).toEqual([[], []]);
  expect(await privileged(full)).toEqual(['checkpoints', 'runtime', 'config']);
  await full.read();
  expect(calls.filter((path) => path.endsWith('/ContainerStatus'))).toHaveLength(1);

  stop();
  await expect(full.read()).rejects.toMatchObject({
    advice: expect.not.stringContaining(hostRoot),
    partialSnapshot: { node: 'full', checkpoints: [{ kind: 'devices' }] },
  });
  await expect(minimal.read()).rejects.toMatchObject({ partialSnapshot: null });
});

it.each([
  ['command terminated with exit code 137', 'killed, probably at its memory limit', false],
  ['command terminated with exit code 1', 'Node 20 or newer', false],
  [
    'error: unable to upgrade connection: Forbidden (user=kubernetes, verb=create, resource=nodes, subresource=proxy)',
    'needs the right to create nodes/proxy',
    false,
  ],
  ['Error from server (Forbidden): cannot create resource "pods/exec"', 'pods/exec, in namespace podres', false],
  ['Error from server: error dialing backend: remote error: tls: internal error', 'no serving certificate', true],
  ['Error from server: error dialing backend: x509: certificate has expired', 'does not accept', false],
  ['Error from server: error dialing backend: dial tcp: connection refused', 'down or restarting', true],
  ['The connection to the server was refused', 'kubectl get nodes', true],
  ['getting credentials: exec plugin cannot support interactive mode', 'IfAvailable', false],
])('explains "%s"', async (exec, explanation, isWaitedFor) => {
  const { read } = await agentsOf(fakeCluster({ a: { socket: '/nonexistent/kubelet.sock', exec } }), 'a');
  const trouble = await read().catch((error) => error);
  expect([inOneLine(trouble), trouble instanceof KubeletUnavailable]).toEqual([
    expect.stringContaining(explanation),
    isWaitedFor,
  ]);
});

describe("the cluster's lists", () => {
  async function fleet(names: string[], choice: object = { selector: null }) {
    const kubelets = await Promise.all(names.map((name) => standIn(node([pod(`app-${name}`)]))));
    const nodes = names.map((name, at) => [
      name,
      { socket: kubelets[at].socket, pods: [podObject(`app-${name}`, name)] },
    ]);
    const cluster = fakeCluster(Object.fromEntries(nodes), { claims: [] });
    const { reading, time } = readOptionsOf(cluster);
    const readers = (await agentsSource(choice, reading)).nodes.map(({ reader }) => reader);
    onTestFinished(async () => void (await Promise.all(readers.map((reader) => reader.close()))));
    const podsOf = async (reader) => (await reader.read()).snapshot.podList.map(({ name }) => name).join();
    return { cluster, kubelets, time, readers, podsOf, lookAtAll: () => Promise.all(readers.map(podsOf)) };
  }

  it('are read once for all nodes, and again once while all are idle', async () => {
    const { cluster, time, lookAtAll } = await fleet(['a', 'b', 'c']);
    expect(await lookAtAll()).toEqual(['app-a', 'app-b', 'app-c']);
    expect(cluster.calls(/^get/)).toHaveLength(5);
    time.ms += 20_000;
    await lookAtAll();
    expect(cluster.calls(/^get/)).toHaveLength(8);
    expect(cluster.calls(/nodeName|nodes\//)).toEqual([]);
  });

  it('are not read for a few chosen nodes', async () => {
    const { cluster, lookAtAll } = await fleet(['a', 'b', 'c'], { names: ['a', 'b'] });
    expect(await lookAtAll()).toEqual(['app-a', 'app-b']);
    expect(cluster.calls(/v1\/(pods|nodes|resourceslices)\?limit=\d+$/)).toEqual([]);
  });

  it('give way to its own pods at a node that has changed since they were read', async () => {
    const { cluster, kubelets, time, readers, podsOf } = await fleet(['a', 'b', 'c']);
    await podsOf(readers[0]);
    time.ms += 60_000;
    kubelets[2].answer(node([pod('new')]));
    cluster.setPods('c', [podObject('new', 'c')]);
    expect([await podsOf(readers[1]), await podsOf(readers[2])]).toEqual(['app-b', 'new']);
    expect(cluster.calls(/pods.*nodeName/)).toEqual([expect.stringMatching(/c$/)]);
  });
});

describe('nodes without an agent', () => {
  const matchFields = [{ key: 'metadata.name', operator: 'In', values: ['crowded'] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchFields }] } };
  const unscheduled = {
    metadata: { name: 'agent-x' },
    spec: { affinity: { nodeAffinity }, containers: [] },
    status: { conditions: [{ reason: 'Unschedulable', message: '0/2 nodes are available: 1 Too many pods.' }] },
  };
  const win = { info: { operatingSystem: 'windows' } };
  const open = (nodes, choice) =>
    agentsSource(choice, readOptionsOf(fakeCluster(nodes, { agents: [unscheduled] })).reading);

  it('say why, and a Windows node is passed over with a gap', async () => {
    const { nodes, gaps } = await open({ bare: {}, crowded: {}, win }, { selector: null });
    expect(await Promise.all(nodes.map(({ reader }) => reader.read().catch(({ message }) => message)))).toEqual([
      'no podres agent runs on this node',
      'its agent agent-x is Pending: 0/2 nodes are available: 1 Too many pods',
    ]);
    expect(gaps).toMatchObject([{ code: 'node-passed-over', message: expect.stringContaining('win') }]);
  });

  it('fail where only Windows nodes were chosen', async () => {
    await expect(open({ win }, { selector: 'a' })).rejects.toThrow('all the chosen nodes are Windows nodes');
    await expect((await open({ win }, { names: ['win'] })).nodes[0].reader.read()).rejects.toThrow('a Windows node');
  });
});
