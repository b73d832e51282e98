import { describe, expect, it } from 'vitest';
import { kubectlOf } from '../../../src/collect/cluster/source.ts';
import { Interrupted } from '../../../src/model/trouble.ts';
import { fakeCluster, isAlive } from '../../support/kubectl.ts';
import { start, startPodres } from '../../support/podres.ts';
import { readOptionsOf } from './readers.ts';

const PROMPT = 'To sign in, open https://login.example.invalid/device and enter the code ABCD-1234';
const PATIENTLY = { timeout: 30_000 };

describe('a credential plugin', () => {
  /** It asks, and then waits until the file `signed-in` is there. */
  const asking = (then: string) =>
    fakeCluster(
      { a: {} },
      { first: `echo 'I0101 noise' >&2; echo '${PROMPT}' >&2; until [ -e signed-in ]; do sleep 0.1; done; ${then}` },
    );
  const signIn = (cluster) => start('touch', ['signed-in'], { cwd: cluster.directory }).done;

  it('has its prompt shown while kubectl waits, and only once', async () => {
    const cluster = asking('');
    const { reading, told } = readOptionsOf(cluster);
    const kubectl = kubectlOf(reading);
    const calls = Promise.all([1, 2].map(() => kubectl.get(['nodes', '-o', 'name'])));
    await expect.poll(() => told, PATIENTLY).toEqual([PROMPT]);
    await signIn(cluster);
    expect([(await calls).map(String), told]).toEqual([['node/a\n', 'node/a\n'], [PROMPT]]);
  });

  it('gets more time once, however long it goes on printing', async () => {
    const cluster = fakeCluster({ a: {} }, { first: 'while :; do echo "try $((n += 1))" >&2; sleep 0.6; done' });
    const { reading } = readOptionsOf(cluster);
    const kubectl = kubectlOf({ ...reading, request: { ...reading.request, timeoutMs: 200 } });
    await expect(kubectl.get(['nodes'], 6)).rejects.toThrow('gave no answer');
  });

  it('is not run again after a sign-in that failed', async () => {
    const cluster = asking('fail denied');
    const { reading, told } = readOptionsOf(cluster);
    const kubectl = kubectlOf(reading);
    const first = expect(kubectl.get(['nodes'])).rejects.toThrow('denied');
    await expect.poll(() => told, PATIENTLY).toEqual([PROMPT]);
    await signIn(cluster);
    await first;
    await expect(kubectl.get(['nodes'])).rejects.toThrow('denied');
    expect(cluster.calls()).toHaveLength(1);
  });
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
    const answer = kubectl.exec(['-i', '-n', 'podres', 'a']).read('line', 3_600_000);
    await untilItHangs(cluster);
    stop.abort();
    await expect(answer).rejects.toBeInstanceOf(Interrupted);
    await expect(kubectl.get(['nodes'])).rejects.toBeInstanceOf(Interrupted);
    await untilAllEnded(cluster);
  });
});
