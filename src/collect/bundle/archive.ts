// A bundle that is an archive. One pass notes its names, and a later one reads the files that its layout calls for.
import { posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import { readStream } from '../../formats/read-bytes.ts';
import { peekExpanded } from '../../formats/streams.ts';
import { toCleanText } from '../../formats/text.ts';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../../model/limits.ts';
import { Trouble } from '../../model/trouble.ts';
import { HEAD_BYTES } from '../file/as-lines.ts';
import type { Dump } from '../file/dump.ts';
import { dumpsOfBytes } from '../file/dumps-in.ts';
import { isLargeFileOfObjects } from '../file/streamed-objects.ts';
import { type BundleFile, streamedDumps } from './file.ts';
import type { Folder, Storage } from './folder.ts';
import { entriesOf, type TarEntry } from './tar.ts';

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
  /** It has an entry for `.`, so it was made from inside its folder. */
  hasTop: boolean;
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
  const index: Index = { root: new Map(), texts: new Map(), hasTop: false };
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
    if (size > LARGEST_LIKELY_TEXT || textBytes > MOST_LIKELY_TEXTS || !LIKELY_TEXT.test(`/${name}`)) continue;
    textBytes += size;
    index.texts.set(entry.index, toCleanText(await readStream(entry.content)));
  }
  return index;
}

function storageOf(archive: string, { root, texts }: Index): Storage {
  const held = new Map<Item | undefined, () => Promise<Dump[]>>();
  const missed = new Set<Item | undefined>();
  let heldBytes = 0;

  /** An answer waits compressed until its node is read. Evidence, which may be a log of any size, is read now. */
  async function hold(file: BundleFile, content: AsyncIterable<Buffer>): Promise<() => Promise<Dump[]>> {
    const peeked = await peekExpanded(content, HEAD_BYTES);
    if (file.role !== 'answer' || isLargeFileOfObjects(peeked)) {
      const dumps = await streamedDumps(file, peeked.chunks);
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
        held.set(
          index,
          await hold(file, content).catch((error: unknown) => (): Promise<Dump[]> => Promise.reject(error)),
        );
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

/** `packed` is the folder that was packed, where the archive has its name. */
export async function openArchive(path: string): Promise<{ top: Folder; packed: Folder | null }> {
  const index = await indexOf(path);
  const top = { storage: storageOf(path, index), path: '/' };
  const [first, ...others] = [...index.root].filter(([name]) => !name.startsWith('._'));
  const isOneFolder = first?.[1] instanceof Map && others.length === 0 && !index.hasTop;
  return { top, packed: isOneFolder ? { ...top, path: posix.join('/', first[0]) } : null };
}
