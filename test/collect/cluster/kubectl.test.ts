import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { kubectlOf } from '../../../src/collect/cluster/kubectl.ts';
import { Interrupted } from '../../../src/model/trouble.ts';
import { fakeCluster, isAlive } from '../../support/kubectl.ts';
import { standIn } from '../../support/kubelet.ts';
import { node, pod } from '../../support/nodes.ts';
import { podres, start, startPodres } from '../../support/podres.ts';
import { podObject, readOptionsOf } from './readers.ts';

const PROMPT = 'To sign in, open https://login.example.invalid/device and enter the code ABCD-1234';
const NODES = '/api/v1/nodes';
const ignore = () => {};
const PATIENTLY = { timeout: 30_000 };

describe('a credential plugin', () => {
  /** It asks, and then waits until the file `signed-in` is there. */
  const asking = (then: string) =>
    fakeCluster(
      { a: {} },
      { first: `echo 'I0101 noise' >&2; echo '${PROMPT}' >&2; until [ -e signed-in ]; do sleep 0.1; done; ${then}` },
    );
  const signIn = (cluster) => start('touch', ['signed-in'], { cwd: cluster.directory }).done;

  it('has its prompt shown while kubectl waits, and runs alone until then', async () => {
    const cluster = asking('');
    const { reading, told } = readOptionsOf(cluster);
    const kubectl = kubectlOf(reading);
    const items = [];
    const calls = Promise.all([1, 2].map(() => kubectl.get(NODES, 2, (list) => items.push(...list.items))));
    await expect.poll(() => told, PATIENTLY).toEqual([PROMPT]);
    expect(cluster.calls()).toHaveLength(1);
    await signIn(cluster);
    await calls;
    expect([items.length, told]).toEqual([2, [PROMPT]]);
  });

  it('gets more time once, however long it goes on printing', async () => {
    const cluster = fakeCluster({ a: {} }, { first: 'while :; do echo "try $((n += 1))" >&2; sleep 0.6; done' });
    const { reading } = readOptionsOf(cluster, { timeoutMs: 200 });
    await expect(kubectlOf(reading).get(NODES, 6, ignore)).rejects.toThrow('gave no answer');
  });

  it('is not run again after a sign-in that failed', async () => {
    const cluster = asking('fail "getting credentials: denied"');
    const { reading, told } = readOptionsOf(cluster);
    const kubectl = kubectlOf(reading);
    const first = expect(kubectl.get(NODES, 2, ignore)).rejects.toThrow('credential plugin failed');
    await expect.poll(() => told, PATIENTLY).toEqual([PROMPT]);
    await signIn(cluster);
    await first;
    await expect(kubectl.get(NODES, 2, ignore)).rejects.toThrow('credential plugin failed');
    expect(cluster.calls()).toHaveLength(1);
  });
});

describe("kubectl's stderr", () => {
  const leaking = (call: string) => `case "$1 $2" in ${call}) fail 'plugin: token=s3cr3t was rejected' ;; esac`;
  const allText = (directory: string) =>
    readdirSync(directory, { recursive: true, withFileTypes: true })
      .flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []))
      .map((path) => (path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path)))
      .join();

  it.each([
    ['snapshot saved --all-nodes --no-agent', '"get events"'],
    ['snapshot saved --all-nodes --no-agent', '"get pods"'],
    ['snapshot saved --all-nodes', '"get pods"'],
    ['snapshot saved --all-nodes', 'exec*'],
    ['watch --all-nodes --for 1s --record saved', '"get pods"'],
  ])('is shown once, and is not saved by `%s` where %s fails', async (command, call) => {
    const { socket } = await standIn(node([pod('app')]));
    const nodes = { a: { socket, pods: [podObject('app', 'a')] } };
    const { options } = fakeCluster(nodes, { first: leaking(call) });
    const { stdout, stderr } = await podres(command.split(' '), options);
    expect(stderr.match(/s3cr3t/g)).toHaveLength(1);
    expect(allText(options.cwd)).toMatch(/kubectl (exec )?failed/);
    expect(allText(options.cwd) + stdout).not.toContain('s3cr3t');
  });
});

it.each([
  ['https://rancher.invalid/k8s/clusters/c-1', '33+', '/k8s/clusters/c-1/api/v1/nodes'],
  ['https://rancher.invalid/k8s/clusters/c-1/', '25', '/k8s/clusters/c-1/api/v1/nodes'],
  ['https://rancher.invalid/k8s/clusters/c-1', '34', '/api/v1/nodes'],
  ['https://cluster.invalid:6443/', '25', '/api/v1/nodes'],
])('asks the server %s, with kubectl 1.%s, for %s', async (server, minor, path) => {
  const cluster = fakeCluster({ a: {} });
  writeFileSync(join(cluster.directory, 'config'), server);
  writeFileSync(join(cluster.directory, 'version'), JSON.stringify({ clientVersion: { major: '1', minor } }, null, 2));
  await kubectlOf(readOptionsOf(cluster).reading).get(NODES, 2, ignore);
  expect(cluster.calls()).toEqual([`get --raw ${path}`]);
});

describe('a kubectl that hangs', () => {
  const stuck = () => fakeCluster({ a: { socket: '/nonexistent/kubelet.sock', exec: 'hangs' } });
  const untilItHangs = (cluster) => expect.poll(cluster.pids, PATIENTLY).toHaveLength(1);
  const untilAllEnded = (cluster) => expect.poll(() => cluster.pids().filter(isAlive), PATIENTLY).toEqual([]);

  it.each(['SIGINT', 'SIGTERM'])('ends with its children when podres gets %s', async (signal) => {
    const cluster = stuck();
    const { child, done } = startPodres(['list', '--node', 'a', '--timeout', '1h'], cluster.options);
    await untilItHangs(cluster);
    child.kill(signal);
    await done;
    expect(child.signalCode).toBe(signal);
    await untilAllEnded(cluster);
  });

  it('does so too in a command that catches Ctrl-C', async () => {
    const cluster = stuck();
    const { child, done } = startPodres(['watch', '--node', 'a', '--timeout', '1h'], cluster.options);
    await untilItHangs(cluster);
    child.kill('SIGINT');
    expect(await done).toMatchObject({ status: 2, stderr: expect.stringContaining('stopped') });
    await untilAllEnded(cluster);
  });

  it('ends with its children when the reading is stopped, and no other is started', async () => {
    const cluster = stuck();
    const { reading, stop } = readOptionsOf(cluster);
    const kubectl = kubectlOf(reading);
    const answer = kubectl.exec(['-i', '-n', 'podres', 'a']).read(100);
    await untilItHangs(cluster);
    stop.abort();
    await expect(answer).rejects.toBeInstanceOf(Interrupted);
    await expect(kubectl.get(NODES, 2, ignore)).rejects.toBeInstanceOf(Interrupted);
    await untilAllEnded(cluster);
  });
});
