// A path, or standard input, to what it holds.
import { statSync } from 'node:fs';
import { readStream } from '../../formats/read-bytes.ts';
import { STDIN_PATH } from '../../model/limits.ts';
import { Trouble } from '../../model/trouble.ts';
import { chunksOfFile, readFileBytes } from '../../store/read-file.ts';
import type { Environment } from '../request.ts';
import type { Dump } from './dump.ts';
import { joinLonePods } from './pick.ts';
import { readDumps } from './read-dumps.ts';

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

export function isRegularFile(path: string): boolean {
  return path !== STDIN_PATH && statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}

export async function dumpsIn(path: string, environment: Environment): Promise<Dump[]> {
  const bytes = isRegularFile(path) ? readFileBytes(path) : await readStream(chunksAt(path, environment));
  return joinLonePods(await readDumps(bytes));
}
