// A path, or standard input, to what it holds.
import { statSync } from 'node:fs';
import { readStream } from '../../formats/read-bytes.ts';
import { peekExpanded } from '../../formats/streams.ts';
import { STDIN_PATH } from '../../model/limits.ts';
import { Trouble } from '../../model/trouble.ts';
import { chunksOfFile, isRegularFile, readFileBytes } from '../../store/files.ts';
import type { Environment } from '../request.ts';
import { HEAD_BYTES } from './as-lines.ts';
import type { Dump } from './dump.ts';
import { joinLonePods } from './pick.ts';
import { readDumps } from './read-dumps.ts';
import { isLargeFileOfObjects, streamedObjects } from './streamed-objects.ts';

const withStdinRead = new WeakSet<Environment>();

/** Nothing of a file is opened until the first chunk is asked for. */
export function chunksAt(path: string, environment: Environment): AsyncIterable<Buffer> {
  if (path !== STDIN_PATH) {
    if (statSync(path, { throwIfNoEntry: false })?.isSocket())
      throw new Trouble('it is a socket', 'Dial it with --socket.');
    return chunksOfFile(path);
  }
  if (withStdinRead.has(environment))
    throw new Trouble('it can be read only once', 'Save one of the two inputs in a file.');
  withStdinRead.add(environment);
  return environment.stdin();
}

/** Null unless it is a large file of API objects. */
async function objectsInFile(path: string): Promise<Dump[] | null> {
  if (statSync(path).size < HEAD_BYTES) return null;
  const chunks = chunksOfFile(path);
  try {
    const peeked = await peekExpanded(chunks, HEAD_BYTES);
    return isLargeFileOfObjects(peeked) ? await streamedObjects(peeked) : null;
  } finally {
    await chunks.return(undefined);
  }
}

export async function dumpsOfBytes(bytes: Buffer): Promise<Dump[]> {
  return joinLonePods(await readDumps(bytes));
}

export async function dumpsOfFile(path: string): Promise<Dump[]> {
  return (await objectsInFile(path)) ?? dumpsOfBytes(readFileBytes(path));
}

export async function dumpsIn(path: string, environment: Environment): Promise<Dump[]> {
  if (isRegularFile(path)) return dumpsOfFile(path);
  const peeked = await peekExpanded(chunksAt(path, environment), HEAD_BYTES);
  return isLargeFileOfObjects(peeked) ? streamedObjects(peeked) : dumpsOfBytes(await readStream(peeked.chunks));
}
