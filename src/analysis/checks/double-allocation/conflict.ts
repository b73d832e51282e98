// Shared by the conflicts within one view and those that only a diff can see.

import {
  type Allocation,
  type DeviceUse,
  describeResources,
  deviceUsesOf,
  type Resources,
} from '../../../model/allocation.ts';
import { type Group, groupBy, groupsOf, keyOf, once, unique } from '../../../model/collections.ts';
import { holderLabel, holderOf, newFinding } from '../../../model/finding.ts';
import { someOf } from '../../../model/phrases.ts';
import type { Finding, Holder } from '../../../model/schema/report.ts';
import { showsDevices } from '../../../view/given/witness.ts';
import type { NodeView } from '../../../view/index.ts';

export interface Conflict extends Resources {
  allocations: Allocation[];
}

/** Whether the runtime would show that holder's devices, so that its word counts and not the kubelet's. */
export function runtimeShows({ runtimeView }: NodeView): (allocation: Allocation) => boolean {
  if (!runtimeView) return () => false;
  const shows = once(() => showsDevices(runtimeView));
  return ({ kind, pod, container, resource }: Allocation): boolean =>
    kind === 'devices' && shows()(pod, container, resource);
}

/** The grips of each ID that more than one holding has. */
export function contestedIds(allocations: Allocation[]): DeviceUse[][] {
  return groupsOf(allocations, ({ kind, resource }) => keyOf(kind, resource))
    .filter((group) => group.length > 1)
    .flatMap((group) => [...groupBy(deviceUsesOf(group), (use) => use.id).values()])
    .filter((uses) => uses.length > 1);
}

/** IDs that the same holdings contest are one conflict. */
export function conflictsOf(contested: DeviceUse[][]): Conflict[] {
  const numbers = new Map<Allocation, number>();
  const numberOf = ({ allocation }: DeviceUse): number =>
    numbers.get(allocation) ?? numbers.set(allocation, numbers.size).size - 1;
  return groupsOf(contested, (uses) => uses.map(numberOf).join()).flatMap((group) => {
    const allocations = group[0].map((use) => use.allocation);
    const ids = group.flatMap(([use]) => use?.id ?? []);
    return allocations[0] ? [{ kind: allocations[0].kind, resource: allocations[0].resource, ids, allocations }] : [];
  });
}

export function doubleAllocation(
  contested: Conflict,
  { others, ...judged }: Pick<Finding, 'severity' | 'certainty' | 'hint'> & { others: string },
): Finding {
  const holders = contested.allocations.map(({ pod, container }) => holderOf(pod, container));
  const [holder, ...otherHolders] = holders as Group<Holder>;
  const names = someOf(otherHolders.map(holderLabel), 4);
  return newFinding({
    code: 'double-allocation',
    ...judged,
    ...holder,
    resource: contested.resource,
    ids: contested.ids,
    otherHolders,
    witnesses: unique(contested.allocations.map(({ witness }) => witness)),
    message: `${holderLabel(holder)} holds ${describeResources(contested)}, which ${names} ${others}.`,
  });
}
