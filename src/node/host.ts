// This machine's files and sockets, as the kinds of evidence are handed them.
import { readdirSync } from 'node:fs';
import { posix } from 'node:path';
import type { Host, NodeFiles } from '../evidence/kind.ts';
import { readRegularFile } from '../formats/read-bytes.ts';
import { asNodePath, insideHost } from './host-path.ts';
import { DEFAULT_ROOT_DIR, type Location, socketPath } from './locate.ts';

/** What stays the same for all the calls of a command. */
export type Calling = Pick<Host, 'timeoutMs' | 'clock' | 'signal'>;

/** These facts are extras: a missing or unreadable one is simply unknown. */
export function orElse<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}

export function filesUnder(hostRoot: string, directory = '/'): NodeFiles {
  const locate = (path: string): string => insideHost(hostRoot, posix.join(directory, '/') + path);
  return {
    locate,
    text: (path: string) => orElse(null, () => readRegularFile(locate(path)).toString().trim() || null),
    names: (path: string) => orElse([], () => readdirSync(locate(path))),
  };
}

export function hostAt(location: Location, runtimeEndpoint: string | null, calling: Calling): Host {
  const { hostRoot, rootDir, isSurelyItsHost, sharesPlugins } = location;
  const runtime = runtimeEndpoint && socketPath(runtimeEndpoint);
  return {
    ...calling,
    files: hostRoot !== null && isSurelyItsHost ? filesUnder(hostRoot) : null,
    kubeletFiles: rootDir === null ? null : filesUnder(hostRoot ?? '/', rootDir),
    defaultKubeletFiles: hostRoot !== null && sharesPlugins ? filesUnder(hostRoot, DEFAULT_ROOT_DIR) : null,
    runtimeSocket: runtime && hostRoot !== null ? insideHost(hostRoot, asNodePath(hostRoot, runtime)) : runtime,
  };
}

/** What `--host-root` adds to a saved source. */
export function savedHost(hostRoot: string, calling: Calling): Host {
  return {
    ...calling,
    files: filesUnder(hostRoot),
    kubeletFiles: null,
    defaultKubeletFiles: null,
    runtimeSocket: null,
  };
}
