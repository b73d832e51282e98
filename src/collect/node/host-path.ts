// Resolves a node's paths under a host root, so that no link leads outside it.

import { lstatSync, readlinkSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { Trouble } from '../../model/trouble.ts';
import { orElse } from '../../store/files.ts';

const MOST_LINKS = 40;
/** A link in an archive is not bound by the kernel's limits. */
const LONGEST_TARGET = 4096;
const MOST_PARTS = 256;

function linkTarget(path: string): string | null {
  // Avoids an exception for each missing path, which would be most of a poll's work.
  return orElse(null, () => (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : null));
}

/**
 * Follows links as a chroot at `top` does. `leadsOut` says that a link or `..` would have left `top`. Null for a loop.
 */
export function resolveLinks(
  top: string,
  name: string,
  targetOf: (path: string) => string | null,
): { path: string; leadsOut: boolean } | null {
  const pending = name.split('/').reverse();
  let parts: string[] = [];
  let links = 0;
  let leadsOut = false;
  for (let part = pending.pop(); part !== undefined; part = pending.pop()) {
    if (part === '..' && parts.pop() === undefined) leadsOut = true;
    if (part === '' || part === '.' || part === '..') continue;
    const target = targetOf(join(top, ...parts, part));
    if (target === null) {
      if (parts.push(part) > MOST_PARTS) return null;
      continue;
    }
    if (++links > MOST_LINKS || target.length > LONGEST_TARGET) return null;
    if (isAbsolute(target)) parts = [];
    pending.push(...target.split('/').reverse());
  }
  return { path: join(top, ...parts), leadsOut };
}

/** The local path of the node's `path`. */
export function insideHost(hostRoot: string, path: string): string {
  const found = resolveLinks(hostRoot, path, linkTarget);
  if (found) return found.path;
  throw new Trouble(`${join(hostRoot, path)} is a loop of symbolic links`, 'Fix the link.');
}

/** A path may be given as the node spells it, or with the host root before it. */
export function asNodePath(hostRoot: string, path: string): string {
  const below = relative(resolve(hostRoot), resolve(path));
  return below === '..' || below.startsWith('../') ? path : `/${below}`;
}
