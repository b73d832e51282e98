// The devices of a node's slices, and which of them a new claim could not be given.
import { deviceKey, pooledId } from '../model/allocation.ts';
import { groupsOf, indexBy, keyOf, sum, unique } from '../model/collections.ts';
import { isBlocking } from '../model/dra.ts';
import type { Counter, Taint } from '../model/schema/dra.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { OfferedDevice } from './rows.ts';

function matches(pattern: Record<string, string | null>, fields: Record<string, string | null>): boolean {
  return Object.entries(pattern).every(([key, value]) => value === null || value === (fields[key] ?? ''));
}

export function sliceDevices({
  evidence: { slices = [], taints: rules = [], claims = [] },
}: Snapshot): Map<string, OfferedDevice> {
  // A monitoring pod tolerates every taint, which says nothing about the device.
  const tolerations = claims.flatMap(({ devices }) =>
    devices.flatMap((device) =>
      device.isAdmin ? [] : device.tolerations.map((toleration) => ({ ...device, toleration })),
    ),
  );
  const all = slices.flatMap(({ driver, pool, devices }) =>
    devices.map((device) => {
      const place = { driver, pool, device: device.name };
      const added = rules.flatMap(({ taint, ...selector }) => (matches(selector, place) ? taint : []));
      const taints = [...device.taints, ...added].filter(isBlocking);
      // A claim that names the taint shows that it reserves devices, here and on the node's other devices.
      const isTolerated = (taint: Taint): boolean =>
        tolerations.some(
          ({ toleration, ...held }) =>
            held.driver === driver &&
            matches(toleration, taint) &&
            (toleration.key || pooledId(held) === pooledId(place)),
        );
      const isTainted = device.isTainted || taints.length > 0;
      const isReserved = taints.length > 0 && taints.every(isTolerated);
      return { ...device, taints, isTainted, isReserved, resource: driver, pool, id: pooledId(place) };
    }),
  );
  return indexBy(all, deviceKey);
}

/** The scheduler gives out no device of a pool that lacks a slice, or that names a device twice. */
export interface UnusablePool {
  resource: string;
  pool: string;
  sliceCount: number;
  missingSlices: number;
  duplicates: string[];
}

export function unusablePools({ evidence: { slices = [] } }: Snapshot): UnusablePool[] {
  return groupsOf(slices, ({ driver, pool }) => keyOf(driver, pool)).flatMap((group) => {
    const [{ driver: resource, pool, sliceCount }] = group;
    const missingSlices = Math.min(...group.map((slice) => slice.missingSlices));
    const ids = group.flatMap(({ devices }) => devices.map(({ name }) => pooledId({ pool, device: name })));
    const duplicates = groupsOf(ids, String).flatMap(([id, again]) => (again ? id : []));
    return missingSlices + duplicates.length > 0 ? { resource, pool, sliceCount, missingSlices, duplicates } : [];
  });
}

function inPool(resource: string, pool: string, counters: Counter[]): Counter[] {
  return counters.map(({ name, amount }) => ({ name: keyOf(resource, pool, name), amount }));
}

function needsOf({ resource, pool, consumes }: OfferedDevice): Counter[] {
  return inPool(resource, pool, consumes);
}

/** For each counter that these devices draw on: who does, and what is left. Amounts have up to three decimals. */
function balancesOf<T extends OfferedDevice>(
  counters: Counter[],
  taken: T[],
): Map<string, { devices: T[]; left: number | null }> {
  const totals = indexBy(counters, ({ name }) => name);
  const draws = taken.flatMap((device) => needsOf(device).map((counter) => ({ ...counter, device })));
  return new Map(
    groupsOf(draws, ({ name }) => name).map((group) => {
      const total = totals.get(group[0].name)?.amount;
      const left = total === undefined ? null : Number((total - sum(group.map(({ amount }) => amount))).toFixed(3));
      return [group[0].name, { devices: group.map(({ device }) => device), left }];
    }),
  );
}

/** The partitions of one device draw on the same counters, so those that are taken can leave too little for another. */
export function overlapTest(counters: Counter[], taken: OfferedDevice[]): (device: OfferedDevice) => boolean {
  const balances = balancesOf(counters, taken);
  return (device: OfferedDevice): boolean =>
    needsOf(device).some(({ name, amount }) => balances.has(name) && amount > (balances.get(name)?.left ?? -1));
}

/** The groups of these devices that together take more of a counter than there is, one for each set of counters. */
export function overdrawers<T extends OfferedDevice>(counters: Counter[], taken: T[]): T[][] {
  const overdrawn = [...balancesOf(counters, taken)].filter(([, { left }]) => (left ?? 0) < 0);
  return groupsOf(overdrawn, ([name]) => name.slice(0, name.lastIndexOf('/'))).map((group) =>
    unique(group.flatMap(([, { devices }]) => devices)),
  );
}

export function countersOf({ evidence }: Snapshot): Counter[] {
  return (evidence.slices ?? []).flatMap(({ driver, pool, counters }) => inPool(driver, pool, counters));
}
