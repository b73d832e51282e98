// The collector against the stand-in runtime, on real sockets.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runtimeCollector } from '../../../src/collect/node/evidence/runtime/collector.ts';
import { filesUnder } from '../../../src/collect/node/host.ts';
import { Interrupted } from '../../../src/model/trouble.ts';
import { GrpcError } from '../../../src/replay/stand-ins.ts';
import { hostWith } from '../../support/host.ts';
import { staleSocket } from '../../support/kubelet.ts';
import { cpus, node, pod } from '../../support/nodes.ts';
import {
  answersWith,
  CONTAINERD_SOCKET,
  inspected,
  recording,
  standInRuntime,
  uuid,
  visible,
} from '../../support/runtime.ts';

const LISTED = node([pod('a')]);
const ONE = answersWith([inspected('a', visible(uuid('a')))]);
const RECORDED_STATUS = readFileSync(recording('force-deleted', 'status-214c3581c76f.bin'));
const never = () => new Promise<never>(() => {});

async function collecting(answers, { path = CONTAINERD_SOCKET, files = {}, ...more } = {}) {
  const { root, host, time } = hostWith(files);
  const runtime = await standInRuntime(root, answers, path);
  const kubeletFiles = filesUnder(root, '/var/lib/kubelet');
  const collector = runtimeCollector({ ...host, kubeletFiles, timeoutMs: 30_000, ...more });
  const leftOut = [];
  return { root, host, time, runtime, leftOut, collect: (snapshot) => collector(snapshot, (why) => leftOut.push(why)) };
}

const idsIn = ({ containers }) => containers.map(({ id }) => id);
const statusCalls = ({ calls }) =>
  calls
    .splice(0)
    .filter((call) => call.startsWith('ContainerStatus'))
    .sort();

describe('finding the runtime', () => {
  it.each([
    'run/k3s/containerd/containerd.sock',
    'run/k0s/containerd.sock',
    'var/snap/microk8s/common/run/containerd.sock',
    'var/run/crio/crio.sock',
    'run/cri-dockerd.sock',
  ])('finds /%s', async (path) => {
    const { collect } = await collecting(ONE, { path });
    expect(idsIn(await collect(LISTED))).toEqual(['ua-main']);
  });

  it.each([
    ['has other pods', answersWith([inspected('other')])],
    ['has no pods', answersWith([])],
    ['hangs', never],
    ['has no CRI', () => Promise.reject(new GrpcError('UNIMPLEMENTED', 'unknown service'))],
  ])('passes over one that %s', async (_, answers) => {
    const { root, collect } = await collecting(answers);
    await standInRuntime(root, ONE, 'run/k3s/containerd/containerd.sock');
    expect(idsIn(await collect(LISTED))).toEqual(['ua-main']);
  });

  it("refuses a runtime with none of the kubelet's pods, and asks it about no container", async () => {
    const { collect, runtime } = await collecting(answersWith([inspected('other')]));
    await expect(collect(LISTED)).rejects.toThrow("has none of this kubelet's pods");
    expect(runtime.calls).toEqual(['ListPodSandbox']);
  });

  it('knows it by the directory of a pod that the kubelet no longer lists', async () => {
    const { collect } = await collecting(ONE, { files: { 'var/lib/kubelet/pods/ua/etc-hosts': '' } });
    expect(idsIn(await collect(node([])))).toEqual(['ua-main']);
  });

  it('follows no link out of the host root', async () => {
    const { root, host } = hostWith({});
    const outside = await collecting(ONE);
    mkdirSync(join(root, 'run'));
    symlinkSync(join(outside.root, 'run/containerd'), join(root, 'run/containerd'));
    expect(await runtimeCollector(host)(LISTED)).toBeNull();
    expect(outside.runtime.calls).toEqual([]);
  });

  it('dials only the socket that the user names', async () => {
    const { root, host, runtime } = await collecting(ONE);
    const runtimeSocket = await staleSocket(join(root, 'stale.sock'));
    const collect = runtimeCollector({ ...host, timeoutMs: 30_000, runtimeSocket });
    await expect(collect(LISTED)).rejects.toThrow('nothing listens on');
    expect(runtime.calls).toEqual([]);
  });
});

describe('asking it', () => {
  it('falls back to v1alpha2', async () => {
    const { collect } = await collecting((path, request) =>
      path.includes('.v1.') ? Promise.reject(new GrpcError('UNIMPLEMENTED', 'unknown service')) : ONE(path, request),
    );
    expect((await collect(LISTED)).containers[0].given.deviceNames).toEqual([uuid('a')]);
  });

  it('skips a container that is removed between two calls', async () => {
    let answers = answersWith([inspected('a'), inspected('b')]);
    const { collect, leftOut } = await collecting((path, request) => {
      if (path.endsWith('Status')) answers = ONE;
      return answers(path, request);
    });
    expect(idsIn(await collect(LISTED))).toEqual(['ua-main']);
    expect(leftOut).toEqual([]);
  });

  it.each([
    ['fails', () => Promise.reject(new GrpcError('UNKNOWN', 'TOKEN=hunter2')), /failed a call \(UNKNOWN\)/],
    ['hangs', never, /did not finish answering in 1s/],
    ['is not found', () => Promise.reject(new GrpcError('NOT_FOUND', 'no')), /main\)\.$/],
    ['is empty', () => ({}), /main\)\.$/],
    ['is cut short', () => RECORDED_STATUS.subarray(0, -1), /failed a call \(INTERNAL\)/],
    ['is no protobuf', () => Buffer.from('TOKEN=hunter2'), /failed a call \(INTERNAL\)/],
  ])('keeps and names a container whose status %s, and reads the others', async (_, answer, cause) => {
    const both = answersWith([inspected('a', visible(uuid('a'))), inspected('b')]);
    const { collect, runtime, leftOut } = await collecting(
      (path, request) => (request.containerId === 'ub-main' ? answer() : both(path, request)),
      { timeoutMs: answer === never ? 1000 : 30_000 },
    );
    expect((await collect(LISTED)).containers).toMatchObject([
      { pod: 'a', given: { deviceNames: [uuid('a')] } },
      { pod: 'b', state: 'running', given: null },
    ]);
    expect(leftOut).toEqual([expect.stringMatching(cause)]);
    expect(leftOut[0]).toContain('no status of ns/b (container main)');
    expect(leftOut[0]).not.toContain('hunter2');
    runtime.answers = both;
    expect((await collect(LISTED)).containers[1].given).not.toBeNull();
  });

  it('knows a running container without a sandbox by its labels', async () => {
    const both = answersWith([inspected('a'), inspected('b', visible(uuid('b')))]);
    const { collect } = await collecting((path, request) => (path.endsWith('Sandbox') ? ONE : both)(path, request));
    const { pods, containers } = await collect(LISTED);
    expect(pods.map(({ uid }) => uid)).toEqual(['ua', 'ub']);
    expect(containers[1]).toMatchObject({ namespace: 'ns', pod: 'b', given: { deviceNames: [uuid('b')] } });
  });

  it('says so where it has no labels either', async () => {
    const stray = { containers: [{ id: 'stray', podSandboxId: 'gone', state: 1 }] };
    const { collect, leftOut } = await collecting((path, request) =>
      path.endsWith('Containers') ? stray : ONE(path, request),
    );
    expect((await collect(LISTED)).isWhole).toBe(false);
    expect(leftOut).toEqual(['The container runtime names no pod for the running container stray.']);
  });

  it('gives up at the deadline', async () => {
    const { collect } = await collecting(never, { timeoutMs: 200 });
    await expect(collect(LISTED)).rejects.toThrow('did not finish answering in 200ms');
  });

  it('stops at a signal', async () => {
    const stop = new AbortController();
    const hang = () => new Promise<never>(() => stop.abort());
    const { collect } = await collecting(hang, { signal: stop.signal, timeoutMs: 3_600_000 });
    await expect(collect(LISTED)).rejects.toThrow(Interrupted);
  });

  it("repeats no word of the runtime's error", async () => {
    const { collect } = await collecting(() => Promise.reject(new GrpcError('UNKNOWN', 'TOKEN=hunter2')));
    await expect(collect(LISTED)).rejects.toThrow(/failed a call \(UNKNOWN\)$/);
  });

  it('takes an `info` that is no JSON as telling no devices', async () => {
    const damaged = { status: { state: 1 }, info: [{ key: 'info', value: '{"TOKEN=hunter2' }] };
    const { collect } = await collecting((path, request) => (path.endsWith('Status') ? damaged : ONE(path, request)));
    expect((await collect(LISTED)).containers).toMatchObject([{ state: 'running', given: null }]);
  });

  it('reads a negative exit code and a time to the millisecond', async () => {
    const status = { state: 2, exitCode: -1, finishedAt: '1772355600123456789' };
    const exited = answersWith([inspected('a', { state: 'EXITED' })]);
    const { collect } = await collecting((path, request) =>
      path.endsWith('Status') ? { status } : exited(path, request),
    );
    expect((await collect(LISTED)).containers).toMatchObject([
      { exitCode: -1, finishedAt: '2026-03-01T09:00:00.123Z' },
    ]);
  });

  it('has a bounded number of calls open', async () => {
    const all = answersWith(Array.from({ length: 100 }, (_, index) => inspected('a', { name: `c${index}` })));
    const open = { now: 0, most: 0 };
    const { collect } = await collecting(async (path, request) => {
      open.most = Math.max(open.most, ++open.now);
      await new Promise((done) => setTimeout(done, 20));
      open.now--;
      return all(path, request);
    });
    expect((await collect(LISTED)).containers).toHaveLength(100);
    expect(open.most).toBeLessThanOrEqual(32);
  });

  it('counts a container that started after List as not yet running', async () => {
    const { collect, time } = await collecting(ONE);
    const stateAt = async (capturedAt) => (await collect({ ...LISTED, capturedAt })).containers[0].state;
    time.ms = Date.parse('2026-03-01T09:00:01Z');
    expect(await stateAt('2026-03-01T09:00:00Z')).toBe('created');
    expect(await stateAt('2026-03-01T09:00:01Z')).toBe('running');
  });
});

describe('looking again', () => {
  it('asks only about containers that are new or have changed their state', async () => {
    const { collect, runtime } = await collecting(answersWith([inspected('a'), inspected('b'), inspected('gone')]));
    await collect(LISTED);
    expect(statusCalls(runtime)).toHaveLength(3);
    runtime.answers = answersWith([inspected('a'), inspected('b', { state: 'EXITED' }), inspected('c')]);
    expect(idsIn(await collect(LISTED))).toEqual(['ua-main', 'ub-main', 'uc-main']);
    expect(statusCalls(runtime)).toEqual(['ContainerStatus ub-main', 'ContainerStatus uc-main verbose']);
  });

  it('keeps fresh the cpusets that are pinned or lie on pinned CPUs', async () => {
    const at = (a, b, c) =>
      answersWith(Object.entries({ a, b, c }).map(([name, cpuset]) => inspected(name, { cpuset })));
    const pinned = node([pod('a', cpus(1))]);
    const { collect, runtime } = await collecting(at('3', '0-2', '0'));
    await collect(pinned);
    statusCalls(runtime);
    runtime.answers = at('1', '0,2', '0');
    expect((await collect(pinned)).containers.map(({ cpuset }) => cpuset)).toEqual(['1', '0,2', '0']);
    expect(statusCalls(runtime)).toEqual(['ContainerStatus ua-main', 'ContainerStatus ub-main']);
  });

  it('keeps the last cpuset of an exited container, and reads it once', async () => {
    const pinned = node([pod('a', cpus(1))]);
    const { collect, runtime } = await collecting(answersWith([inspected('a', { state: 'EXITED', cpuset: '1' })]));
    await collect(pinned);
    expect((await collect(pinned)).containers).toMatchObject([{ state: 'exited', cpuset: '1' }]);
    expect(statusCalls(runtime)).toEqual(['ContainerStatus ua-main']);
  });
});
