// The devices of a node's slices, and which of them a new claim could not be given.

import { deviceKey, pooledId } from '../../model/allocation.ts';
import { groupsOf, indexBy, keyOf, sum, unique } from '../../model/collections.ts';
import type { Counter, SliceDevice } from '../../model/schema/dra.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';

export interface OfferedDevice extends SliceDevice {
  resource: string;
  pool: string;
  id: string;
}

type Named = Pick<OfferedDevice, 'resource' | 'id'>;

export function sliceDevices({ evidence }: Snapshot): Map<string, OfferedDevice> {
  const all = (evidence.slices ?? []).flatMap(({ driver: resource, pool, devices }) =>
    devices.map((device) => ({ ...device, resource, pool, id: pooledId({ pool, device: device.name }) })),
  );
  return indexBy(all, deviceKey);
}

/** A DRA device's UUID, its parent's, and its PCI address. */
export function aliasFinder(snapshot: Snapshot): (device: Named) => string[] {
  const devices = sliceDevices(snapshot);
  return (device: Named): string[] => devices.get(deviceKey(device))?.aliases ?? [];
}

function inPool(resource: string, pool: string, counters: Counter[]): Counter[] {
  return counters.map(({ name, amount }) => ({ name: keyOf(resource, pool, name), amount }));
}

function needsOf({ resource, pool, consumes }: OfferedDevice): Counter[] {
  return inPool(resource, pool, consumes);
}

/** For each counter that these devices draw on: who does, and what is left. Amounts have up to three decimals. */
function balancesOf<T extends OfferedDevice>(
  { evidence }: Snapshot,
  taken: T[],
): Map<string, { devices: T[]; left: number | null }> {
  const counters = (evidence.slices ?? []).flatMap(({ driver, pool, counters }) => inPool(driver, pool, counters));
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
export function overlapTest(snapshot: Snapshot, taken: OfferedDevice[]): (device: OfferedDevice) => boolean {
  const balances = balancesOf(snapshot, taken);
  return (device: OfferedDevice): boolean =>
    needsOf(device).some(({ name, amount }) => balances.has(name) && amount > (balances.get(name)?.left ?? -1));
}

/** The groups of these devices that together take more of a counter than there is, one for each set of counters. */
export function overdrawers<T extends OfferedDevice>(snapshot: Snapshot, taken: T[]): T[][] {
  const overdrawn = [...balancesOf(snapshot, taken)].filter(([, { left }]) => (left ?? 0) < 0);
  return groupsOf(overdrawn, ([name]) => name.slice(0, name.lastIndexOf('/'))).map((group) =>
    unique(group.flatMap(([, { devices }]) => devices)),
  );
}
