// One file of a bundle, and how its bytes are read.

import { EVIDENCE } from '../../evidence/table.ts';
import { peekExpanded } from '../../formats/streams.ts';
import { toCleanText } from '../../formats/text.ts';
import { Trouble } from '../../model/trouble.ts';
import { HEAD_BYTES } from '../file/as-lines.ts';
import type { Dump } from '../file/dump.ts';
import { areApiObjects } from '../file/dump.ts';
import { evidenceIn } from '../file/evidence-in.ts';
import { asNamed } from '../file/named.ts';
import { isLargeFileOfObjects } from '../file/streamed-objects.ts';
import { type Folder, locate } from './folder.ts';

const MOST_UNKNOWN_MIB = 16;

export interface BundleFile {
  /** As messages give it: the same in a directory and in its archive. */
  name: string;
  /** Null unless the name leads to a regular file in the bundle. */
  path: string | null;
  /** An `answer` may be the node itself, which fails if that cannot be read. An `unknown` file may be anything. */
  role: 'answer' | 'evidence' | 'unknown';
}

export function fileIn(folder: Folder, name: string, role: BundleFile['role']): BundleFile {
  const found = locate(folder, name);
  return { name, path: found?.kind === 'file' ? found.path : null, role };
}

/** Only a log and API objects are streamed, so no other large file is read on the chance that it is about a node. */
async function* unlessLarge(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const peeked = await peekExpanded(stream, HEAD_BYTES);
  const { head, chunks } = peeked;
  const isLog = head.length >= HEAD_BYTES && EVIDENCE.log.lines?.recognise(toCleanText(head));
  const isStreamed = isLog || isLargeFileOfObjects(peeked);
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (!isStreamed && size > MOST_UNKNOWN_MIB * 2 ** 20)
      throw new Trouble(`it is larger than ${MOST_UNKNOWN_MIB} MiB`);
    yield chunk;
  }
}

export function streamedDumps({ role }: BundleFile, stream: AsyncIterable<Buffer>): Promise<Dump[]> {
  return evidenceIn(role === 'unknown' ? unlessLarge(stream) : stream);
}

/** API objects are looked at to plan a folder, and then used. They can take long to read. */
const objectsRead = new WeakMap<BundleFile, Dump[]>();

/** What the file holds, or why that cannot be read. */
export async function contentOf({ storage }: Folder, file: BundleFile): Promise<Dump[] | Trouble> {
  if (file.path === null) {
    const advice = 'podres follows no link out of a bundle. Copy the file in, or name it by itself.';
    return new Trouble('there is no such regular file in the bundle', advice);
  }
  try {
    const dumps = objectsRead.get(file) ?? asNamed(file.name, await storage.dumps(file));
    if (areApiObjects(dumps)) objectsRead.set(file, dumps);
    // In an answer, a broken dump counts only if it is the one picked.
    return (file.role !== 'answer' && dumps.find((dump) => dump.kind === 'broken')?.trouble) || dumps;
  } catch (error) {
    if (error instanceof Trouble) return error;
    throw error;
  }
}

/** Whether it is the kubelet's answer or a snapshot, and not evidence beside one. */
export function hasAnswer(dumps: Dump[]): boolean {
  return dumps.some(({ kind }) => kind !== 'evidence');
}
