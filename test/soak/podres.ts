// The built binary, in each of the three modes. It never sees the machine's kubelet, runtime or kubeconfig.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '../e2e/lab/inside/api.ts';
import type { Lab } from '../e2e/lab/lab.ts';
import { until } from '../e2e/lab/until.ts';
import { stepDir, writeJson } from './records.ts';

const BIN = join(import.meta.dirname, '../../bin/podres.cjs');
const ENV = { KUBECONFIG: '/nonexistent/podres-soak-kubeconfig' };
const POD_LIST_REFRESH_MS = 400;

export const MODES = ['runtime', 'pods', 'both'] as const;
export type Mode = (typeof MODES)[number];

/** The part of a finding that is judged. */
export interface Finding {
  code: string;
  severity: string;
  pod: string | null;
  resource: string | null;
  ids: string[];
  previousIds: string[];
  otherHolders: { pod: string | null }[];
  message: string;
  /** From `watch`. */
  time?: string;
}

export interface Verdict {
  command: 'check' | 'diff';
  mode: Mode;
  findings: Finding[];
  /** Set if it gave no report. */
  trouble?: string;
}

const snapshotOf = (dir: string, mode: Mode) =>
  join(dir, mode === 'pods' ? 'without-runtime.json' : 'with-runtime.json');
const podFlags = (dir: string, mode: Mode) => (mode === 'runtime' ? [] : ['--with', join(dir, 'pods.json')]);
const nodeFlags = (lab: Lab, mode: Mode) => [
  ...['--host-root', lab.hostRoot],
  ...(mode === 'pods' ? ['--runtime-endpoint', 'none'] : []),
];

function run(args: string[]): Promise<{ stdout: string; trouble?: string }> {
  return new Promise((resolve) => {
    execFile(process.execPath, [BIN, ...args], { env: ENV }, (error, stdout, stderr) => {
      const gaveReport = !error || (error.code === 1 && stdout !== '');
      resolve({ stdout, trouble: gaveReport ? undefined : `podres ${args[0]}: ${stderr.trim() || error.message}` });
    });
  });
}

export function savePodList(dir: string, items: Pod[]): void {
  writeJson(join(dir, 'pods.json'), { apiVersion: 'v1', kind: 'PodList', items });
}

/** The node is at rest, so there is nothing to wait for. */
export async function saveSnapshots(lab: Lab, dir: string): Promise<void> {
  const save = (mode: Mode) =>
    run(['snapshot', snapshotOf(dir, mode), '--force', '--wait', '0', ...nodeFlags(lab, mode)]);
  for (const { trouble } of await Promise.all([save('runtime'), save('pods')])) if (trouble) throw new Error(trouble);
}

/** From files alone, so that the next step need not wait for it. */
export async function saveVerdicts(dir: string, index: number): Promise<void> {
  const [before, after] = [stepDir(dir, index - 1), stepDir(dir, index)];
  const verdicts: Verdict[] = [];
  for (const command of ['check', 'diff'] as const) {
    for (const mode of MODES) {
      const files = (command === 'diff' ? [before, after] : [after]).map((step) => snapshotOf(step, mode));
      const { stdout, trouble } = await run([command, ...files, ...podFlags(after, mode), '-o', 'json']);
      verdicts.push({ command, mode, findings: trouble ? [] : JSON.parse(stdout).findings, trouble });
    }
  }
  writeJson(join(after, 'verdicts.json'), verdicts);
}

export function watchedFindings(dir: string, mode: Mode): Finding[] {
  const wholeLines = readFileSync(join(dir, `watch-${mode}.jsonl`), 'utf8')
    .split('\n')
    .slice(0, -1);
  return wholeLines.map((line) => JSON.parse(line));
}

/** One `watch` for each mode, with a pod list that is kept fresh. */
export async function startWatches(lab: Lab, dir: string) {
  const refresh = async () => savePodList(dir, (await lab.pods()).items);
  await refresh();
  let isWatching = true;
  const refreshing = (async () => {
    // If the lab has died, the next step says so.
    while (isWatching)
      await sleep(POD_LIST_REFRESH_MS)
        .then(refresh)
        .catch(() => {});
  })();

  const watches = MODES.map((mode) => {
    const errors = join(dir, `watch-${mode}.err`);
    const outputs = [join(dir, `watch-${mode}.jsonl`), errors].map((file) => openSync(file, 'w'));
    const args = [BIN, 'watch', '-o', 'jsonl', ...nodeFlags(lab, mode), ...podFlags(dir, mode)];
    const child = spawn(process.execPath, args, { env: ENV, stdio: ['ignore', ...outputs] });
    for (const output of outputs) closeSync(output);
    const end = () => child.kill();
    process.on('exit', end);
    return {
      mode,
      child,
      closed: once(child, 'close').then(() => process.off('exit', end)),
      said: () => readFileSync(errors, 'utf8'),
    };
  });

  function assertRunning(): void {
    const dead = watches.find(({ child }) => child.exitCode !== null || child.signalCode !== null);
    if (dead) throw new Error(`podres watch (${dead.mode}) ended: ${dead.said().trim()}`);
  }

  return {
    assertRunning,
    ready: () =>
      until('the watches', () => {
        assertRunning();
        return watches.every(({ said }) => said().includes('Watching'));
      }),
    async stop(): Promise<void> {
      isWatching = false;
      for (const { child } of watches) child.kill('SIGINT');
      await Promise.all([refreshing, ...watches.map(({ closed }) => closed)]);
    },
  };
}
