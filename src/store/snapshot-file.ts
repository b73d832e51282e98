import type { InferOutput } from 'valibot';
import { isTree, type Tree } from '../formats/tree.ts';
import { validated } from '../formats/validate.ts';
import { topicsOf } from '../model/listing.ts';
import { normaliseAllocatable, normalisePods } from '../model/normalise.ts';
import { FORMAT_VERSION, type Pod, type Snapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import type { Content } from '../sources/file/dump.ts';
import { type SavedPod, snapshotListSchema, snapshotSchema } from './snapshot-schema.ts';

function refuseNewerFormat(document: unknown): void {
  const version = isTree(document) ? document.formatVersion : null;
  if (typeof version !== 'number' || version <= FORMAT_VERSION) return;
  throw new Trouble(
    `it has formatVersion ${version}, and this podres reads up to ${FORMAT_VERSION}`,
    'Read it with a newer podres.',
  );
}

/** People edit snapshots with jq, so their order is not trusted either. */
function restorePods(pods: SavedPod[]): Pod[] {
  for (const pod of pods) for (const container of pod.containers) container.listedBy ??= pod.listedBy;
  return normalisePods(pods as Pod[]);
}

function restore(saved: InferOutput<typeof snapshotSchema>): Snapshot {
  return {
    ...saved,
    reports: saved.reports ?? topicsOf(saved.apis),
    pods: restorePods(saved.pods),
    allocatable: saved.allocatable && normaliseAllocatable(saved.allocatable),
    checkpoints: saved.checkpoints.map((checkpoint) => ({ ...checkpoint, pods: restorePods(checkpoint.pods) })),
  };
}

export function readSnapshot(document: unknown): Snapshot {
  refuseNewerFormat(document);
  return restore(validated('snapshot', snapshotSchema, document));
}

export function readSnapshotList(document: Tree): Content {
  for (const each of [document, ...(Array.isArray(document.items) ? document.items : [])]) refuseNewerFormat(each);
  const list = validated('snapshot list', snapshotListSchema, document);
  return { kind: 'snapshotList', list: { ...list, items: list.items.map(restore) } };
}
