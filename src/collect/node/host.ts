// Access to a node's files and sockets, and the facts that its file system has about the node itself.
import { readdirSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { posix } from 'node:path';
import type { Clock } from '../../model/clock.ts';
import type { PodIdentity } from '../../model/identity.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { orElse, readRegularFile } from '../../store/files.ts';
import { asNodePath, insideHost } from './host-path.ts';
import { DEFAULT_ROOT_DIR, type Location, socketPath } from './locate.ts';

/** A node's files, by the paths that the node gives them. No link or `..` leads out. */
export interface NodeFiles {
  /** The local path of the node's `path`. */
  locate(path: string): string;
  /** Trimmed. Null if the file is missing, unreadable, empty or not a regular file. */
  text(path: string): string | null;
  /** Empty if the directory is missing or unreadable. */
  names(path: string): string[];
}

/** The machine that a kubelet runs on. */
export interface Host {
  /** Null where this machine's files may be another node's, because only a socket or an unusual directory was named. */
  files: NodeFiles | null;
  /** The kubelet's root directory, as a path on the node. Null if its socket is not in one. */
  rootDir: string | null;
  /** That directory, as `/`. */
  kubeletFiles: NodeFiles | null;
  /** The default root directory, as `/`. The kubelet keeps device-plugins/ there even with another --root-dir. */
  defaultKubeletFiles: NodeFiles | null;
  /** The CRI socket that the user named, as a path to dial. */
  runtimeSocket: string | null;
  timeoutMs: number;
  clock: Clock;
  signal: AbortSignal | undefined;
}

/**
 * Returns null if the host has no such evidence. A thrown `Trouble` becomes a gap, and so does each sentence passed to
 * `leftOut` about a part that could not be read.
 */
export type Collect<T> = (snapshot: Snapshot, leftOut: (message: string) => void) => Promise<T | null>;

export type CallOptions = Pick<Host, 'timeoutMs' | 'clock' | 'signal'>;

export function filesUnder(hostRoot: string, directory = '/'): NodeFiles {
  const locate = (path: string): string => insideHost(hostRoot, posix.join(directory, '/') + path);
  return {
    locate,
    text: (path: string) => orElse(null, () => readRegularFile(locate(path)).toString().trim() || null),
    names: (path: string) => orElse([], () => readdirSync(locate(path))),
  };
}

export function hasName(files: NodeFiles, path: string): boolean {
  return files.names(posix.dirname(path)).includes(posix.basename(path));
}

export function hostAt(
  { hostRoot, rootDir, isSurelyItsHost, sharesPlugins }: Omit<Location, 'socket'>,
  runtimeEndpoint: string | null,
  callOptions: CallOptions,
): Host {
  const runtime = runtimeEndpoint && socketPath(runtimeEndpoint);
  return {
    ...callOptions,
    files: hostRoot !== null && isSurelyItsHost ? filesUnder(hostRoot) : null,
    rootDir,
    kubeletFiles: rootDir === null ? null : filesUnder(hostRoot ?? '/', rootDir),
    defaultKubeletFiles: hostRoot !== null && sharesPlugins ? filesUnder(hostRoot, DEFAULT_ROOT_DIR) : null,
    runtimeSocket: runtime && hostRoot !== null ? insideHost(hostRoot, asNodePath(hostRoot, runtime)) : runtime,
  };
}

/** What `--host-root` adds to a saved source. */
export function savedHost(hostRoot: string, callOptions: CallOptions): Host {
  return hostAt({ hostRoot, rootDir: null, isSurelyItsHost: true, sharesPlugins: false }, null, callOptions);
}

/** The kubelet's default for the node's name: the host name in lower case. */
export function nodeNameOf(hostRoot: string | null): string | null {
  const name = hostRoot === null || hostRoot === '/' ? hostname() : filesUnder(hostRoot).text('/etc/hostname');
  return name?.toLowerCase() ?? null;
}

/** A socket is always served by this kernel, so its boot ID is this machine's. */
export function bootIdOf(hostRoot: string | null): string | null {
  return filesUnder(hostRoot ?? '/').text('/proc/sys/kernel/random/boot_id');
}

/** Parses a log directory's name, `NAMESPACE_NAME_UID`. Empty for any other name. */
export function podOfLogDirectory(entry: string): PodIdentity[] {
  const [, namespace, name, uid] = /^([^_]+)_([^_]+)_([^_]+)$/.exec(entry) ?? [];
  return namespace && name && uid ? [{ namespace, name, uid }] : [];
}

/** The pods that have a log directory, oldest first. The directories of deleted pods remain for a while. */
export function loggedPods(hostRoot: string | null): PodIdentity[] {
  if (hostRoot === null) return [];
  const directory = orElse('', () => filesUnder(hostRoot).locate('/var/log/pods'));
  const changedAt = (entry: string): number => orElse(0, () => statSync(`${directory}/${entry}`).mtimeMs);
  return filesUnder(hostRoot)
    .names('/var/log/pods')
    .map((entry) => ({ entry, changedAt: changedAt(entry) }))
    .sort((a, b) => a.changedAt - b.changedAt)
    .flatMap(({ entry }) => podOfLogDirectory(entry));
}
