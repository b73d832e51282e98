import type { DeviceUse } from '../../model/allocation.ts';
import { awaitsApiServer } from '../../model/api-server.ts';
import { groupsOf, keyOf, unique } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import { podKey } from '../../model/identity.ts';
import type { WitnessedHolder } from '../../model/schema/device-list.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { ResourceKind } from '../../model/snapshot.ts';

/** Nothing is free unless the source shows every holder of that kind. */
export function showsEveryHolder(snapshot: Snapshot, kind: ResourceKind): boolean {
  const isComplete = snapshot.filters.length === 0 && snapshot.settled !== false && !awaitsApiServer(snapshot);
  return isComplete && snapshot.reports.includes(kind);
}

/** Each container once, with all who say that it holds the device. */
export function holdersOf(uses: DeviceUse[]): WitnessedHolder[] {
  const allocations = uses.map(({ allocation }) => allocation);
  return groupsOf(allocations, ({ pod, container }) => keyOf(podKey(pod), pod.uid, container)).map((group) => ({
    ...holderOf(group[0].pod, group[0].container),
    witnesses: unique(group.map(({ witness }) => witness)),
  }));
}
