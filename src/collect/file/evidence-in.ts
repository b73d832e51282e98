import { readStream } from '../../formats/read-bytes.ts';
import { peekExpanded } from '../../formats/streams.ts';
import { HEAD_BYTES, readAsLines } from './as-lines.ts';
import type { Dump } from './dump.ts';
import { dumpsOfBytes } from './dumps-in.ts';
import { foreignBytes } from './foreign.ts';
import { isLargeFileOfObjects, streamedObjects } from './streamed-objects.ts';

/** Everything that a stream holds, also if it is gzip. Never empty. A log is never in memory as a whole. */
export async function evidenceIn(stream: AsyncIterable<Buffer>): Promise<Dump[]> {
  const peeked = await peekExpanded(stream, HEAD_BYTES);
  // An archive can have a log in it.
  const foreign = foreignBytes(peeked.head);
  if (foreign) throw foreign;
  if (isLargeFileOfObjects(peeked)) return streamedObjects(peeked);
  return (await readAsLines(peeked)) ?? dumpsOfBytes(await readStream(peeked.chunks));
}
