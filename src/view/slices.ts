// The devices of a node's slices, and which of them a new claim could not be given.
import { deviceKey, pooledId } from '../model/allocation.ts';
import { groupsOf, indexBy, keyOf, sum, unique } from '../model/collections.ts';
import type { Counter } from '../model/schema/dra.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { OfferedDevice } from './rows.ts';

export function sliceDevices({ evidence }: Snapshot): Map<string, OfferedDevice> {
  const all = (evidence.slices ?? []).flatMap(({ driver: resource, pool, devices }) =>
    devices.map((device) => ({ ...device, resource, pool, id: pooledId({ pool, device: device.name }) })),
  );
  return indexBy(all, deviceKey);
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
