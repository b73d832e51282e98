// Streams of bytes, for input that need not fit in memory.
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { damagedGzip, isGzip } from './read-bytes.ts';
import { decoderFor, withoutColours } from './text.ts';

/** The rest of a longer line is dropped, so that a file without line ends takes no more memory than any other. */
const LONGEST_LINE = 1024 * 1024;

const CHUNK_BYTES = 64 * 1024;

export interface Peeked {
  /** At least as many bytes as were asked for, unless the stream has fewer. */
  head: Buffer;
  /** The whole stream, with its head. */
  chunks: AsyncIterable<Buffer>;
}

async function peek(stream: AsyncIterable<Buffer>, length: number): Promise<Peeked> {
  const iterator = stream[Symbol.asyncIterator]();
  const first: Buffer[] = [];
  for (let size = 0; size < length; ) {
    const { done, value } = await iterator.next();
    if (done) break;
    first.push(value);
    size += value.length;
  }
  async function* chunks(): AsyncGenerator<Buffer> {
    yield* first;
    yield* { [Symbol.asyncIterator]: (): AsyncIterator<Buffer> => iterator };
  }
  return { head: Buffer.concat(first), chunks: chunks() };
}

async function* gunzipped(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    // An error of either stream also ends the reading of the last.
    yield* pipeline(chunks, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  } catch (error) {
    throw damagedGzip(error);
  }
}

/** A look at the beginning of a stream, which is decompressed if it is gzip. */
export async function peekExpanded(stream: AsyncIterable<Buffer>, length: number): Promise<Peeked> {
  const { head, chunks } = await peek(stream, 2);
  return peek(isGzip(head) ? gunzipped(chunks) : chunks, length);
}

export function peekBytes(bytes: Buffer): Peeked {
  async function* chunks(): AsyncGenerator<Buffer> {
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
  }
  return { head: bytes, chunks: chunks() };
}

export async function* linesOf({ head, chunks }: Peeked): AsyncGenerator<string> {
  const decoder = decoderFor(head);
  let unfinished = '';
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split(/\r+\n?|\n/);
    lines[0] = unfinished.length < LONGEST_LINE ? unfinished + lines[0] : unfinished;
    unfinished = lines.pop() ?? '';
    for (const line of lines) if (line !== '') yield withoutColours(line);
  }
  if (unfinished !== '') yield withoutColours(unfinished);
}
