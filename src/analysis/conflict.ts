// Shared by the conflicts within one view and those that only a diff can see.

import type { Severity } from '../model/catalogue.ts';
import { type Group, groupBy, groupsOf, keyOf, unique } from '../model/collections.ts';
import { holderLabel, holderOf, newFinding } from '../model/finding.ts';
import { describeResources, type Grip, gripsOf, type Holding, type Resources } from '../model/holding.ts';
import { someOf } from '../model/phrases.ts';
import type { Finding, Holder } from '../model/schema/report.ts';
import { showsDevices } from '../view/given/witness.ts';
import type { NodeView } from '../view/index.ts';

export interface Conflict extends Resources {
  holdings: Holding[];
}

/** Whether the runtime would show that holder's devices, so that its word counts and not the kubelet's. */
export function runtimeShows({ sight, snapshot }: NodeView): (holding: Holding) => boolean {
  if (!sight) return () => false;
  let shows: ReturnType<typeof showsDevices> | undefined;
  return ({ kind, pod, container, resource }: Holding): boolean => {
    shows ??= showsDevices(sight, snapshot);
    return kind === 'devices' && shows(pod, container, resource);
  };
}

/** The grips of each ID that more than one holding has. */
export function contestedIds(holdings: Holding[]): Grip[][] {
  return groupsOf(holdings, ({ kind, resource }) => keyOf(kind, resource))
    .filter((group) => group.length > 1)
    .flatMap((group) => [...groupBy(gripsOf(group), (grip) => grip.id).values()])
    .filter((grips) => grips.length > 1);
}

/** IDs that the same holdings contest are one conflict. */
export function conflictsOf(contested: Grip[][]): Conflict[] {
  const numbers = new Map<Holding, number>();
  const numberOf = ({ holding }: Grip): number => numbers.get(holding) ?? numbers.set(holding, numbers.size).size - 1;
  return groupsOf(contested, (grips) => grips.map(numberOf).join()).flatMap((group) => {
    const holdings = group[0].map((grip) => grip.holding);
    const ids = group.flatMap(([grip]) => grip?.id ?? []);
    return holdings[0] ? [{ kind: holdings[0].kind, resource: holdings[0].resource, ids, holdings }] : [];
  });
}

export function doubleAllocation(
  contested: Conflict,
  { severity, others, hint }: { severity: Severity; others: string; hint: string },
): Finding {
  const holders = contested.holdings.map(({ pod, container }) => holderOf(pod, container));
  const [holder, ...otherHolders] = holders as Group<Holder>;
  const names = someOf(otherHolders.map(holderLabel), 4);
  return newFinding({
    code: 'double-allocation',
    severity,
    ...holder,
    resource: contested.resource,
    ids: contested.ids,
    otherHolders,
    witnesses: unique(contested.holdings.map(({ witness }) => witness)),
    message: `${holderLabel(holder)} holds ${describeResources(contested)}, which ${names} ${others}.`,
    hint,
  });
}
