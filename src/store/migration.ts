// All that the files of earlier releases need. No other code knows what those releases wrote.
import type { InferOutput } from 'valibot';
import type { Boot } from '../model/clock.ts';
import { newGap, withGaps } from '../model/gap.ts';
import { topicsOf } from '../model/listing.ts';
import { OF_REPLICA_SET, withReplacements } from '../model/pod.ts';
import type { SliceDevice } from '../model/schema/dra.ts';
import type { Snapshot, snapshotSchema } from '../model/schema/snapshot.ts';
import { isPciAddress } from '../model/vendors.ts';

export type SavedSnapshot = InferOutput<typeof snapshotSchema>;

/** Earlier releases saved a DRA device's UUID, parent and PCI address in one list. */
function nameAliases(device: SliceDevice): void {
  if (device.uuid ?? device.parentUuid ?? device.pciAddress) return;
  const uuids = device.aliases.filter((alias) => !isPciAddress(alias));
  device.pciAddress = device.aliases.find(isPciAddress) ?? null;
  const isPart = uuids.length > 1 || device.name.includes('-mig-');
  device.parentUuid = (isPart && uuids.find((uuid) => uuid.startsWith('GPU-'))) || null;
  device.uuid = uuids.find((uuid) => uuid !== device.parentUuid) ?? null;
}

/** Fills in the keys that an earlier release did not write. */
export function migrateSnapshot(saved: SavedSnapshot): Snapshot {
  for (const { pods } of [saved, ...saved.checkpoints])
    for (const pod of pods) for (const container of pod.containers) container.listedBy ??= pod.listedBy;
  for (const { devices } of saved.evidence.slices ?? []) devices.forEach(nameAliases);
  // Earlier releases saved no workload, but the name of a Deployment's pod shows it.
  for (const pod of saved.podList ?? [])
    if (pod.controller === 'ReplicaSet' && OF_REPLICA_SET.test(pod.name))
      pod.workload ??= { kind: 'Deployment', name: pod.name.replace(OF_REPLICA_SET, '') };
  const bareCaveats = saved.caveats.filter((caveat) => !saved.gaps.some(({ message }) => message === caveat));
  const gaps = bareCaveats.map((caveat) => newGap('saved-caveat', caveat));
  const podList = saved.podList && withReplacements(saved.podList);
  return withGaps({ ...saved, reports: saved.reports ?? topicsOf(saved.apis), podList }, gaps);
}

/** After the clock had gone back, earlier recorders dated each entry 1 ms after the one before. They saved no uptime. */
export function hasMadeUpTimes(boot: Boot | null, times: () => number[]): boolean {
  return boot === null && times().some((time, index, all) => all[index + 1] === time + 1);
}
