import { snapshotOf } from '../../src/formats/dump-to-snapshot.ts';
import { joinLonePods, pickDump } from '../../src/formats/pick.ts';
import { readDumps } from '../../src/formats/read-dumps.ts';

/** A file's content as a SOURCE, without a process: for tests that read thousands. */
export async function read(content: string | Buffer | object) {
  const bytes = Buffer.isBuffer(content)
    ? content
    : Buffer.from(typeof content === 'string' ? content : JSON.stringify(content));
  return snapshotOf(pickDump(joinLonePods(await readDumps(bytes)), null), null);
}
