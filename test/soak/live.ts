// The built binary on the lab's node. It never sees the machine's kubelet, runtime, journal or kubeconfig.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { until } from '../e2e/lab/until.ts';
import type { World } from './actions.ts';
import { evidenceFlags, WATCHED_MODES, writeJson, writeWhole } from './records.ts';
import { usersLog } from './rejections.ts';

const BIN = join(import.meta.dirname, '../../bin/podres.cjs');
const ENV = { KUBECONFIG: '/nonexistent/podres-soak-kubeconfig', PATH: '/nonexistent' };
const REFRESH_MS = 1500;

export async function capture(world: World, dir: string): Promise<void> {
  const file = join(dir, 'node.json');
  mkdirSync(dir, { recursive: true });
  rmSync(file, { force: true });
  const args = [BIN, 'snapshot', file, '--timeout', '30s', '--host-root', world.lab.hostRoot];
  await promisify(execFile)(process.execPath, args, { env: ENV });
  await saveEvidence(world, dir);
}

async function saveEvidence(world: World, dir: string): Promise<void> {
  writeJson(join(dir, 'api.json'), await world.lab.apiObjects());
  writeWhole(join(dir, 'kubelet.log'), usersLog(world));
}

/** One `watch` for each mode. The API's objects and the log are in files that are kept fresh. */
export async function startWatches(world: World, dir: string) {
  const fresh = join(dir, 'live');
  mkdirSync(fresh);
  await saveEvidence(world, fresh);
  let isWatching = true;
  const refreshing = (async () => {
    while (isWatching) {
      await sleep(REFRESH_MS);
      // If the lab has died, the next step says so.
      await saveEvidence(world, fresh).catch(() => {});
    }
  })();

  const watches = WATCHED_MODES.map((mode) => {
    const errors = join(dir, `watch-${mode}.err`);
    const outputs = [join(dir, `watch-${mode}.jsonl`), errors].map((file) => openSync(file, 'w'));
    const flags = ['--record', join(dir, `record-${mode}`), ...evidenceFlags(mode, dir, fresh)];
    const args = [BIN, 'watch', '-o', 'jsonl', '--host-root', world.lab.hostRoot, ...flags];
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
