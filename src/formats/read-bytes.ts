// Streams and gzip to bytes, within the size limit.
import { createGunzip, gunzipSync } from 'node:zlib';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../model/limits.ts';
import { causeOf, Trouble } from '../model/trouble.ts';

export function tooLarge(when = ''): Trouble {
  return new Trouble(
    `it is larger than the limit of ${MAX_BYTES_TEXT}${when}`,
    'If it is a log, keep the lines with the dump: zgrep PodResources FILE | podres list -\nAPI objects have no limit, as `kubectl get` prints them.',
  );
}

export async function readStream(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Deflate expands to at most this many times its size. */
const GREATEST_EXPANSION = 1032;

/** A dry run that keeps nothing, so that a small file which expands to gigabytes costs no memory. */
async function checkExpandedSize(bytes: Buffer): Promise<void> {
  let size = 0;
  for await (const chunk of createGunzip({ chunkSize: 1 << 18 }).end(bytes)) {
    size += (chunk as Buffer).length;
    if (size > MAX_BYTES) throw tooLarge(' once decompressed');
  }
}

export function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

export function damagedGzip(error: unknown): Trouble {
  if (error instanceof Trouble) return error;
  return new Trouble(`the gzip data is cut short or damaged: ${causeOf(error)}`, 'Copy or download the file again.');
}

export async function gunzipIfNeeded(bytes: Buffer): Promise<Buffer> {
  if (!isGzip(bytes)) return bytes;
  try {
    if (bytes.length * GREATEST_EXPANSION > MAX_BYTES) await checkExpandedSize(bytes);
    return gunzipSync(bytes);
  } catch (error) {
    throw damagedGzip(error);
  }
}
