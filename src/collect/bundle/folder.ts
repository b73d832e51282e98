// The folders and files of a bundle, alike on disk and in an archive. No link or name leads out of it.
import { lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { posix } from 'node:path';
import { isKubeletLog } from '../../evidence/log/log.ts';
import { limited, peekExpanded } from '../../formats/bytes.ts';
import { startsWithApiObjects } from '../../formats/object-stream.ts';
import { decoderFor, toCleanText } from '../../formats/text.ts';
import { oncePer } from '../../model/collections.ts';
import { globMatcher } from '../../model/filter.ts';
import { Trouble } from '../../model/trouble.ts';
import { chunksOfFile, headOfFile, namesInDirectory, orElse, readFileBytes } from '../../store/files.ts';
import { isRawReply } from '../file/documents.ts';
import { type Dump, isFromApiServer } from '../file/dump.ts';
import { asNamed, dumpsOfFile, dumpsOfStream, HEAD_BYTES, hasManyObjects } from '../file/read.ts';
import { resolveLinks } from '../node/host-path.ts';

/** A container's log can begin with anything. */
const LOG_NAME = /\.log(?:\.[\d-]+)?(?:\.gz)?$|logs?\.txt$/;
const REPLY_START = /^\s*\{?\s*"?(?:kind"?:\s*"?Snapshot\b|pod_?[rR]esources"?:)/;
/** The items of a typed list have no kind, and in YAML the list's kind comes last. */
const USEFUL_OBJECT =
  /\bkind"?:\s*"?(?:Pod|Node|Event|Resource(?:Claim|Slice)|DeviceTaintRule)(?:List)?\b|\b(?:nodeName|nodeInfo|involvedObject)"?:/;

type EntryKind = 'file' | 'folder' | 'other';

/** What the beginning of a file shows. `objects` are API objects of the kinds that podres reads. */
export type Opening = 'reply' | 'objects' | 'other-objects' | null;

export interface BundleFile {
  /** As messages give it: the same in a directory and in its archive. */
  name: string;
  /** Null unless the name leads to a regular file in the bundle. */
  path: string | null;
  /** An `answer` may be the node itself, which fails if that cannot be read. An `unknown` file may be anything. */
  role: 'answer' | 'evidence' | 'unknown';
  opening: Opening;
  /** It was found by its content, further down. */
  wasFound?: true;
}

/** Its paths have no link in them. */
export interface Storage {
  entryAt(path: string): EntryKind | { link: string } | null;
  names(path: string): string[];
  opening(path: string): Opening;
  text(path: string): string | null;
  /** Makes these files ready for `dumps`, in one pass over an archive. */
  fetch?(files: BundleFile[]): Promise<void>;
  dumps(file: BundleFile): Promise<Dump[]>;
}

export interface Folder {
  storage: Storage;
  path: string;
}

function isReply(head: Buffer): boolean {
  return isRawReply(head) || REPLY_START.test(decoderFor(head).decode(head.subarray(0, 200)));
}

export function openingOf(head: Buffer): Opening {
  if (isReply(head)) return 'reply';
  if (!startsWithApiObjects(head)) return null;
  return USEFUL_OBJECT.test(decoderFor(head).decode(head)) ? 'objects' : 'other-objects';
}

/** Only a log and API objects are streamed, so no other large file is read on the chance that it is about a node. */
export async function dumpsOfEvidence({ role }: BundleFile, stream: AsyncIterable<Buffer>): Promise<Dump[]> {
  const { head, chunks } = await peekExpanded(stream, HEAD_BYTES);
  const isSafe = role !== 'unknown' || head.length < HEAD_BYTES || hasManyObjects(head);
  if (isSafe || isKubeletLog(toCleanText(head))) return dumpsOfStream(chunks, 'evidence');
  return dumpsOfStream(limited(chunks, 16 * 2 ** 20, new Trouble('it is larger than 16 MiB')), 'evidence');
}

function entryOnDisk(path: string): ReturnType<Storage['entryAt']> {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return null;
  if (stats.isSymbolicLink()) return { link: readlinkSync(path) };
  if (stats.isDirectory()) return 'folder';
  return stats.isFile() ? 'file' : 'other';
}

export function openDirectory(top: string): Folder {
  namesInDirectory(top);
  const storage: Storage = {
    // An entry that may not be looked at is there all the same, and so is named as unread.
    entryAt: oncePer((path: string) => orElse('other', () => entryOnDisk(path))),
    names: oncePer((path: string) => orElse([], () => readdirSync(path))),
    // A directory can have thousands of snapshots, and each shows what it is in its first lines.
    opening: oncePer((path: string) => (isReply(headOfFile(path, 1024)) ? 'reply' : openingOf(headOfFile(path)))),
    text: (path: string) => orElse(null, () => toCleanText(readFileBytes(path))),

    async dumps(file: BundleFile): Promise<Dump[]> {
      if (file.role === 'answer') return dumpsOfFile(file.path ?? '');
      const chunks = chunksOfFile(file.path ?? '');
      return dumpsOfEvidence(file, chunks).finally(() => chunks.return(undefined));
    },
  };
  return { storage, path: realpathSync(top) };
}

/** An absolute link starts at the folder, as it did when that was the node's root. */
export function locate({ storage, path: top }: Folder, name: string): { path: string; kind: EntryKind } | null {
  const found = resolveLinks(top, name, (path) => {
    const entry = storage.entryAt(path);
    return typeof entry === 'string' ? null : (entry?.link ?? null);
  });
  const kind = found && !found.leadsOut && storage.entryAt(found.path);
  return found && typeof kind === 'string' ? { path: found.path, kind } : null;
}

export function fileIn(folder: Folder, name: string, role: BundleFile['role']): BundleFile {
  const found = locate(folder, name);
  const path = found?.kind === 'file' ? found.path : null;
  return { name, path, role, opening: path === null || LOG_NAME.test(name) ? null : folder.storage.opening(path) };
}

export function folderIn(folder: Folder, name: string): Folder | null {
  const found = locate(folder, name);
  return found?.kind === 'folder' ? { ...folder, path: found.path } : null;
}

/** Sorted, and without the hidden ones. */
export function namesIn(folder: Folder, name = ''): string[] {
  const inner = folderIn(folder, name);
  return (inner ? folder.storage.names(inner.path) : []).filter((each) => !each.startsWith('.')).sort();
}

export function textIn(folder: Folder, name: string): string | null {
  const found = locate(folder, name);
  return (found?.kind === 'file' && folder.storage.text(found.path)?.trim()) || null;
}

/** The names that match, whatever they lead to. A folder that links give several names is searched once. */
export function matching(folder: Folder, pattern: string): string[] {
  let names = [''];
  for (const part of pattern.split('/')) {
    const matches = part.includes('*') ? globMatcher(part) : null;
    const seen = new Set<string>();
    names = names.flatMap((parent) => {
      const inner = folderIn(folder, parent);
      if (!inner || seen.has(inner.path)) return [];
      seen.add(inner.path);
      if (matches) return namesIn(inner).flatMap((name) => (matches(name) ? posix.join(parent, name) : []));
      return folder.storage.entryAt(posix.join(inner.path, part)) ? posix.join(parent, part) : [];
    });
  }
  return names;
}

export function hasEntry(folder: Folder, pattern: string): boolean {
  return matching(folder, pattern).length > 0;
}

/** API objects are read to plan a folder, and then used. They can take long to read. */
const objectsRead = new WeakMap<BundleFile, Dump[]>();

/** What the file holds, or why that cannot be read. */
export async function contentOf({ storage }: Folder, file: BundleFile): Promise<Dump[] | Trouble> {
  if (file.path === null) {
    const advice = 'podres follows no link out of a bundle. Copy the file in, or name it by itself.';
    return new Trouble('there is no such regular file in the bundle', advice);
  }
  try {
    const dumps = objectsRead.get(file) ?? asNamed(file.name, await storage.dumps(file));
    if (dumps.every(isFromApiServer)) objectsRead.set(file, dumps);
    // In an answer, a broken dump counts only if it is the one picked.
    return (file.role !== 'answer' && dumps.find((dump) => dump.kind === 'broken')?.trouble) || dumps;
  } catch (error) {
    if (error instanceof Trouble) return error;
    throw error;
  }
}
