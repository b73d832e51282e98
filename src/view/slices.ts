// The devices of a node's slices, and which of them a new claim could not be given.
import { deviceKey, pooledId } from '../model/allocation.ts';
import { flatMapped, groupsOf, indexBy, keyOf, sum, unique } from '../model/collections.ts';
import { isBlocking } from '../model/dra.ts';
import type { AllocatedDevice, Counter, Taint } from '../model/schema/dra.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { OfferedDevice } from './rows.ts';

function matches(pattern: Record<string, string | null>, fields: Record<string, string | null>): boolean {
  return Object.entries(pattern).every(([key, value]) => value === null || value === (fields[key] ?? ''));
}

/** A toleration that names the taint counts for all the driver's devices: it shows that the taint reserves them. */
function tolerates(held: AllocatedDevice, taint: Taint, driver: string, id: string): boolean {
  // A monitoring pod tolerates every taint, which says nothing about the device.
  if (held.isAdmin || held.driver !== driver) return false;
  return held.tolerations.some((toleration) => matches(toleration, taint) && (toleration.key || pooledId(held) === id));
}

export function sliceDevices({ evidence }: Snapshot): Map<string, OfferedDevice> {
  const allocated = (evidence.claims ?? []).flatMap(({ devices }) => devices);
  const all = (evidence.slices ?? []).flatMap(({ driver, pool, devices }) =>
    devices.map((device) => {
      const place = { driver, pool, device: device.name };
      const id = pooledId(place);
      const added = evidence.taints?.flatMap(({ taint, ...selector }) => (matches(selector, place) ? taint : []));
      const taints = [...device.taints, ...(added ?? [])].filter(isBlocking);
      const isTolerated = (taint: Taint): boolean => allocated.some((held) => tolerates(held, taint, driver, id));
      const isReserved = taints.length > 0 && taints.every(isTolerated);
      return {
        ...device,
        taints,
        isTainted: device.isTainted || taints.length > 0,
        isReserved,
        resource: driver,
        pool,
        id,
      };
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
    const names = flatMapped(group, ({ devices }) => devices.map(({ name }) => name)).sort();
    const duplicates = unique(names.filter((name, at) => name === names[at + 1])).map((device) =>
      pooledId({ pool, device }),
    );
    return missingSlices + duplicates.length > 0 ? { resource, pool, sliceCount, missingSlices, duplicates } : [];
  });
}

function inPool(resource: string, pool: string, counters: Counter[]): Counter[] {
  return counters.map(({ name, amount }) => ({ name: keyOf(resource, pool, name), amount }));
}

function needsOf({ resource, pool, consumes }: OfferedDevice): Counter[] {
  return inPool(resource, pool, consumes);
}

/** For each counter that these devices draw on: which of them do, and what is left. Amounts have up to three decimals. */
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
export function overcommitted<T extends OfferedDevice>(counters: Counter[], taken: T[]): T[][] {
  const overdrawn = [...balancesOf(counters, taken)].filter(([, { left }]) => (left ?? 0) < 0);
  return groupsOf(overdrawn, ([name]) => name.slice(0, name.lastIndexOf('/'))).map((group) =>
    unique(group.flatMap(([, { devices }]) => devices)),
  );
}

export function countersOf({ evidence }: Snapshot): Counter[] {
  return (evidence.slices ?? []).flatMap(({ driver, pool, counters }) => inPool(driver, pool, counters));
}
