import { statSync } from 'node:fs';
import type { Dump } from '../../formats/dump.ts';
import { joinLonePods } from '../../formats/pick.ts';
import { readFileBytes, readStream } from '../../formats/read-bytes.ts';
import { readDumps } from '../../formats/read-dumps.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Context } from '../context.ts';
import { STDIN_PATH } from './file-name.ts';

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
