import { lstatSync, readlinkSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { Trouble } from '../../model/trouble.ts';

const MOST_LINKS = 40;

function linkTarget(path: string): string | null {
  try {
    // Most parts are no links, and an exception for each would be most of a poll's work.
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : null;
  } catch {
    return null;
  }
}

/** Where the node's `path` is found here. As in a chroot, neither a link nor `..` leads out of `hostRoot`. */
export function insideHost(hostRoot: string, path: string): string {
  const pending = path.split('/').reverse();
  let parts: string[] = [];
  let links = 0;
  for (let part = pending.pop(); part !== undefined; part = pending.pop()) {
    if (part === '..') parts.pop();
    if (part === '' || part === '.' || part === '..') continue;
    const target = linkTarget(join(hostRoot, ...parts, part));
    if (target === null) {
      parts.push(part);
      continue;
    }
    if (++links > MOST_LINKS)
      throw new Trouble(`${join(hostRoot, path)} is a loop of symbolic links`, 'Mend the link.');
    if (isAbsolute(target)) parts = [];
    pending.push(...target.split('/').reverse());
  }
  return join(hostRoot, ...parts);
}

/** A path may be given as the node spells it, or with the host root before it. */
export function asNodePath(hostRoot: string, path: string): string {
  const below = relative(resolve(hostRoot), resolve(path));
  return below === '..' || below.startsWith('../') ? path : `/${below}`;
}
