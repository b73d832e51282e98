import type { EvidenceValue } from '../../evidence/table.ts';
import { EVIDENCE } from '../../evidence/table.ts';
import type { WirePod } from '../../formats/wire/schema.ts';
import type { Snapshot, SnapshotList } from '../../model/schema/snapshot.ts';
import type { Api } from '../../model/snapshot.ts';
import type { Trouble } from '../../model/trouble.ts';

/** One thing that a file holds. */
export type Content =
  | { kind: 'listReply'; pods: WirePod[] }
  | { kind: 'lonePod'; pods: [WirePod] }
  /** `{}` or `[]`: an empty List as a source. As evidence, an empty allocatable reply or pod list. */
  | { kind: 'empty'; isArray?: true }
  | { kind: 'evidence'; evidenceValue: EvidenceValue }
  | { kind: 'snapshot'; snapshot: Snapshot }
  | { kind: 'snapshotList'; list: SnapshotList }
  /** A reply that cannot be read. It is an error only if it is the one picked. One that may be a fragment can be picked by its number. */
  | { kind: 'broken'; trouble: Trouble; asItStands?: Dump };

export type Dump = Content & {
  /** What the dump, or the text before it, says of its API version. */
  api: Api | null;
  /** Null in a binary file. */
  line: number | null;
  unknownFields: Set<string>;
};

/** Whether it is all from the API server: pods, Nodes, claims, slices and Events. */
export function areApiObjects(dumps: Dump[]): boolean {
  return dumps.every((dump) => dump.kind === 'evidence' && EVIDENCE[dump.evidenceValue.name].scope === 'cluster');
}
