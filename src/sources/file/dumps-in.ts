import { statSync } from 'node:fs';
import { readFileBytes, readStream } from '../../formats/read-bytes.ts';
import { STDIN_PATH } from '../../model/limits.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Surroundings } from '../request.ts';
import type { Dump } from './dump.ts';
import { joinLonePods } from './pick.ts';
import { readDumps } from './read-dumps.ts';

const withStdinRead = new WeakSet<Surroundings>();

function readBytes(path: string, surroundings: Surroundings): Promise<Buffer> {
  if (path !== STDIN_PATH) {
    if (statSync(path, { throwIfNoEntry: false })?.isSocket())
      throw new Trouble('it is a socket', 'Dial it with --socket.');
    return readFileBytes(path);
  }
  if (withStdinRead.has(surroundings))
    throw new Trouble('it can be read only once', 'Save one of the two inputs in a file.');
  withStdinRead.add(surroundings);
  return readStream(surroundings.stdin());
}

export async function dumpsIn(path: string, surroundings: Surroundings): Promise<Dump[]> {
  return joinLonePods(await readDumps(await readBytes(path, surroundings)));
}
