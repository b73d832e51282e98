import { joinLonePods, pickDump } from '../../src/sources/file/pick.ts';
import { readDumps } from '../../src/sources/file/read-dumps.ts';
import { snapshotOf } from '../../src/sources/file/to-snapshot.ts';

/** A file's content as a SOURCE, without a process: for tests that read thousands. */
export async function read(content: string | Buffer | object) {
  const bytes = Buffer.isBuffer(content)
    ? content
    : Buffer.from(typeof content === 'string' ? content : JSON.stringify(content));
  return snapshotOf(pickDump(joinLonePods(await readDumps(bytes)), null), null);
}
