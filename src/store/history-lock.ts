// One recorder for each directory.
import { spawnSync } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';

export interface Lock {
  /** `unavailable` where there is no `flock`, or the file system has no such locks. */
  outcome: 'held' | 'taken' | 'unavailable';
  release(): void;
}

/**
 * The kernel's lock on the directory itself: it ends with the process, holds across namespaces and needs no disk space.
 * Node has no flock(2), so the program locks our descriptor, and the lock stays with that when the program has ended.
 */
export function lockDirectory(directory: string, path: string | undefined): Lock {
  const descriptor = openSync(directory, 'r');
  const { status, stderr } = spawnSync('flock', ['-n', '0'], {
    stdio: [descriptor, 'ignore', 'pipe'],
    env: { PATH: ['/usr/bin', '/bin', ...(path ? [path] : [])].join(':') },
  });
  const failure = status === 1 && stderr.length === 0 ? 'taken' : 'unavailable';
  return { outcome: status === 0 ? 'held' : failure, release: () => closeSync(descriptor) };
}
