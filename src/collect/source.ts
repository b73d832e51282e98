// A SOURCE, whatever it is, as nodes that can be read one by one.
import type { EvidenceName } from '../model/evidence.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import type { Extent } from '../model/snapshot.ts';
import { type NodeReader, readerOf } from './reader.ts';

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
