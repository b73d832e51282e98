// A DRA device reaches the runtime as CDI names. List and the DRA checkpoint say whose they are.

import { type ClaimEntry, claimDeviceIds, claimEntries, claimsOf } from '../../model/allocation.ts';
import { groupBy, groupsOf, keyOf, unique } from '../../model/collections.ts';
import { recordedPods } from '../../model/pod.ts';
import type { Runtime } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { DeviceName } from './offers.ts';

/** Gives the claimed devices that these CDI names stand for. */
export function claimedDeviceFinder(snapshot: Snapshot): (names: string[]) => DeviceName[] {
  const entries = claimEntries(claimsOf(recordedPods(snapshot)));
  const byCdi = groupBy(
    entries.flatMap((entry) => entry.device.cdi.map((name) => ({ name, entry }))),
    ({ name }) => name,
  );
  // A driver can add one name to all its devices. Such a name, seen in several claims, stands for none of them.
  const standsForDevice = (uses: { entry: ClaimEntry }[]): boolean =>
    unique(uses.map(({ entry: { claim } }) => keyOf(claim.namespace, claim.name))).length === 1 ||
    unique(uses.map(({ entry }) => claimDeviceIds(entry.device).join())).length === 1;
  // Each pod that shares a device has an entry for it.
  const distinct = (uses: { entry: ClaimEntry }[]): ClaimEntry[] =>
    groupsOf(uses, ({ entry: { resource, device } }) =>
      keyOf(resource, claimDeviceIds(device).join(), device.cdi.join()),
    ).map(([{ entry }]) => entry);
  const telling = new Map(
    [...byCdi].filter(([, uses]) => standsForDevice(uses)).map(([name, uses]) => [name, distinct(uses)]),
  );
  return (names: string[]): DeviceName[] => {
    const given = new Set(names);
    return unique(names.flatMap((name) => telling.get(name) ?? []))
      .filter(({ device }) => device.cdi.every((name) => given.has(name)))
      .flatMap(({ resource, device }) => claimDeviceIds(device).map((id) => ({ resource, id })));
  };
}

/** False for a driver whose CDI names this runtime drops, as CRI-O does. A driver without any gives nothing to look for. */
export function driverTest(runtime: Runtime, snapshot: Snapshot, found: DeviceName[]): (driver: string) => boolean {
  const entries = runtime.name === 'cri-o' ? claimEntries(claimsOf(recordedPods(snapshot))) : [];
  const unseen = new Set(entries.flatMap(({ resource, device }) => (device.cdi.length > 0 ? resource : [])));
  for (const { resource } of found) unseen.delete(resource);
  return (driver: string): boolean => !unseen.has(driver);
}
