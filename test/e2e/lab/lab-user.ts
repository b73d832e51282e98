// containerd keeps its capabilities, so the root of its lab must be a user who owns nothing on the machine. The kernel
// then refuses it the machine's cgroups and sysctls, whatever it mounts. Containers also need more than one user ID.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, openSync, writeFileSync } from 'node:fs';
import { type Layout, RUN_DIR } from './paths.ts';

export const LAB_USER = 2_000_000_000;
const ID_COUNT = 65_536;

export function assertLabUserCanWork(): void {
  if (process.getuid?.() !== 0) throw new Error('A lab with containerd must be started by root, to map its user IDs');
  if (spawnSync('test', ['-x', RUN_DIR], { uid: LAB_USER, gid: LAB_USER, cwd: '/' }).status !== 0) {
    throw new Error(`Other users cannot reach ${RUN_DIR}. Set PODRES_LAB_DIR to a place that they can.`);
  }
}

export function handOver({ dir, code, state }: Layout): void {
  chmodSync(dir, 0o711);
  execFileSync('chmod', ['-R', 'a+rX', code]);
  // Whoever can reach the control socket or the CRI socket commands the lab.
  chmodSync(state, 0o700);
  execFileSync('chown', ['-R', `${LAB_USER}:${LAB_USER}`, state]);
}

/** Gives a file descriptor of a new user namespace whose root is LAB_USER. */
export async function openUserNamespace(): Promise<number> {
  const holder = spawn('unshare', ['--user', 'sh', '-c', 'echo ready && cat'], { stdio: ['pipe', 'pipe', 'inherit'] });
  try {
    await once(holder.stdout, 'readable');
    for (const map of ['uid_map', 'gid_map'])
      writeFileSync(`/proc/${holder.pid}/${map}`, `0 ${LAB_USER} ${ID_COUNT}\n`);
    return openSync(`/proc/${holder.pid}/ns/user`, 'r');
  } finally {
    holder.stdin.end();
    holder.stdout.resume();
  }
}
