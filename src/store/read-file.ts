// Files to bytes, within the size limit.
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { CUT_IT_DOWN, TOO_LARGE } from '../formats/read-bytes.ts';
import { MAX_BYTES } from '../model/limits.ts';
import { causeOf, errorCode, Trouble } from '../model/trouble.ts';

/** With Node's 64 KiB, a large file of API objects takes a quarter longer. */
const CHUNK_BYTES = 256 * 1024;

export function unreadableFile(error: unknown): Trouble {
  if (error instanceof Trouble) return error;
  const advice =
    errorCode(error) === 'EACCES' ? 'Run podres as a user who may read it, with sudo if need be.' : 'Check the path.';
  return new Trouble(`it cannot be read: ${causeOf(error)}`, advice);
}

/** A regular file that the user named. */
export function readFileBytes(path: string): Buffer {
  try {
    if (statSync(path).size > MAX_BYTES) throw new Trouble(TOO_LARGE, CUT_IT_DOWN);
    return readFileSync(path);
  } catch (error) {
    throw unreadableFile(error);
  }
}

/** For a file that podres finds by itself: a pipe or a device in its place must not block. */
export function readRegularFile(path: string): Buffer {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Trouble('it is not a regular file');
  if (stats.size > MAX_BYTES) throw new Trouble(TOO_LARGE);
  return readFileSync(path);
}

export async function* chunksOfFile(path: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path, { highWaterMark: CHUNK_BYTES });
  } catch (error) {
    throw unreadableFile(error);
  }
}
