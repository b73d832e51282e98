// Reading a saved snapshot.
import { isTree, type Tree } from '../formats/tree.ts';
import { validated } from '../formats/validate.ts';
import { without } from '../model/collections.ts';
import { FORMAT_VERSION } from '../model/enums.ts';
import { newGap, unknownFieldGaps, withGaps } from '../model/gap.ts';
import { normaliseAllocatable, normalisePods } from '../model/normalise.ts';
import {
  type NodeFailure,
  type Snapshot,
  type SnapshotList,
  snapshotListSchema,
  snapshotSchema,
} from '../model/schema/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { migrateSnapshot, type SavedSnapshot } from './migration.ts';

function refuseNewerFormat(document: unknown): void {
  const version = isTree(document) ? document.formatVersion : null;
  if (typeof version !== 'number' || version <= FORMAT_VERSION) return;
  throw new Trouble(
    `it has formatVersion ${version}, and this podres reads up to ${FORMAT_VERSION}`,
    'Read it with a newer podres.',
  );
}

/** Keys that a newer podres wrote. */
function droppedKeys(document: unknown, kept: object, path = ''): string[] {
  const keys = isTree(document) ? Object.keys(document) : [];
  return without(keys, Object.keys(kept)).map((key) => path + key.slice(0, 60));
}

function restore(saved: SavedSnapshot, document: unknown): Snapshot {
  const ofEvidence = droppedKeys((document as Tree).evidence, saved.evidence, 'evidence.');
  const gaps = unknownFieldGaps(new Set([...droppedKeys(document, saved), ...ofEvidence]));
  return withGaps(normaliseSnapshot(migrateSnapshot(saved)), gaps);
}

/** For a snapshot whose order cannot be trusted, because it was edited or redacted. */
export function normaliseSnapshot(snapshot: Snapshot): Snapshot {
  return {
    ...snapshot,
    pods: normalisePods(snapshot.pods),
    allocatable: snapshot.allocatable && normaliseAllocatable(snapshot.allocatable),
    checkpoints: snapshot.checkpoints.map((checkpoint) => ({ ...checkpoint, pods: normalisePods(checkpoint.pods) })),
  };
}

export function readSnapshot(document: unknown): Snapshot {
  refuseNewerFormat(document);
  return restore(validated('snapshot', snapshotSchema, document), document);
}

export function readSnapshotList(document: Tree): SnapshotList {
  for (const each of [document, ...(Array.isArray(document.items) ? document.items : [])]) refuseNewerFormat(each);
  const list = validated('snapshot list', snapshotListSchema, document);
  return { ...list, items: list.items.map((item, index) => restore(item, (document.items as unknown[])[index])) };
}

/** `--force` keeps the earlier snapshot of a node that fails. The gap stops it from passing for a new one. */
export function asLeftOver(snapshot: Snapshot, { error }: NodeFailure): Snapshot {
  const message = `This may be an earlier capture, kept because a later one failed: ${error.replace(/\.$/, '')}.`;
  return withGaps(snapshot, [newGap('saved-caveat', message)]);
}
