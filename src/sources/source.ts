// A SOURCE, whatever it is, as nodes that can be read one by one.
import type { WirePod } from '../formats/wire/schema.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { PodQuery } from '../node/get-pod.ts';
import type { ApiChoice } from '../node/listing.ts';

export interface NodeSource {
  /** Null for a lone file or the local kubelet, whose name shows only once it is read. */
  name: string | null;
  /** Set where it is known beforehand that `read` will fail. */
  hasFailed?: boolean;
  /** `before` tells a live node's wait what to expect. */
  read(before?: Snapshot): Promise<Snapshot>;
  /** The local kubelet's List reply as it came. */
  rawReply?(): Promise<WirePod[]>;
}

export interface Source {
  /** Several nodes, or a directory or list that could hold several. */
  isFleet: boolean;
  isLive: boolean;
  concurrency: number;
  nodes: NodeSource[];
}

/** What a command wants of a live node. */
export interface Needs {
  api: ApiChoice;
  allocatable: boolean;
  files: boolean;
  pod?: PodQuery;
  signal?: AbortSignal | undefined;
}

export function everything(signal?: AbortSignal): Needs {
  return { api: 'both', allocatable: true, files: true, signal };
}

export function oneNode(node: NodeSource, isLive: boolean): Source {
  return { isFleet: false, isLive, concurrency: 1, nodes: [node] };
}

export function failedNode(name: string, error: Error): NodeSource {
  return { name, hasFailed: true, read: () => Promise.reject(error) };
}
