// A bundle that is a tar or tar.gz file. One pass notes its names, and a later one reads the files that are wanted.
// Nothing is written to disk.

import { posix } from 'node:path';
import { pipeline } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { extract, type Header } from 'tar-stream';
import { CHUNK_BYTES, expandedHead, peek, peekExpanded, readStream, TAR_BLOCK } from '../../formats/bytes.ts';
import { toCleanText } from '../../formats/text.ts';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../../model/limits.ts';
import { causeOf, Trouble } from '../../model/trouble.ts';
import { chunksOfFile } from '../../store/files.ts';
import type { Dump } from '../file/dump.ts';
import { dumpsOfBytes, HEAD_BYTES, hasManyObjects } from '../file/read.ts';
import { type BundleFile, dumpsOfEvidence, type Folder, type Opening, openingOf, type Storage } from './folder.ts';
import { isOneNode } from './layouts.ts';

const MOST_ENTRIES = 1_000_000;
const UNPACK_IT = 'Unpack it, and give podres the directory.';

/** The small files that a collector is likely to ask for are kept from the first pass, which saves further ones. */
const LIKELY_TEXT = /\/(?:sys|proc|etc|systemd)\/|\/(?:hostname|\.failures|config\.yaml|kubeadm-flags\.env)$/;
const LARGEST_LIKELY_TEXT = 8192;
const MOST_LIKELY_TEXTS = 16 * 1024 * 1024;

/** A file is its index in the archive, and a link its target. Null is anything else, such as a device. */
type Item = Items | number | string | null;
type Items = Map<string, Item>;

interface Index {
  root: Items;
  texts: Map<number, string | null>;
  openings: Map<Item | undefined, Opening>;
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

function damaged(cause: unknown): Trouble {
  if (cause instanceof Trouble) return cause;
  return new Trouble(`the archive is cut short or damaged: ${causeOf(cause)}`, 'Copy or download the file again.');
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
        chunks.next().catch((error) => Promise.reject(damaged(error)));
      const content = { [Symbol.asyncIterator]: (): AsyncIterator<Buffer> => ({ next }) };
      const isLabel = index === 0 && !header.type && !header.size;
      if (!isLabel) yield { header, index: index++, content };
      while (!(await chunks.next()).done);
      end = header.byteOffset + (header.size ?? 0);
    }
  } catch (error) {
    throw damaged(error);
  } finally {
    await file.return(undefined);
  }
  // A cut between two entries shows only in that the closing blocks are missing.
  if (size < end + TAR_BLOCK) throw damaged('its end is missing');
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
  const known = parent.get(name);
  const folder = known instanceof Map ? known : new Map<string, Item>();
  parent.set(name, folder);
  return folder;
}

async function indexOf(path: string): Promise<Index> {
  const index: Index = { root: new Map(), texts: new Map(), openings: new Map(), hasTop: false };
  let textBytes = 0;
  for await (const entry of entriesOf(path)) {
    const { name, type, size = 0 } = entry.header;
    if (entry.index === MOST_ENTRIES) throw new Trouble('it has more than the limit of 1,000,000 entries', UNPACK_IT);
    const parts = partsOf(name);
    if (parts.includes('..'))
      throw new Trouble(`the name ${name} leads out of the archive`, 'Pack it again, from the folder above.');
    index.hasTop ||= parts.length === 0;
    const last = type === 'directory' || name.endsWith('/') ? undefined : parts.pop();
    const folder = parts.reduce(madeFolder, index.root);
    if (last === undefined) continue;
    folder.set(last, itemOf(entry, index.root));
    const { head } = await peek(entry.content, CHUNK_BYTES);
    const opening = openingOf(expandedHead(head.subarray(0, CHUNK_BYTES)));
    if (opening) index.openings.set(entry.index, opening);
    if (size > LARGEST_LIKELY_TEXT || textBytes > MOST_LIKELY_TEXTS || !LIKELY_TEXT.test(`/${name}`)) continue;
    textBytes += size;
    index.texts.set(entry.index, toCleanText(head));
  }
  return index;
}

function storageOf(archive: string, { root, texts, openings }: Index): Storage {
  const held = new Map<Item | undefined, () => Promise<Dump[]>>();
  const missed = new Set<Item | undefined>();
  let heldBytes = 0;

  /** An answer waits compressed until its node is read. Evidence, which may be a log of any size, is read now. */
  async function hold(file: BundleFile, content: AsyncIterable<Buffer>): Promise<() => Promise<Dump[]>> {
    const peeked = await peekExpanded(content, HEAD_BYTES);
    if (file.role !== 'answer' || hasManyObjects(peeked.head)) {
      const dumps = await dumpsOfEvidence(file, peeked.chunks);
      return () => Promise.resolve(dumps);
    }
    const bytes = await readStream(peeked.chunks);
    // A copy, because zlib's result keeps a larger buffer alive.
    const packed = Buffer.from(gzipSync(bytes, { level: 1 }));
    heldBytes += packed.length;
    return () => dumpsOfBytes(packed);
  }

  async function fetch(files: BundleFile[]): Promise<boolean> {
    const wanted = new Map(files.flatMap((file) => (file.path === null ? [] : [[itemAt(root, file.path), file]])));
    for (const item of wanted.keys()) if (held.has(item)) wanted.delete(item);
    if (wanted.size + missed.size === 0) return false;
    for await (const { index, content } of entriesOf(archive)) {
      const file = wanted.get(index);
      if (file) {
        const read = await hold(file, content).catch((error: unknown) => (): Promise<Dump[]> => Promise.reject(error));
        held.set(index, read);
        wanted.delete(index);
      } else if (missed.has(index)) {
        texts.set(index, await readStream(content).then(toCleanText, () => null));
      }
      missed.delete(index);
      if (heldBytes > MAX_BYTES) throw new Trouble(`its nodes take more than ${MAX_BYTES_TEXT} compressed`, UNPACK_IT);
      if (wanted.size + missed.size === 0) return true;
    }
    throw new Trouble('it changed while it was read', 'Wait until it is written.');
  }

  return {
    entryAt(path: string): ReturnType<Storage['entryAt']> {
      const item = itemAt(root, path);
      if (item === undefined) return null;
      if (typeof item === 'string') return { link: item };
      if (item instanceof Map) return 'folder';
      return item === null ? 'other' : 'file';
    },
    names: (path: string) => [...(itemAt(root, path) as Items).keys()],
    opening: (path: string) => openings.get(itemAt(root, path)) ?? null,
    text(path: string): string | null {
      const index = itemAt(root, path) as number;
      if (!texts.has(index)) missed.add(index);
      return texts.get(index) ?? null;
    },
    fetch,
    async dumps(file: BundleFile): Promise<Dump[]> {
      await fetch([file]);
      return (await held.get(itemAt(root, file.path ?? ''))?.()) ?? [];
    },
  };
}

/** The folder that was packed, where the archive has its name. */
export async function openArchive(path: string): Promise<Folder> {
  const index = await indexOf(path);
  const top = { storage: storageOf(path, index), path: '/' };
  const [first, ...others] = [...index.root].filter(([name]) => !name.startsWith('._'));
  const isOneFolder = first?.[1] instanceof Map && others.length === 0 && !index.hasTop;
  return isOneFolder && !isOneNode(top) ? { ...top, path: posix.join('/', first[0]) } : top;
}

// The entries of a tar or tar.gz file, in one pass. Nothing is written to disk.
