// `watch` through a stand-in kubectl.
import { expect, it } from 'vitest';
import { fakeCluster, isAlive } from '../support/kubectl.ts';
import { standIn } from '../support/kubelet.ts';
import { gpus, node, pod } from '../support/nodes.ts';
import { podres, podresJson, startPodres } from '../support/podres.ts';

const HEALTHY = node([pod('app', gpus('G0'))]);

it('watches and records each node, names one that it cannot read, and leaves no agent running', async () => {
  const [a, b] = [await standIn(HEALTHY), await standIn(HEALTHY)];
  const { options, calls, pids } = fakeCluster({ a: { socket: a.socket }, b: { socket: b.socket }, bare: {} });
  const run = startPodres(['watch', '--all-nodes', '--interval', '100ms', '--record', 'night'], options);
  await run.saw('Watching 2 pods on 2 nodes');
  await b.restart(node([pod('app')]));
  await run.saw('FAULT b: the kubelet probably forgot the devices of ns/app');
  expect(calls(/exec .* a -c/)).toHaveLength(1);
  run.child.kill('SIGINT');
  expect(await run.done).toMatchObject({ status: 2, stderr: expect.stringMatching(/node bare: .*no podres agent/) });
  await expect.poll(() => pids().filter(isAlive), { timeout: 30_000 }).toEqual([]);
  const { items } = await podresJson(['list', 'night', '--holding'], options);
  expect(items.map(({ node, pods }) => [node, pods.length])).toEqual([
    ['a', 1],
    ['b', 0],
  ]);
});

it('refuses more nodes than its limit before it starts an agent', async () => {
  const nodes = Array.from({ length: 51 }, (_, index) => [`n${index}`, { socket: '/nonexistent/kubelet.sock' }]);
  const { options, calls } = fakeCluster(Object.fromEntries(nodes));
  const { status, stderr } = await podres(['watch', '--all-nodes'], options);
  expect([status, stderr, calls(/exec/)]).toEqual([2, expect.stringContaining('can follow at most 50'), []]);
});
