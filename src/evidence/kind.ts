// What podres has to know of each kind of evidence. `table.ts` has one such record for each.
import type { Selector } from '../model/filter.ts';
import type { KnownPod } from '../model/identity.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';

export interface EvidenceKind<T> {
  /** Whether one value can be about many nodes. */
  scope: 'cluster' | 'node';

  /** Whether a JSON or YAML document has this evidence. One document can have several kinds. The kubelet's replies have readers of their own. */
  recognise?(document: unknown): boolean;
  parse?(document: unknown): T;
  /** For text that is no document and has no size limit. `head` is its beginning. */
  lines?: { recognise(head: string): boolean; parse(lines: AsyncIterable<string>): Promise<T> };

  /** Pieces as one value. Where they disagree, the later counts. */
  merge(values: T[]): T;
  /** The part that is about the snapshot's node, or null if it is all about others. */
  forNode(value: T, snapshot: Snapshot): T | null;
  /** Without what the filter hides. */
  select(value: T, selects: Selector): T;
  /** The pods that it knows by name and UID. Of two with one name, the later counts. */
  identities?(value: T): KnownPod[];
}
