import { awaitsApiServer } from '../../model/api-server.ts';
import { groupsOf, unique } from '../../model/collections.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import type { WitnessedHolder } from '../../model/schema/device-list.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { ResourceKind } from '../../model/snapshot.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { ContainerRow, GivenUse, Use } from '../../view/rows.ts';

/** Nothing is free unless the source shows every holder of that kind. */
export function showsEveryHolder(snapshot: Snapshot, kind: ResourceKind): boolean {
  const isComplete = snapshot.filters.length === 0 && snapshot.settled !== false && !awaitsApiServer(snapshot);
  return isComplete && snapshot.reports.includes(kind);
}

export interface Witnessed {
  container: ContainerRow;
  witness: EvidenceName;
}

export function asWitnessed(use: Use | GivenUse): Witnessed {
  return { container: use.container, witness: 'allocation' in use ? use.allocation.witness : 'runtime' };
}

/** Each container once, with all who say that it holds the device. */
export function holdersOf(all: Witnessed[]): WitnessedHolder[] {
  return groupsOf(all, ({ container }) => container).map((group) => ({
    ...holderOfRow(group[0].container),
    witnesses: unique(group.map(({ witness }) => witness)),
  }));
}
