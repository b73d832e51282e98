// Many nodes: through a stand-in kubectl, and as directories.
import { existsSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { savedNode } from '../../../src/collect/source.ts';
import { eachNode } from '../../../src/workflows/each-node.ts';
import { fakeCluster } from '../../support/kubectl.ts';
import { standIn } from '../../support/kubelet.ts';
import { gpus, node, pod } from '../../support/nodes.ts';
import { alarms, podres, podresJson, scratch, startPodres } from '../../support/podres.ts';

const HEALTHY = node([pod('app', gpus('G0'))]);
const LOST = node([pod('app')]);
const running = (nodeName: string, name = 'app') => [
  { metadata: { name, namespace: 'ns', uid: 'u1' }, spec: { nodeName }, status: { phase: 'Running' } },
];

describe('through kubectl', () => {
  it('reads one node with its pod list, passing on the context', async () => {
    const { socket } = await standIn(HEALTHY);
    const { options, calls } = fakeCluster({ a: { socket, pods: running('a') } });
    const result = await podresJson(['list', '--node', 'a', '--context', 'prod'], options);
    expect(result).toMatchObject({ status: 0, kind: 'Snapshot', node: 'a', pods: [{ uid: 'u1', phase: 'Running' }] });
    expect(calls().filter((call) => !call.startsWith('--context prod '))).toEqual([]);
  });

  it('names each node that fails, after one retry, and goes on with the rest', async () => {
    const { socket } = await standIn(HEALTHY);
    const { options, calls } = fakeCluster({
      fine: { socket },
      flaky: { socket, exec: 'fails once' },
      broken: { socket, exec: 'fails' },
      stuck: { socket, exec: 'hangs' },
      closed: { socket, exec: 'is forbidden' },
      bare: {},
      '../escape': {},
    });
    const { status, stderr } = await podres(['snapshot', 'before', '--all-nodes', '--timeout', '2s'], options);
    expect([status, readdirSync(`${options.cwd}/before`), readdirSync(options.cwd)]).toEqual([
      2,
      ['.failures', 'fine.json', 'flaky.json'],
      ['before'],
    ]);
    expect(stderr).toContain('The pod list could not be read: it is forbidden');
    expect(calls().filter((call) => / broken -c /.test(call))).toHaveLength(2);
    const { failures } = await podresJson(['list', 'before'], options);
    expect(Object.fromEntries(failures.map(({ node, error }) => [node, error]))).toEqual({
      '../escape': expect.stringContaining('not the name of a node'),
      bare: expect.stringContaining('no podres agent'),
      broken: expect.stringContaining('kubectl exec failed'),
      closed: expect.stringContaining('pods/exec, in namespace podres'),
      stuck: expect.stringContaining('no answer in 4s'),
    });
  });

  it('keeps what an interrupted capture has, and names what it lacks', async () => {
    const { socket } = await standIn(HEALTHY);
    const down = await standIn(HEALTHY);
    down.stop();
    const { options } = fakeCluster({ a: { socket }, b: { socket: down.socket } });
    const run = startPodres(['snapshot', 'before', '--all-nodes', '--wait', '1h'], options);
    await expect.poll(() => existsSync(`${options.cwd}/before/a.json`), { timeout: 30_000 }).toBe(true);
    run.child.kill('SIGKILL');
    await run.done;
    expect(await podresJson(['list', 'before'], options)).toMatchObject({
      status: 2,
      items: [{ node: 'a' }],
      failures: [{ node: 'b', error: expect.stringContaining('interrupted') }],
    });
  });

  it('diffs a directory against the cluster, and against one of its nodes', async () => {
    const [a, b] = [await standIn(node([pod('other', gpus('G0'))])), await standIn(HEALTHY)];
    const { options } = fakeCluster({
      a: { socket: a.socket, pods: running('a', 'other') },
      b: { socket: b.socket, pods: running('b') },
    });
    expect(await podres(['snapshot', 'before', '--all-nodes'], options)).toMatchObject({ status: 0 });
    expect(await podres(['snapshot', 'before', '--all-nodes'], options)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('already exists'),
    });
    b.answer(LOST);
    expect(await podresJson(['diff', 'before', '--node-selector', 'gpu'], options)).toMatchObject({
      status: 1,
      findings: [{ code: 'allocation-lost', node: 'b' }],
    });
    expect(await podresJson(['diff', 'before', '--node', 'a'], options)).toMatchObject({
      status: 0,
      gaps: [{ evidence: 'runtime' }],
    });
    expect(await podresJson(['diff', '--all-nodes', '--run', 'true'], options)).toMatchObject({
      status: 0,
      kubeletRestarted: false,
    });
    expect(await podres(['snapshot', 'before', '--node', 'b', '--force'], options)).toMatchObject({ status: 0 });
    expect(await podres(['diff', 'before', '--all-nodes'], options)).toMatchObject({ status: 0 });
    expect(readdirSync(options.cwd)).toEqual(['before', expect.stringMatching(/^podres-before-/)]);
    expect(await podres(['check', 'before/a.json', '--node', 'b'], options)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('from node a'),
    });
  });

  it('suggests a command that reads the same node', async () => {
    const { options } = fakeCluster({ a: { socket: (await standIn(HEALTHY)).socket } });
    expect((await podres(['check', '--node', 'a', '-o', 'wide'], options)).stdout).toContain(
      '| podres check --node a --output wide --with -',
    );
  });

  it('has its own advice for a missing kubectl and a missing DaemonSet', async () => {
    expect(await podres(['list', '--all-nodes'], { env: { PATH: scratch() } })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('kubectl was not found'),
    });
    expect(await podres(['list', '--all-nodes'], fakeCluster({ a: {} }).options)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('podres manifest | kubectl apply'),
    });
  });
});

it('runs no more jobs at a time than it may', async () => {
  let active = 0;
  const nodes = [1, 2, 3, 4, 5].map((item) => savedNode(`${item}`, () => node([])));
  const reading = { request: { concurrency: 2 }, environment: { showProgress() {} } };
  const { results: seen } = await eachNode(
    { sourceKind: 'cluster', extent: 'fleet', nodes },
    reading,
    async ({ name }) => {
      const atStart = ++active;
      await new Promise(setImmediate);
      active--;
      return [Number(name), atStart];
    },
  );
  expect(seen).toEqual([
    [1, 1],
    [2, 2],
    [3, 2],
    [4, 2],
    [5, 2],
  ]);
});

describe('directories', () => {
  const files = {
    ...Object.fromEntries(['a', 'b', 'c', 'old'].map((name) => [`before/${name}.json`, HEALTHY])),
    ...{ 'after/a.json': LOST, 'after/b.json': LOST, 'after/c.json': '', 'after/new.json': HEALTHY },
  };

  it('pair by name, group like findings, and never take a failed node for an empty one', async () => {
    const cwd = scratch(files);
    const { status, findings, failures } = await podresJson(['diff', 'before', 'after'], { cwd });
    expect([status, alarms(findings), failures]).toMatchObject([
      2,
      Array(2).fill('fault allocation-lost app G0'),
      [{ node: 'c' }],
    ]);
    const { stdout } = await podres(['diff', 'before', 'after'], { cwd });
    expect(stdout).toMatch(/^FAULT 3 nodes: 2 with faults, 1 not read\n\nFAULT a: .*\n.*1 more node: b\./);
    expect(stdout).toMatch(/only in BEFORE.*: old\.\n.*only in AFTER.*: new\.\n/);
  });

  it('gain a NODE column, and read back from list -o json', async () => {
    const cwd = scratch(files);
    expect((await podres(['list', 'before'], { cwd })).stdout).toMatch(/^NODE +NAMESPACE/);
    expect((await podres(['devices', 'G0', '--from', 'before'], { cwd })).stdout).toMatch(/^NODE.*\n(.*G0.*\n){4}$/);
    const { stdout: input } = await podres(['list', 'before', '-o', 'json'], { cwd });
    expect(await podresJson(['diff', '-', 'before'], { cwd, input })).toMatchObject({ status: 0 });
  });
});
