// Reading a saved snapshot. This is the one place that knows what earlier releases wrote.
import type { InferOutput } from 'valibot';
import { isTree, type Tree } from '../formats/tree.ts';
import { validated } from '../formats/validate.ts';
import { without } from '../model/collections.ts';
import { newGap, unknownFieldGaps, withGaps } from '../model/gap.ts';
import { topicsOf } from '../model/listing.ts';
import { normaliseAllocatable, normalisePods } from '../model/normalise.ts';
import type { SliceDevice } from '../model/schema/dra.ts';
import {
  type NodeFailure,
  type Snapshot,
  type SnapshotList,
  snapshotListSchema,
  snapshotSchema,
} from '../model/schema/snapshot.ts';
import { FORMAT_VERSION } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { isPciAddress } from '../model/vendors.ts';

type Saved = InferOutput<typeof snapshotSchema>;

function refuseNewerFormat(document: unknown): void {
  const version = isTree(document) ? document.formatVersion : null;
  if (typeof version !== 'number' || version <= FORMAT_VERSION) return;
  throw new Trouble(
    `it has formatVersion ${version}, and this podres reads up to ${FORMAT_VERSION}`,
    'Read it with a newer podres.',
  );
}

/** Earlier releases saved a DRA device's UUID, parent and PCI address in one list.  */
function nameAliases(device: SliceDevice): void {
  if (device.uuid ?? device.parentUuid ?? device.pciAddress) return;
  const uuids = device.aliases.filter((alias) => !isPciAddress(alias));
  device.pciAddress = device.aliases.find(isPciAddress) ?? null;
  const isPart = uuids.length > 1 || device.name.includes('-mig-');
  device.parentUuid = (isPart && uuids.find((uuid) => uuid.startsWith('GPU-'))) || null;
  device.uuid = uuids.find((uuid) => uuid !== device.parentUuid) ?? null;
}

/** Fills in the keys that an earlier release did not write. */
function migrate(saved: Saved): Snapshot {
  for (const pod of [saved, ...saved.checkpoints].flatMap(({ pods }) => pods))
    for (const container of pod.containers) container.listedBy ??= pod.listedBy;
  for (const { devices } of saved.evidence.slices ?? []) devices.forEach(nameAliases);
  const bareCaveats = saved.caveats.filter((caveat) => !saved.gaps.some(({ message }) => message === caveat));
  return withGaps(
    { ...saved, reports: saved.reports ?? topicsOf(saved.apis) },
    bareCaveats.map((caveat) => newGap('saved-caveat', caveat)),
  );
}

/** Keys that a newer podres wrote. */
function droppedKeys(document: unknown, kept: object, path = ''): string[] {
  const keys = isTree(document) ? Object.keys(document) : [];
  return without(keys, Object.keys(kept)).map((key) => path + key.slice(0, 60));
}

function restore(saved: Saved, document: unknown): Snapshot {
  const dropped = [
    ...droppedKeys(document, saved),
    ...droppedKeys((document as Tree).evidence, saved.evidence, 'evidence.'),
  ];
  return withGaps(normaliseSnapshot(migrate(saved)), unknownFieldGaps(new Set(dropped)));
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
