import { statSync } from 'node:fs';
import type { Context } from '../../cli/context.ts';
import { readFileBytes, readStream } from '../../formats/read-bytes.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Dump } from './dump.ts';
import { STDIN_PATH } from './name.ts';
import { joinLonePods } from './pick.ts';
import { readDumps } from './read-dumps.ts';

const withStdinRead = new WeakSet<Context>();

function readBytes(path: string, context: Context): Promise<Buffer> {
  if (path !== STDIN_PATH) {
    if (statSync(path, { throwIfNoEntry: false })?.isSocket())
      throw new Trouble('it is a socket', 'Dial it with --socket.');
    return readFileBytes(path);
  }
  if (withStdinRead.has(context))
    throw new Trouble('it can be read only once', 'Save one of the two inputs in a file.');
  withStdinRead.add(context);
  return readStream(context.stdin());
}

export async function dumpsIn(path: string, context: Context): Promise<Dump[]> {
  return joinLonePods(await readDumps(await readBytes(path, context)));
}
