import { closeSync, fsyncSync, linkSync, lstatSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { causeOf, errorCode, Trouble } from '../model/trouble.ts';

export function alreadyExists(path: string): Trouble {
  return new Trouble(
    `${path} already exists`,
    'An earlier snapshot cannot be taken again. Choose another name, or add --force to replace it.',
  );
}

/** Also true for a link that leads nowhere. */
export function isTaken(path: string): boolean {
  try {
    return Boolean(lstatSync(path));
  } catch {
    return false;
  }
}

function endUnlessCaught(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return;
  process.off(signal, endUnlessCaught);
  process.kill(process.pid, signal);
}

/** A listener runs only once synchronous code is done, so with one a signal cannot leave a draft behind. */
function deferSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    // First in line, to count a `once` listener before it is gone.
    if (!process.listeners(signal).includes(endUnlessCaught)) process.prependListener(signal, endUnlessCaught);
  }
}

function synced(path: string, flags: 'wx' | 'r', write?: (descriptor: number) => void): void {
  const descriptor = openSync(path, flags);
  try {
    write?.(descriptor);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** A new name survives a reboot only once the directory that has it is synced. */
export function syncName(path: string): void {
  try {
    synced(dirname(path), 'r');
  } catch (error) {
    // Not every file system syncs a directory, and one may be writable without being readable.
    if (!['EINVAL', 'ENOTSUP', 'EACCES'].includes(errorCode(error) ?? '')) throw error;
  }
}

/** Unlike a rename, a link fails if the name is taken. Some file systems have no links. */
function publishNew(draft: string, path: string): void {
  try {
    linkSync(draft, path);
  } catch {
    if (isTaken(path)) throw alreadyExists(path);
    renameSync(draft, path);
  }
}

/** The file appears whole or not at all, and survives the reboot that may come next. */
export function saveFile(path: string, content: string | Uint8Array, replace: boolean): void {
  const draft = join(dirname(path), `.podres-${Math.random().toString(36).slice(2)}.tmp`);
  deferSignals();
  try {
    try {
      synced(draft, 'wx', (descriptor) => writeFileSync(descriptor, content));
      if (replace) renameSync(draft, path);
      else publishNew(draft, path);
    } finally {
      if (isTaken(draft)) rmSync(draft);
    }
    syncName(path);
  } catch (error) {
    if (error instanceof Trouble) throw error;
    throw new Trouble(`cannot write ${path}: ${causeOf(error)}`, 'Choose another place, or - for standard output.');
  }
}
