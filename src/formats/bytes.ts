// Bytes as a whole within the size limit, or as a stream for input that need not fit in memory. Either may be gzip.
import { pipeline } from 'node:stream';
import { constants, createGunzip, gunzipSync } from 'node:zlib';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../model/limits.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { decoderFor, withoutColours } from './text.ts';

export function tooLarge(when = ''): Trouble {
  return new Trouble(
    `it is larger than the limit of ${MAX_BYTES_TEXT}${when}`,
    'If it is a log, keep the lines with the dump: zgrep PodResources FILE | podres list -\nAPI objects have no limit, as `kubectl get` prints them.',
  );
}

export async function* limited(stream: AsyncIterable<Buffer>, most: number, refusal: Trouble): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > most) throw refusal;
    yield chunk;
  }
}

export async function readStream(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of limited(stream, MAX_BYTES, tooLarge())) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** Deflate expands to at most this many times its size. */
const GREATEST_EXPANSION = 1032;

function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

export function damaged(what: 'gzip data' | 'archive', error: unknown): Trouble {
  if (error instanceof Trouble) return error;
  return new Trouble(`the ${what} is cut short or damaged: ${causeOf(error)}`, 'Copy or download the file again.');
}

export async function gunzipIfNeeded(bytes: Buffer): Promise<Buffer> {
  if (!isGzip(bytes)) return bytes;
  try {
    // A dry run that keeps nothing, so that a small file which expands to gigabytes costs no memory.
    const expanded = bytes.length * GREATEST_EXPANSION > MAX_BYTES && createGunzip({ chunkSize: 1 << 18 }).end(bytes);
    if (expanded) for await (const _ of limited(expanded, MAX_BYTES, tooLarge(' once decompressed')));
    return gunzipSync(bytes);
  } catch (error) {
    throw damaged('gzip data', error);
  }
}

/** The rest of a longer line is dropped, so that a file without line ends takes no more memory than any other. */
const LONGEST_LINE = 1024 * 1024;

export const CHUNK_BYTES = 64 * 1024;

export interface Peeked {
  /** At least as many bytes as were asked for, unless the stream has fewer. */
  head: Buffer;
  /** The whole stream, with its head. */
  chunks: AsyncIterable<Buffer>;
}

export async function peek(stream: AsyncIterable<Buffer>, length: number): Promise<Peeked> {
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
    // An error of either stream is thrown by the last one.
    yield* pipeline(chunks, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  } catch (error) {
    throw damaged('gzip data', error);
  }
}

/** The beginning of a file's content, from the beginning of its bytes. Empty if that is damaged gzip. */
export function expandedHead(head: Buffer): Buffer {
  if (!isGzip(head)) return head;
  try {
    return gunzipSync(head.subarray(0, 8192), { finishFlush: constants.Z_SYNC_FLUSH }).subarray(0, CHUNK_BYTES);
  } catch {
    return Buffer.alloc(0);
  }
}

/** Decompresses the stream if it is gzip. */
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

/** A volume label and the v7 format lack the magic word, so the checksum counts too. It takes its own bytes for spaces. */
export function isTarHeader(bytes: Buffer): boolean {
  const block = bytes.subarray(0, 512);
  if (block.toString('latin1', 256).startsWith('\0ustar')) return true;
  const written = /^ *([0-7]+)[\0 ]*$/.exec(block.toString('latin1', 148, 156))?.[1];
  if (block.length < 512 || written === undefined || !block.includes(0)) return false;
  return (
    Number.parseInt(written, 8) === block.reduce((sum, byte, at) => sum + (at >= 148 && at < 156 ? 0x20 : byte), 0)
  );
}
