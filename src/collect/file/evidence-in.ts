import { readStream } from '../../formats/read-bytes.ts';
import { peekExpanded } from '../../formats/streams.ts';
import { HEAD_BYTES, readAsLines } from './as-lines.ts';
import type { Dump } from './dump.ts';
import { foreignBytes } from './foreign.ts';
import { joinLonePods } from './pick.ts';
import { readDumps } from './read-dumps.ts';

/** Everything that a stream holds, also if it is gzip. Never empty. A log is never in memory as a whole. */
export async function evidenceIn(stream: AsyncIterable<Buffer>): Promise<Dump[]> {
  const peeked = await peekExpanded(stream, HEAD_BYTES);
  // An archive can have a log in it.
  const foreign = foreignBytes(peeked.head);
  if (foreign) throw foreign;
  return (await readAsLines(peeked)) ?? joinLonePods(await readDumps(await readStream(peeked.chunks)));
}
