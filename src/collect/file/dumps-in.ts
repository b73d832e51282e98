// A path, or standard input, to what it holds.
import { statSync } from 'node:fs';
import { readFileBytes, readStream } from '../../formats/read-bytes.ts';
import { chunksOfFile } from '../../formats/streams.ts';
import { STDIN_PATH } from '../../model/limits.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Surroundings } from '../request.ts';
import type { Dump } from './dump.ts';
import { joinLonePods } from './pick.ts';
import { readDumps } from './read-dumps.ts';

const withStdinRead = new WeakSet<Surroundings>();

/** Nothing of a file is opened until the first chunk is asked for. */
export function chunksAt(path: string, surroundings: Surroundings): AsyncIterable<Buffer> {
  if (path !== STDIN_PATH) {
    if (statSync(path, { throwIfNoEntry: false })?.isSocket())
      throw new Trouble('it is a socket', 'Dial it with --socket.');
    return chunksOfFile(path);
  }
  if (withStdinRead.has(surroundings))
    throw new Trouble('it can be read only once', 'Save one of the two inputs in a file.');
  withStdinRead.add(surroundings);
  return surroundings.stdin();
}

export function isRegularFile(path: string): boolean {
  return path !== STDIN_PATH && statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}

export async function dumpsIn(path: string, surroundings: Surroundings): Promise<Dump[]> {
  const bytes = isRegularFile(path) ? readFileBytes(path) : await readStream(chunksAt(path, surroundings));
  return joinLonePods(await readDumps(bytes));
}
