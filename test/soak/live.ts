// The built binary on the lab's node. It never sees the machine's kubelet, runtime, journal or kubeconfig.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, createReadStream, mkdirSync, openSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Lab } from '../e2e/lab/lab.ts';
import { until } from '../e2e/lab/until.ts';
import type { World } from './actions.ts';
import { MODES, writeJson } from './records.ts';

const BIN = join(import.meta.dirname, '../../bin/podres.cjs');
const ENV = { KUBECONFIG: '/nonexistent/podres-soak-kubeconfig', PATH: '/nonexistent' };
const API_REFRESH_MS = 1500;

/** The log goes back to the previous kubelet's start, as far as podres reads a journal. */
export async function capture({ lab, logOffsets }: World, dir: string): Promise<void> {
  mkdirSync(dir, { recursive: true });
  const args = [BIN, 'snapshot', join(dir, 'node.json'), '--force', '--timeout', '30s', '--host-root', lab.hostRoot];
  await promisify(execFile)(process.execPath, args, { env: ENV });
  writeJson(join(dir, 'api.json'), await lab.apiObjects());
  await writeFile(join(dir, 'kubelet.log'), createReadStream(lab.kubeletLog, { start: logOffsets.at(-2) ?? 0 }));
}

/** One `watch` for each mode. The API's objects are in a file that is kept fresh. */
export async function startWatches(lab: Lab, dir: string) {
  const objects = join(dir, 'api.json');
  const refresh = async () => writeJson(objects, await lab.apiObjects());
  await refresh();
  let isWatching = true;
  const refreshing = (async () => {
    // If the lab has died, the next step says so.
    while (isWatching)
      await sleep(API_REFRESH_MS)
        .then(refresh)
        .catch(() => {});
  })();

  const watches = MODES.map((mode) => {
    const errors = join(dir, `watch-${mode}.err`);
    const outputs = [join(dir, `watch-${mode}.jsonl`), errors].map((file) => openSync(file, 'w'));
    const flags = ['--record', join(dir, `record-${mode}`), ...(mode === 'all' ? ['--with', objects] : [])];
    const args = [BIN, 'watch', '-o', 'jsonl', '--host-root', lab.hostRoot, ...flags];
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
