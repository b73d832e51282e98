// Real journal files in a made-up host root, read by the real journalctl. It is never given this machine's journal.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { withJournal } from '../../../src/collect/node/evidence/journal.ts';
import { hostWith } from '../../support/host.ts';
import { staleSocket, standIn } from '../../support/kubelet.ts';
import { denied, gaveUp, MISSING, startAt } from '../../support/logs.ts';
import { gpus, node, pod } from '../../support/nodes.ts';
import { podres, podresJson, scratch } from '../../support/podres.ts';
import { lacks } from '../../support/tools.ts';

const WRITER = '/lib/systemd/systemd-journal-remote';
const MACHINE = 'a'.repeat(32);
const [FIRST, SECOND, THIRD] = ['08', '09', '10'].map((hour) => Date.parse(`2026-03-01T${hour}:00:00Z`));

/** Each of the entries is a time and the lines that were logged at it. */
function writeJournal(directory: string, entries: [number, string[]][], unit = 'kubelet') {
  const fields = `_BOOT_ID=${'b'.repeat(32)}\n_HOSTNAME=host\n_SYSTEMD_UNIT=${unit}.service\nSYSLOG_IDENTIFIER=${unit}\n_PID=1`;
  const input = entries.flatMap(([ms, lines]) =>
    lines.map(
      (line, index) =>
        `__REALTIME_TIMESTAMP=${ms * 1000 + index}\n__MONOTONIC_TIMESTAMP=${ms * 1000 + index}\n${fields}\nMESSAGE=${line}\n\n`,
    ),
  );
  mkdirSync(join(directory, MACHINE), { recursive: true });
  execFileSync(WRITER, [`--output=${join(directory, MACHINE, 'system.journal')}`, '-'], {
    input: input.join(''),
    stdio: 'pipe',
  });
}

function startedAt(ms: number, ...messages: string[]): [number, string[]] {
  return [ms, startAt(new Date(ms).toISOString().replace(/^.{5}(..)-(..)T(.{8}).*/, '$1$2 $3'), ...messages)];
}

/** A journalctl that notes its calls, and then runs this. The real one is run only on a directory that it is given. */
function journalctl(script = 'case $1 in --root=/?* | --directory=/?*) exec /bin/journalctl "$@" ;; esac; exit 1') {
  const bin = scratch({ journalctl: `#!/bin/sh\necho "$*" >> "$0.calls"\n${script}\n`, 'journalctl.calls': '' });
  chmodSync(join(bin, 'journalctl'), 0o755);
  const calls = () => readFileSync(join(bin, 'journalctl.calls'), 'utf8').split('\n').length - 1;
  return { env: { PATH: `${bin}:${process.env.PATH}` }, calls };
}

async function read(host, { env = journalctl().env, since = null, timeoutMs = 30_000 } = {}) {
  const told = [];
  const snapshot = node([], { node: 'another-name', kubeletStartedAt: new Date(THIRD).toISOString() });
  const { evidence } = await withJournal(
    snapshot,
    { ...host, timeoutMs },
    { env, since, notify: (line) => told.push(line) },
  );
  return { starts: evidence.log?.starts, hours: evidence.log?.starts.map(({ time }) => time.slice(6, 8)), told };
}

describe.skipIf(lacks(WRITER))('a journal', () => {
  const THREE_STARTS = [startedAt(FIRST), startedAt(SECOND, MISSING), startedAt(THIRD)];

  it.each([
    ['kubelet', 'var/log/journal', ['09', '10']],
    ['k3s-agent', 'run/log/journal', ['09', '10']],
    ['rke2-server', 'var/log/journal', ['09', '10']],
    ['k0sworker', 'var/log/journal', ['09', '10']],
    ['snap.microk8s.daemon-kubelite', 'var/log/journal', ['09', '10']],
    ['snap.kubelet-eks.daemon', 'var/log/journal', ['09', '10']],
    ['snap.k8s.kubelet', 'var/log/journal', ['09', '10']],
    ['microshift', 'var/log/journal', ['09', '10']],
    ['sshd', 'var/log/journal', undefined],
  ])('of %s in %s is read back to the previous start', async (unit, directory, hours) => {
    const { root, host } = hostWith({});
    writeJournal(join(root, directory), THREE_STARTS, unit);
    expect(await read(host)).toMatchObject({ hours, told: [] });
  });

  it('is read back to before an earlier snapshot, and through a link of the node', async () => {
    const { root, host } = hostWith({ 'var/lib/x': '' });
    writeJournal(join(root, 'data/log/journal'), THREE_STARTS);
    symlinkSync('/data/log', join(root, 'var/log'));
    expect((await read(host, { since: '2026-03-01T08:30:00Z' })).hours).toEqual(['08', '09', '10']);
  });

  it('past the size limit gives its end and the start of the kubelet', async () => {
    const { root, host } = hostWith({});
    const refusal = (name: string) => `I0301 12:00:00.000000       1 kubelet.go:1] ${denied(name, 'u', 'no')}`;
    const chatter = Array(900).fill('x'.repeat(20_000));
    writeJournal(join(root, 'var/log/journal'), [
      ...THREE_STARTS,
      [THIRD + 7_200_000, [refusal('unread'), ...chatter, refusal('last')]],
    ]);
    const { starts, told } = await read(host);
    expect([starts, told]).toMatchObject([[{ events: [{ problem: 'missing' }] }, { events: [{ name: 'last' }] }], []]);
  });

  it('is read by snapshot, diff and check, once each', async () => {
    const kubelet = await standIn(node([pod('app', gpus('G0'))]));
    const lastStart = startedAt(Math.round(statSync(kubelet.socket).mtimeMs), MISSING);
    writeJournal(join(kubelet.hostRoot, 'var/log/journal'), [lastStart]);
    const { env, calls } = journalctl();
    const cwd = scratch({ 'given.log': startedAt(FIRST)[1].join('\n') });
    const run = (...args: string[]) => podresJson([...args, '--wait', '0', ...kubelet.flags], { env, cwd });
    await podres(['snapshot', 'before', ...kubelet.flags], { env, cwd });
    expect(JSON.parse(readFileSync(join(cwd, 'before.json'), 'utf8')).evidence.log.starts).toHaveLength(1);
    expect([(await run('diff', 'before')).status, (await run('check')).status, calls()]).toEqual([0, 0, 3]);

    kubelet.answer(node([pod('app', gpus('G0')), pod('other', gpus('G0'))]));
    expect([(await run('diff', 'before')).status, calls()]).toEqual([1, 4]);
    expect([(await run('check')).status, calls()]).toEqual([1, 5]);
    await run('diff', 'before', '--with', 'given.log');
    await podres(['snapshot', '-', '--socket', kubelet.socket], { env });
    await podres(['devices', ...kubelet.flags], { env });
    expect(calls()).toBe(5);
  });

  it('tells check why a kubelet is down', async () => {
    const root = scratch({
      'var/lib/kubelet/cpu_manager_state': { policyName: 'none', defaultCpuSet: '', checksum: 1 },
    });
    await staleSocket(join(root, 'var/lib/kubelet/pod-resources/kubelet.sock'));
    const error = 'start cpu manager error: could not restore state from checkpoint: checkpoint is corrupted';
    writeJournal(join(root, 'var/log/journal'), [startedAt(THIRD, gaveUp(error))]);
    const { findings } = await podresJson(['check', '--wait', '0', '--host-root', root], journalctl());
    expect(findings).toMatchObject([{ code: 'checkpoint-invalid', witnesses: ['log'] }]);
  });
});

it.each([
  ['there is no journal', {}, 'exit 1', []],
  ['there is no journalctl', { 'var/log/journal/x': '' }, null, []],
  ['journalctl fails', { 'var/log/journal/x': '' }, 'exit 1', ['failed']],
  ['journalctl hangs', { 'var/log/journal/x': '' }, 'exec sleep 600', ['took more than 100ms']],
])('goes on without a log where %s', async (_, files, script, causes) => {
  const env = script ? journalctl(script).env : { PATH: '/nonexistent' };
  const { starts, told } = await read(hostWith(files).host, {
    env,
    timeoutMs: script?.includes('sleep') ? 100 : 30_000,
  });
  expect([starts, told]).toEqual([undefined, causes.map((cause) => expect.stringContaining(cause))]);
});
