// The entries of a tar or tar.gz file, in one pass. Nothing is written to disk.
import { closeSync, openSync, readSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { constants, gunzipSync } from 'node:zlib';
import { extract, type Header } from 'tar-stream';
import { isGzip } from '../../formats/read-bytes.ts';
import { peekExpanded } from '../../formats/streams.ts';
import { isTarHeader, TAR_BLOCK } from '../../formats/tar-header.ts';
import { causeOf, Trouble } from '../../model/trouble.ts';
import { chunksOfFile, orElse } from '../../store/files.ts';

/** tar-stream's types lack this option. */
const ANY_FORMAT: object = { allowUnknownFormat: true };

export interface TarEntry {
  header: Header;
  /** Its place in the archive. */
  index: number;
  /** It can be read until the next entry is asked for, and need not be read to its end. */
  content: AsyncIterable<Buffer>;
}

function headOf(path: string): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const head = Buffer.alloc(4 * TAR_BLOCK);
    return head.subarray(0, readSync(descriptor, head));
  } finally {
    closeSync(descriptor);
  }
}

/** Of a regular file. What is wrong with one that cannot be read is told by the reader of plain files. */
export function isTar(path: string): boolean {
  return orElse(false, () => {
    const head = headOf(path);
    return isTarHeader(isGzip(head) ? gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH }) : head);
  });
}

function damaged(cause: string): Trouble {
  return new Trouble(`the archive is cut short or damaged: ${cause}`, 'Copy or download the file again.');
}

async function* chunksOf(entry: AsyncIterable<unknown>): AsyncGenerator<Buffer> {
  yield* entry as AsyncIterable<Buffer>;
}

export async function* entriesOf(path: string): AsyncGenerator<TarEntry> {
  const file = chunksOfFile(path);
  let size = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of (await peekExpanded(file, 0)).chunks) {
      size += chunk.length;
      yield chunk;
    }
  }
  let index = 0;
  let end = 0;
  try {
    // An error of the file also ends the reading of the entries.
    for await (const entry of pipeline(counted(), extract(ANY_FORMAT), () => {})) {
      const header = entry.header as Header & { byteOffset: number };
      const chunks = chunksOf(entry);
      // Without `return`: closing an entry would close the archive.
      const content = { [Symbol.asyncIterator]: (): AsyncIterator<Buffer> => ({ next: () => chunks.next() }) };
      const isLabel = index === 0 && !header.type && !header.size;
      if (!isLabel) yield { header, index: index++, content };
      while (!(await chunks.next()).done);
      end = header.byteOffset + (header.size ?? 0);
    }
  } catch (error) {
    throw error instanceof Trouble ? error : damaged(causeOf(error));
  } finally {
    await file.return(undefined);
  }
  // A cut between two entries shows only in that the closing blocks are missing.
  if (size < end + TAR_BLOCK) throw damaged('its end is missing');
}
