// The interface that each kind of evidence implements. `table.ts` lists the kinds.
import type { Selector } from '../model/filter.ts';
import type { KnownPod } from '../model/identity.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';

export interface EvidenceKind<T> {
  /** Whether one value can be about many nodes. */
  scope: 'cluster' | 'node';

  /** Whether a JSON or YAML document has this kind. It can have several. Replies and logs have their own readers. */
  recognise?(document: unknown): boolean;
  parse?(document: unknown): T;

  /** Combines several values. Where they disagree, the later one wins. */
  merge(values: T[]): T;
  /** The part about the snapshot's node, or null if all is about other nodes. By default, the whole value. */
  forNode?(value: T, snapshot: Snapshot): T | null;
  /** Removes what the filter hides. By default, nothing. */
  select?(value: T, selects: Selector): T;
  /** The pods that it knows by name and UID. If two have the same name, the later one wins. */
  identities?(value: T): KnownPod[];
}
