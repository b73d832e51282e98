// This machine's files and sockets, as the kinds of evidence are handed them.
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
  /** Where the path is found here. */
  locate(path: string): string;
  /** Without the white space around it. Null if it is missing, unreadable, empty or no regular file. */
  text(path: string): string | null;
  /** Empty if the directory is missing or unreadable. */
  names(path: string): string[];
}

/** The machine that a kubelet runs on. */
export interface Host {
  /** Null where this machine's files may be another node's: only a socket or an unusual root directory was named. */
  files: NodeFiles | null;
  /** The kubelet's root directory, as the node spells it. Null if its socket lies in none. */
  rootDir: string | null;
  /** That directory, as `/`. */
  kubeletFiles: NodeFiles | null;
  /** The default root directory, as `/`: the kubelet keeps device-plugins/ there whatever its own. */
  defaultKubeletFiles: NodeFiles | null;
  /** The CRI socket that the user named, as a path to dial. */
  runtimeSocket: string | null;
  timeoutMs: number;
  clock: Clock;
  signal: AbortSignal | undefined;
}

/**
 * Gives null where the host has no such evidence. A `Trouble` says why it could not be read, and becomes a gap.
 * So does a sentence given to `leftOut`, on a part of it.
 */
export type Collect<T> = (snapshot: Snapshot, leftOut: (message: string) => void) => Promise<T | null>;

/** What stays the same for all the calls of a command. */
export type CallOptions = Pick<Host, 'timeoutMs' | 'clock' | 'signal'>;

export function filesUnder(hostRoot: string, directory = '/'): NodeFiles {
  const locate = (path: string): string => insideHost(hostRoot, posix.join(directory, '/') + path);
  return {
    locate,
    text: (path: string) => orElse(null, () => readRegularFile(locate(path)).toString().trim() || null),
    names: (path: string) => orElse([], () => readdirSync(locate(path))),
  };
}

export function hostAt(location: Location, runtimeEndpoint: string | null, callOptions: CallOptions): Host {
  const { hostRoot, rootDir, isSurelyItsHost, sharesPlugins } = location;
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
  return {
    ...callOptions,
    files: filesUnder(hostRoot),
    rootDir: null,
    kubeletFiles: null,
    defaultKubeletFiles: null,
    runtimeSocket: null,
  };
}

// What the node's file system tells of the node itself.

/** The kubelet's default for the node's name: the host name in lower case. */
export function nodeNameOf(hostRoot: string | null): string | null {
  const name = hostRoot === null || hostRoot === '/' ? hostname() : filesUnder(hostRoot).text('/etc/hostname');
  return name?.toLowerCase() ?? null;
}

/** A socket is always served by this kernel, so its boot ID is this machine's. */
export function bootIdOf(hostRoot: string | null): string | null {
  return filesUnder(hostRoot ?? '/').text('/proc/sys/kernel/random/boot_id');
}

/** The pod of a log directory's name, `NAMESPACE_NAME_UID`. None for any other name. */
export function podOfLogDirectory(entry: string): PodIdentity[] {
  const [, namespace, name, uid] = /^([^_]+)_([^_]+)_([^_]+)$/.exec(entry) ?? [];
  return namespace && name && uid ? [{ namespace, name, uid }] : [];
}

/** From the names of the log directories. Oldest first: those of deleted pods linger. */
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
