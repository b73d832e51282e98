// How any node is read: on this machine, through an agent, or from a file.
import type { WirePod } from '../formats/wire/messages.ts';
import type { EvidenceName } from '../model/enums.ts';
import type { PodIdentity, PodQuery } from '../model/identity.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { type Extent, KubeletUnavailable } from '../model/snapshot.ts';
import type { JournalReading } from './node/evidence/journal.ts';
import type { ApiChoice } from './node/listing.ts';

/** What a command wants of a live node, beside List. */
export interface Needs {
  api: ApiChoice;
  fromHost: EvidenceName[];
  fromApiServer: EvidenceName[];
  pod?: PodQuery | undefined;
  /** Set by `watch`, which goes on for long on a node where nothing changes. */
  polling?: 'adaptive' | 'fixed-interval';
}

export interface ReadResult {
  snapshot: Snapshot;
  /** The List reply as it came. Only this machine's kubelet gives it. */
  reply?: WirePod[];
  /** The pods that have logs on the node. */
  logged?: PodIdentity[];

  /** Whether its pod list is asked for anew, so that waiting can bring a newer one. */
  asksApiServer?: true;
  /** List must not be called yet, so this is the previous result again. */
  isStale?: true;
}

export interface NodeReader {
  /** Once, without waiting. `isUrgent` skips a back-off, but List is still held back while it could do harm. */
  look(isUrgent?: boolean): Promise<ReadResult>;
  close(): Promise<void>;
  /** Adds the kubelet's log, where this machine's journal has it. It is slow, and so no part of a look. */
  withJournal?: ((snapshot: Snapshot, reading: JournalReading) => Promise<Snapshot>) | undefined;
}

/** For a node that keeps nothing open between two looks. */
export function readerOf(look: NodeReader['look']): NodeReader {
  return { look, close: () => Promise.resolve() };
}

/** The same node, with more added to each look. */
export function adding(reader: NodeReader, add: (snapshot: Snapshot) => Snapshot | Promise<Snapshot>): NodeReader {
  const look = async (isUrgent?: boolean): Promise<ReadResult> => {
    try {
      const bare = await reader.look(isUrgent);
      return { ...bare, snapshot: await add(bare.snapshot) };
    } catch (error) {
      if (!(error instanceof KubeletUnavailable && error.partialSnapshot)) throw error;
      throw new KubeletUnavailable(error.message, error.advice, await add(error.partialSnapshot));
    }
  };
  return { ...reader, look };
}

// A SOURCE, whatever it is, as nodes that can be read one by one.

export interface NodeSource {
  /** Null for a lone file or the local kubelet, whose name shows only once it is read. */
  name: string | null;
  /** Set where it is known beforehand that a look will fail. */
  hasFailed?: boolean;
  reader: NodeReader;
}

export interface Source {
  /** `file` is any source that is read without waiting, so also the API server alone. */
  sourceKind: RemedyContext['sourceKind'];
  extent: Extent;
  nodes: NodeSource[];
  /** Why other nodes that the user's choice takes in are not among them. */
  gaps?: Gap[];
  /** What a further agent needs to be like those that there are. */
  manifestFlags?: string[];
  /** The evidence of `--with` that came through a pipe, and so cannot be named again. */
  piped?: EvidenceName[];
  /** The pods of that name on any node or on none, where the API server's pods are at hand. */
  podsNamed?(name: string): Promise<PodStatus[]>;
}

export function savedNode(name: string | null, read: () => Snapshot | Promise<Snapshot>): NodeSource {
  return { name, reader: readerOf(async () => ({ snapshot: await read() })) };
}

export function failedNode(name: string, error: Error): NodeSource {
  return { name, hasFailed: true, reader: readerOf(() => Promise.reject(error)) };
}
