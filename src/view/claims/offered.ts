// The devices of a node's slices, and which of them a new claim could not be given.

import { deviceKey, pooledId } from '../../model/allocation.ts';
import { groupBy, indexBy, keyOf, sum } from '../../model/collections.ts';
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

/** The partitions of one device draw on the same counters, so those that are taken can leave too little for another. */
export function overlapTest({ evidence }: Snapshot, taken: OfferedDevice[]): (device: OfferedDevice) => boolean {
  const needsOf = ({ resource, pool, consumes }: OfferedDevice): Counter[] => inPool(resource, pool, consumes);
  const counters = (evidence.slices ?? []).flatMap(({ driver, pool, counters }) => inPool(driver, pool, counters));
  const totals = indexBy(counters, ({ name }) => name);
  const drawn = groupBy(taken.flatMap(needsOf), ({ name }) => name);
  const left = new Map(
    [...drawn].map(([name, group]) => [name, (totals.get(name)?.amount ?? 0) - sum(group.map(({ amount }) => amount))]),
  );
  return (device: OfferedDevice): boolean =>
    needsOf(device).some(({ name, amount }) => amount > (left.get(name) ?? amount));
}
