// A bundle that is a directory. A file is opened only when its node is read.
import { lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { toCleanText } from '../../formats/text.ts';
import { oncePer } from '../../model/collections.ts';
import { chunksOfFile, orElse, readFileBytes, unreadableFile } from '../../store/files.ts';
import type { Dump } from '../file/dump.ts';
import { dumpsOfFile } from '../file/dumps-in.ts';
import { type BundleFile, streamedDumps } from './file.ts';
import type { Folder, Storage } from './folder.ts';

function entryAt(path: string): ReturnType<Storage['entryAt']> {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return null;
  if (stats.isSymbolicLink()) return { link: readlinkSync(path) };
  if (stats.isDirectory()) return 'folder';
  return stats.isFile() ? 'file' : 'other';
}

async function dumps(file: BundleFile): Promise<Dump[]> {
  const path = file.path ?? '';
  if (file.role === 'answer') return dumpsOfFile(path);
  const chunks = chunksOfFile(path);
  try {
    return await streamedDumps(file, chunks);
  } finally {
    await chunks.return(undefined);
  }
}

/** Telling the layout of a folder asks about each of its entries many times. */
function diskStorage(): Storage {
  return {
    // What may not be looked into is there all the same, and so is named as unread.
    entryAt: oncePer((path: string) => orElse('other', () => entryAt(path))),
    names: oncePer((path: string) => orElse([], () => readdirSync(path))),
    text: (path: string) => orElse(null, () => toCleanText(readFileBytes(path))),
    fetch: () => Promise.resolve(false),
    dumps,
  };
}

export function openDirectory(path: string): Folder {
  try {
    readdirSync(path);
    return { storage: diskStorage(), path: realpathSync(path) };
  } catch (error) {
    throw unreadableFile(error);
  }
}
