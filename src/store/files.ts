// Reading files within the size limit, and saving them so that nothing is lost.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { CHUNK_BYTES, expandedHead, tooLarge } from '../formats/bytes.ts';
import { MAX_BYTES, STDIN_PATH } from '../model/limits.ts';
import { causeOf, errorCode, Trouble } from '../model/trouble.ts';

/** With Node's 64 KiB, a large file of API objects takes a quarter longer. */
const READ_BYTES = 256 * 1024;

/** The name of a file that `saveFile` has not finished. Only SIGKILL or a crash leaves one behind. */
export const DRAFT = /^\.podres-[0-9a-z]+\.tmp$/;

/** The fallback stands for anything that is missing or unreadable. */
export function orElse<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}

export function isDirectory(path: string): boolean {
  return orElse(false, () => fs.statSync(path).isDirectory());
}

export function isRegularFile(path: string): boolean {
  return path !== STDIN_PATH && orElse(false, () => fs.statSync(path).isFile());
}

/** Also true for a link that leads nowhere. */
export function isTaken(path: string): boolean {
  return orElse(false, () => Boolean(fs.lstatSync(path)));
}

function unreadableFile(error: unknown): Trouble {
  const advice =
    errorCode(error) === 'EACCES' ? 'Run podres as a user who may read it, or with sudo.' : 'Check the path.';
  return error instanceof Trouble ? error : new Trouble(`it cannot be read: ${causeOf(error)}`, advice);
}

function readOrAdvise<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw unreadableFile(error);
  }
}

/** A pipe or a device in the file's place is refused, because reading it could block. */
export function readRegularFile(path: string): Buffer {
  const stats = fs.statSync(path);
  if (!stats.isFile()) throw new Trouble('it is not a regular file');
  if (stats.size > MAX_BYTES) throw tooLarge();
  return fs.readFileSync(path);
}

/** The same, with advice for the user if it fails. */
export function readFileBytes(path: string): Buffer {
  return readOrAdvise(() => readRegularFile(path));
}

export function namesInDirectory(path: string): string[] {
  return readOrAdvise(() => fs.readdirSync(path));
}

export async function* chunksOfFile(path: string): AsyncGenerator<Buffer> {
  try {
    yield* fs.createReadStream(path, { highWaterMark: READ_BYTES });
  } catch (error) {
    throw unreadableFile(error);
  }
}

/** The beginning of a regular file, decompressed. Empty if it cannot be read. */
export function headOfFile(path: string, length = CHUNK_BYTES): Buffer {
  const head = Buffer.allocUnsafe(length);
  const size = orElse(0, () => withOpenFile(path, 'r', (file) => fs.readSync(file, head)));
  return expandedHead(head.subarray(0, size));
}

export function alreadyExists(path: string): Trouble {
  const advice = 'An earlier snapshot cannot be taken again. Choose another name, or add --force to replace it.';
  return new Trouble(`${path} already exists`, advice);
}

/** Node handles signals while it polls for I/O, and it always polls between two immediates. */
export function handlePendingSignals(): Promise<void> {
  return new Promise((done) => setImmediate(() => setImmediate(done)));
}

function endUnlessCaught(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return;
  process.off(signal, endUnlessCaught);
  process.kill(process.pid, signal);
}

/** A listener runs only after the synchronous code has ended, so a signal cannot leave a draft behind. */
function deferSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    // It comes first, to count a `once` listener before that is removed.
    if (!process.listeners(signal).includes(endUnlessCaught)) process.prependListener(signal, endUnlessCaught);
  }
  // A listener does not keep the process alive, so a signal during the last write would be lost.
  void handlePendingSignals();
}

function withOpenFile<T>(path: string, flags: string, use: (descriptor: number) => T, mode?: number): T {
  const descriptor = fs.openSync(path, flags, mode);
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A new name survives a reboot only once its directory is synced. */
export function syncName(path: string): void {
  try {
    withOpenFile(dirname(path), 'r', fs.fsyncSync);
  } catch (error) {
    // Not every file system syncs a directory, and a directory may be writable without being readable.
    if (!['EINVAL', 'ENOTSUP', 'EACCES'].includes(errorCode(error) ?? '')) throw error;
  }
}

/** The draft gets the owner and mode of the file that it replaces, where the user and the file system allow that. */
function writeDraft(path: string, content: string | Uint8Array, earlier: fs.Stats | undefined): void {
  const write = (descriptor: number): void => {
    if (earlier) {
      orElse(undefined, () => fs.fchownSync(descriptor, earlier.uid, earlier.gid));
      orElse(undefined, () => fs.fchmodSync(descriptor, earlier.mode & 0o777));
    }
    fs.writeFileSync(descriptor, content);
    fs.fsyncSync(descriptor);
  };
  withOpenFile(path, 'wx', write, earlier && 0o600);
}

/** Unlike a rename, a link fails if the name is taken. Some file systems have no links. */
function publishNew(draft: string, path: string): void {
  try {
    fs.linkSync(draft, path);
  } catch {
    if (isTaken(path)) throw alreadyExists(path);
    fs.renameSync(draft, path);
  }
}

/** The file appears whole or not at all, and survives a reboot. */
export function saveFile(path: string, content: string | Uint8Array, replace: boolean): void {
  const draft = join(dirname(path), `.podres-${Math.random().toString(36).slice(2)}.tmp`);
  deferSignals();
  try {
    writeDraft(draft, content, replace && isRegularFile(path) ? fs.statSync(path) : undefined);
    (replace ? fs.renameSync : publishNew)(draft, path);
    orElse(undefined, () => fs.rmSync(draft));
    syncName(path);
  } catch (error) {
    orElse(undefined, () => fs.rmSync(draft));
    if (error instanceof Trouble) throw error;
    throw new Trouble(`cannot write ${path}: ${causeOf(error)}`, 'Choose another place, or - for standard output.');
  }
}
