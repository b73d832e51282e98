// What podres has to know of each kind of evidence. `table.ts` has one such record for each.
import type { Clock } from '../model/clock.ts';
import type { Selector } from '../model/filter.ts';
import type { KnownPod } from '../model/identity.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';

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
  /** The kubelet's root directory, as `/`. Null if its socket lies in none. */
  kubeletFiles: NodeFiles | null;
  /** The default root directory, as `/`: the kubelet keeps device-plugins/ there whatever its own. */
  defaultKubeletFiles: NodeFiles | null;
  /** The CRI socket that the user named, as a path to dial. */
  runtimeSocket: string | null;
  timeoutMs: number;
  clock: Clock;
  signal: AbortSignal | undefined;
}

export interface ApiServer {
  /** The name of the Node in question. */
  node: string;
  /** `kubectl get ARGS -o json`, parsed. */
  get(args: string[]): Promise<unknown>;
}

/** How the user asked, so that a remedy can be a command to copy. */
export interface Asking {
  way: 'local' | 'cluster' | 'file';
  /** The podres command again, with the flags that were given. */
  command: string;
  /** `kubectl`, with the context and kubeconfig that were given. */
  kubectl: string;
  /** Quoted for a shell. Null for many nodes, or where the Node's name is not known. */
  node: string | null;
}

/**
 * Gives null where the host has no such evidence. A `Trouble` says why it could not be read, and becomes a gap.
 * So does a sentence given to `leftOut`, on a part of it.
 */
export type Collect<T> = (snapshot: Snapshot, leftOut: (message: string) => void) => Promise<T | null>;

export interface EvidenceKind<T> {
  /** Whether one value can be about many nodes. */
  scope: 'cluster' | 'node';

  /** Whether a JSON or YAML document has this evidence. One document can have several kinds. The kubelet's replies have readers of their own. */
  recognise?(document: unknown): boolean;
  parse?(document: unknown): T;
  /** For text that is no document and has no size limit. `head` is its beginning. */
  lines?: { recognise(head: string): boolean; parse(lines: AsyncIterable<string>): Promise<T> };
  /** Made once for all the looks at a host, so it may remember. The snapshot has List and the kinds above this one. */
  collector?(host: Host): Collect<T>;
  /** Whether `collector` asks a running program, and so says nothing of a saved source. */
  isLive?: true;
  /** The snapshot has the kinds above this one. Null, where the node has no use for it, adds nothing and no gap. */
  fetch?(server: ApiServer, snapshot: Snapshot): Promise<T | null>;

  /** Pieces as one value. Where they disagree, the later counts. */
  merge(values: T[]): T;
  /** The part that is about the snapshot's node, or null if it is all about others. */
  forNode(value: T, snapshot: Snapshot): T | null;
  /** Without what the filter hides. */
  select(value: T, selects: Selector): T;
  /** The pods that it knows by name and UID. Of two with one name, the later counts. */
  identities?(value: T): KnownPod[];
  /** The command or flag that supplies it. */
  remedy(asking: Asking): string;
}

/** For evidence that an agent with minimal access cannot see. */
export function fullAccessRemedy(kubectl: string): string {
  return `podres manifest --access full | ${kubectl} apply -f -`;
}
