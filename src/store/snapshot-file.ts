import type { InferOutput } from 'valibot';
import { isTree, type Tree } from '../formats/tree.ts';
import { validated } from '../formats/validate.ts';
import { without } from '../model/collections.ts';
import { newGap, unknownFieldGaps, withGaps } from '../model/gap.ts';
import { topicsOf } from '../model/listing.ts';
import { normaliseAllocatable, normalisePods } from '../model/normalise.ts';
import type { Pod } from '../model/schema/list.ts';
import {
  type NodeFailure,
  type Snapshot,
  type SnapshotList,
  snapshotListSchema,
  snapshotSchema,
} from '../model/schema/snapshot.ts';
import { FORMAT_VERSION } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';

function refuseNewerFormat(document: unknown): void {
  const version = isTree(document) ? document.formatVersion : null;
  if (typeof version !== 'number' || version <= FORMAT_VERSION) return;
  throw new Trouble(
    `it has formatVersion ${version}, and this podres reads up to ${FORMAT_VERSION}`,
    'Read it with a newer podres.',
  );
}

/** People edit snapshots with jq, so their order is not trusted either. */
function restorePods(pods: Pod[]): Pod[] {
  for (const pod of pods) for (const container of pod.containers) container.listedBy ??= pod.listedBy;
  return normalisePods(pods);
}

/** Keys that a newer podres wrote. */
function droppedKeys(document: unknown, kept: object, path = ''): string[] {
  return isTree(document)
    ? without(Object.keys(document), Object.keys(kept)).map((key) => path + key.slice(0, 60))
    : [];
}

function restore(saved: InferOutput<typeof snapshotSchema>, document: unknown): Snapshot {
  const snapshot = {
    ...saved,
    reports: saved.reports ?? topicsOf(saved.apis),
    pods: restorePods(saved.pods),
    allocatable: saved.allocatable && normaliseAllocatable(saved.allocatable),
    checkpoints: saved.checkpoints.map((checkpoint) => ({ ...checkpoint, pods: restorePods(checkpoint.pods) })),
  };
  // Older files have the sentences only.
  const sentences = without(
    saved.caveats,
    saved.gaps.map(({ message }) => message),
  );
  const dropped = [
    ...droppedKeys(document, saved),
    ...droppedKeys((document as Tree).evidence, saved.evidence, 'evidence.'),
  ];
  return withGaps(snapshot, [
    ...sentences.map((each) => newGap('saved-caveat', each)),
    ...unknownFieldGaps(new Set(dropped)),
  ]);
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

/** `--force` keeps what it had of a node that fails. That must not pass for the new capture. */
export function asLeftOver(snapshot: Snapshot, { error }: NodeFailure): Snapshot {
  const message = `This may be an earlier capture, kept because a later one failed: ${error.replace(/\.$/, '')}.`;
  return withGaps(snapshot, [newGap('saved-caveat', message)]);
}
