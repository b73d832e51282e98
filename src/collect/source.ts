// The interface through which every node is read: on this machine, through an agent, or from a file.
import type { WirePod } from '../formats/wire/messages.ts';
import type { EvidenceName } from '../model/enums.ts';
import type { PodIdentity, PodQuery } from '../model/identity.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { type Extent, KubeletUnavailable } from '../model/snapshot.ts';
import { Interrupted, Trouble } from '../model/trouble.ts';
import type { JournalReading } from './node/evidence/journal.ts';
import type { ApiChoice } from './node/listing.ts';

/** What a command needs from a live node, in addition to List. */
export interface Needs {
  api: ApiChoice;
  fromHost: EvidenceName[];
  fromApiServer: EvidenceName[];
  pod?: PodQuery | undefined;
  /** Set by `watch`, which may poll an unchanging node for a long time. */
  polling?: 'adaptive' | 'fixed-interval';
}

export interface ReadResult {
  snapshot: Snapshot;
  /** The List reply as it came. Only this machine's kubelet gives it. */
  reply?: WirePod[];
  /** The pods that have logs on the node. */
  logged?: PodIdentity[];

  /** Whether each read asks the API server again, so that waiting can bring a newer pod list. */
  asksApiServer?: true;
  /** List must not be called yet, so this is the previous result again. Only the kubelet's start and the boot are new. */
  isStale?: true;
}

export interface NodeReader {
  /** Reads once, without waiting. `isUrgent` skips a back-off, but List is still held back while it could do harm. */
  read(isUrgent?: boolean): Promise<ReadResult>;
  close(): Promise<void>;
  /** Adds the kubelet's log from this machine's journal. That is slow, so `read` does not do it. */
  withJournal?: ((snapshot: Snapshot, reading: JournalReading) => Promise<Snapshot>) | undefined;
}

/** Returns a failure that reading can go on after. A bug or an interruption is thrown again. */
export function asTrouble(error: unknown): Trouble {
  if (!(error instanceof Trouble) || error instanceof Interrupted) throw error;
  return error;
}

/** For a node that keeps nothing open between reads. */
export function readerOf(read: NodeReader['read']): NodeReader {
  return { read, close: () => Promise.resolve() };
}

/** Wraps a reader, to add evidence to each of its snapshots. */
export function adding(reader: NodeReader, add: (snapshot: Snapshot) => Snapshot | Promise<Snapshot>): NodeReader {
  const read = async (isUrgent?: boolean): Promise<ReadResult> => {
    try {
      const bare = await reader.read(isUrgent);
      return { ...bare, snapshot: await add(bare.snapshot) };
    } catch (error) {
      if (!(error instanceof KubeletUnavailable && error.partialSnapshot)) throw error;
      throw new KubeletUnavailable(error.message, error.advice, await add(error.partialSnapshot));
    }
  };
  return { ...reader, read };
}

export interface NodeSource {
  /** Null for a lone file or the local kubelet, whose name shows only once it is read. */
  name: string | null;
  /** Set where it is already known that a read will fail. */
  hasFailed?: boolean;
  reader: NodeReader;
}

export interface Source {
  /** `file` is any source that is read without waiting, so also the API server alone. */
  sourceKind: RemedyContext['sourceKind'];
  extent: Extent;
  nodes: NodeSource[];
  /** Why some of the chosen nodes are missing from `nodes`. */
  gaps?: Gap[];
  /** The flags of `podres manifest` that make a new agent like the existing ones. */
  manifestFlags?: string[];
  /** The evidence of `--with` that came through a pipe, and so cannot be named again. */
  piped?: EvidenceName[];
  /** Finds pods by name on any node, or unscheduled. Set where the API server's pods are available. */
  podsNamed?(name: string): Promise<PodStatus[]>;
}

export function savedNode(name: string | null, read: () => Snapshot | Promise<Snapshot>): NodeSource {
  return { name, reader: readerOf(async () => ({ snapshot: await read() })) };
}

export function failedNode(name: string, error: Error): NodeSource {
  return { name, hasFailed: true, reader: readerOf(() => Promise.reject(error)) };
}
