// A folder of a bundle, alike on disk and in an archive. No link or name leads out of it.
import { posix } from 'node:path';
import { globMatcher } from '../../model/glob.ts';
import type { Dump } from '../file/dump.ts';
import type { NodeFiles } from '../node/host.ts';
import { resolveLinks } from '../node/host-path.ts';
import type { BundleFile } from './file.ts';

export type Kind = 'file' | 'folder' | 'other';

/** Its paths have no link in them. */
export interface Storage {
  entryAt(path: string): Kind | { link: string } | null;
  names(path: string): string[];
  /** An archive may give null for a file until the next `fetch`. */
  text(path: string): string | null;
  /** Makes these files ready for `dumps`, and those that `text` was asked for in vain. False if all were ready. */
  fetch(files: BundleFile[]): Promise<boolean>;
  dumps(file: BundleFile): Promise<Dump[]>;
}

export interface Folder {
  storage: Storage;
  path: string;
}

/** An absolute link starts at the folder, as it did when that was the node's root. */
export function locate({ storage, path: top }: Folder, name: string): { path: string; kind: Kind } | null {
  const found = resolveLinks(top, name, (path) => {
    const entry = storage.entryAt(path);
    return typeof entry === 'string' ? null : (entry?.link ?? null);
  });
  if (!found || found.leadsOut) return null;
  const kind = storage.entryAt(found.path);
  return typeof kind === 'string' ? { path: found.path, kind } : null;
}

export function folderIn(folder: Folder, name: string): Folder | null {
  const found = locate(folder, name);
  return found?.kind === 'folder' ? { ...folder, path: found.path } : null;
}

/** Sorted, and without the hidden ones. */
export function namesIn(folder: Folder, name = ''): string[] {
  const inner = folderIn(folder, name);
  const names = inner ? folder.storage.names(inner.path) : [];
  return names.filter((each) => !each.startsWith('.')).sort();
}

export function textIn(folder: Folder, name: string): string | null {
  const found = locate(folder, name);
  return (found?.kind === 'file' && folder.storage.text(found.path)?.trim()) || null;
}

/** The names that match, whatever they lead to. A folder that links give several names is looked into once. */
export function matching(folder: Folder, pattern: string): string[] {
  return pattern.split('/').reduce(
    (parents, part) => {
      const matches = part.includes('*') ? globMatcher(part) : null;
      const seen = new Set<string>();
      return parents.flatMap((parent) => {
        const inner = folderIn(folder, parent);
        if (!inner || seen.has(inner.path)) return [];
        seen.add(inner.path);
        if (matches) return namesIn(inner).flatMap((name) => (matches(name) ? posix.join(parent, name) : []));
        return folder.storage.entryAt(posix.join(inner.path, part)) ? posix.join(parent, part) : [];
      });
    },
    [''],
  );
}

/** For work that reads texts: it is done again until it has had every one that it asks for. */
export async function withTexts<T>({ storage }: Folder, work: () => T | Promise<T>): Promise<T> {
  for (;;) {
    const result = await work();
    if (!(await storage.fetch([]))) return result;
  }
}

export function nodeFilesOf(folder: Folder): NodeFiles {
  return {
    locate: (name: string) => posix.relative(folder.path, locate(folder, name)?.path ?? `${folder.path}/${name}`),
    text: (name: string) => textIn(folder, name),
    names: (name: string) => namesIn(folder, name),
  };
}
