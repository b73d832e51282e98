// A bundle that is a tar or tar.gz file. One pass notes its names, and a later one reads the files that are wanted.
// Nothing is written to disk.
import { pipeline } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { extract, type Header } from 'tar-stream';
import { CHUNK_BYTES, damaged, expandedHead, peek, peekExpanded, readStream } from '../../formats/bytes.ts';
import { toCleanText } from '../../formats/text.ts';
import { indexBy } from '../../model/collections.ts';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../../model/limits.ts';
import { Trouble } from '../../model/trouble.ts';
import { chunksOfFile } from '../../store/files.ts';
import { FAILURES_FILE } from '../../store/node-directory.ts';
import type { Dump } from '../file/dump.ts';
import { dumpsOfBytes } from '../file/read.ts';
import { type BundleFile, dumpsOfEvidence, type Folder, type Opening, openingOf, type Storage } from './folder.ts';
import { isOneNode } from './layouts.ts';

const MOST_ENTRIES = 1_000_000;
const UNPACK_IT = 'Unpack it, and give podres the directory.';

const TAR_BLOCK = 512;
/** Small files are kept from the first pass, for the collectors. Those that they usually read have more room. */
const USUAL_TEXT = /(?:^|\/)(?:sys|proc|etc|systemd|kubelet)\/|(?:hostname|skipped_nodes\.txt|kubelet[^/]*)$/;
const MOST_TEXT_BYTES = { usual: 64 * 2 ** 20, other: 16 * 2 ** 20 };

/** A file is its index in the archive, and a link its target. Null is anything else, such as a device. */
type Item = Items | number | string | null;
type Items = Map<string, Item>;

interface Index {
  root: Items;
  heads: Map<Item | undefined, { opening: Opening; text: Buffer | null }>;
  /** It has an entry for `.`, so it was made from inside its folder. */
  hasTop: boolean;
}

/** tar-stream's types lack this option. */
const ANY_FORMAT: object = { allowUnknownFormat: true };

interface TarEntry {
  header: Header;
  /** Its place in the archive. */
  index: number;
  /** It can be read until the next entry is asked for, and need not be read to its end. */
  content: AsyncIterable<Buffer>;
}

async function* entriesOf(path: string): AsyncGenerator<TarEntry> {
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
      const chunks = (entry as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
      // Without `return`: closing an entry would close the archive.
      const next = (): Promise<IteratorResult<Buffer>> =>
        chunks.next().catch((error) => Promise.reject(damaged('archive', error)));
      const content = { [Symbol.asyncIterator]: (): AsyncIterator<Buffer> => ({ next }) };
      const isLabel = index === 0 && !header.type && !header.size;
      if (!isLabel) yield { header, index: index++, content };
      while (!(await chunks.next()).done);
      end = header.byteOffset + (header.size ?? 0);
    }
  } catch (error) {
    throw damaged('archive', error);
  } finally {
    await file.return(undefined);
  }
  // A cut between two entries shows only in that the closing blocks are missing.
  if (size < end + TAR_BLOCK) throw damaged('archive', 'its end is missing');
}

function partsOf(name: string): string[] {
  return name.split('/').filter((part) => part !== '' && part !== '.');
}

function itemAt(root: Items, path: string): Item | undefined {
  return partsOf(path).reduce<Item | undefined>((at, part) => (at instanceof Map ? at.get(part) : undefined), root);
}

function itemOf({ header: { type, linkname }, index }: TarEntry, root: Items): Item {
  if (type === 'file' || type === 'contiguous-file') return index;
  if (type === 'symlink') return linkname ?? null;
  const twin = type === 'link' ? itemAt(root, linkname ?? '') : null;
  return typeof twin === 'number' ? twin : null;
}

function madeFolder(parent: Items, name: string): Items {
  if (!(parent.get(name) instanceof Map)) parent.set(name, new Map());
  return parent.get(name) as Items;
}

async function indexOf(path: string): Promise<Index> {
  const index: Index = { root: new Map(), heads: new Map(), hasTop: false };
  let textBytes = 0;
  for await (const entry of entriesOf(path)) {
    const { name, type, size = 0 } = entry.header;
    if (entry.index === MOST_ENTRIES) throw new Trouble('it has more than the limit of 1,000,000 entries', UNPACK_IT);
    const parts = partsOf(name);
    if (parts.includes('..')) throw new Trouble(`${name} leads out of the archive`, 'Pack it from the folder above.');
    index.hasTop ||= parts.length === 0;
    const last = type === 'directory' || name.endsWith('/') ? undefined : parts.pop();
    const folder = parts.reduce(madeFolder, index.root);
    if (last === undefined) continue;
    folder.set(last, itemOf(entry, index.root));
    const { head, chunks } = await peek(entry.content, CHUNK_BYTES);
    const opening = openingOf(expandedHead(head.subarray(0, CHUNK_BYTES)));
    const hasRoom = textBytes < MOST_TEXT_BYTES[USUAL_TEXT.test(name) ? 'usual' : 'other'];
    const isText = hasRoom && size <= CHUNK_BYTES && opening !== 'reply' && opening !== 'objects';
    const text = last === FAILURES_FILE ? await readStream(chunks) : isText ? head : null;
    textBytes += text?.length ?? 0;
    if (opening || text) index.heads.set(entry.index, { opening, text });
  }
  return index;
}

function storageOf(archive: string, { root, heads }: Index): Storage {
  const held = new Map<Item | undefined, () => Promise<Dump[]>>();
  let heldBytes = 0;

  /** An answer waits compressed until its node is read. Evidence, which may be a log of any size, is read now. */
  async function hold(file: BundleFile, content: AsyncIterable<Buffer>): Promise<() => Promise<Dump[]>> {
    if (file.role !== 'answer') {
      const dumps = await dumpsOfEvidence(file, content);
      return () => Promise.resolve(dumps);
    }
    // A copy, because zlib's result keeps a larger buffer alive.
    const packed = Buffer.from(gzipSync(await readStream((await peekExpanded(content, 0)).chunks), { level: 1 }));
    heldBytes += packed.length;
    return () => dumpsOfBytes(packed);
  }

  async function fetch(files: BundleFile[]): Promise<void> {
    const wanted = indexBy(files, ({ path }) => (path === null ? null : itemAt(root, path)));
    for (const item of wanted.keys()) if (item === null || held.has(item)) wanted.delete(item);
    if (wanted.size === 0) return;
    for await (const { index, content } of entriesOf(archive)) {
      const file = wanted.get(index);
      if (!file) continue;
      held.set(index, await hold(file, content).catch((error) => (): Promise<Dump[]> => Promise.reject(error)));
      if (heldBytes > MAX_BYTES) throw new Trouble(`its nodes take more than ${MAX_BYTES_TEXT} compressed`, UNPACK_IT);
      if (wanted.delete(index) && wanted.size === 0) return;
    }
    throw new Trouble('it changed while it was read', 'Wait until it is written.');
  }

  return {
    entryAt(path: string): ReturnType<Storage['entryAt']> {
      const item = itemAt(root, path);
      if (item === undefined || item === null) return item === null ? 'other' : null;
      return typeof item === 'string' ? { link: item } : item instanceof Map ? 'folder' : 'file';
    },
    names: (path: string) => [...(itemAt(root, path) as Items).keys()],
    opening: (path: string) => heads.get(itemAt(root, path))?.opening ?? null,
    text: (path: string) => toCleanText(heads.get(itemAt(root, path))?.text ?? Buffer.alloc(0)),
    fetch,
    dumps: async ({ path }: BundleFile) => (await held.get(itemAt(root, path ?? ''))?.()) ?? [],
  };
}

/** The folder that was packed, where the archive has its name. */
export async function openArchive(path: string): Promise<Folder> {
  const index = await indexOf(path);
  const top = { storage: storageOf(path, index), path: '/' };
  const [first, ...others] = [...index.root].filter(([name]) => !name.startsWith('._'));
  const isOneFolder = first?.[1] instanceof Map && others.length === 0 && !index.hasTop;
  return isOneFolder && !isOneNode(top) ? { ...top, path: `/${first[0]}` } : top;
}
