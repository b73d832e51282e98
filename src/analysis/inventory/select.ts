// The part of the inventories that an ID and the filters ask for.
import { deviceIdMatcher } from '../../model/device-id.ts';
import { selectorOf } from '../../model/filter.ts';
import { CPU } from '../../model/holding.ts';
import type { Inventory, InventoryDevice } from '../../model/inventory.ts';
import type { Filter } from '../../model/snapshot.ts';

export function picksHolders({ namespace, pod, container, holding }: Filter): boolean {
  return holding || [namespace, pod, container].some((value) => value !== null);
}

/** A DRA device's ID is `pool/device`, and is also found by the device's name. */
function idTest(id: string | undefined): (device: InventoryDevice) => boolean {
  if (id === undefined) return () => true;
  const matches = deviceIdMatcher(id);
  return (device: InventoryDevice): boolean =>
    matches(device.id) || device.id.toLowerCase().endsWith(`/${id.toLowerCase()}`);
}

/** Totals are the whole node's, so they are left out where only some devices are asked for by ID. */
export function selectInventory(inventories: Inventory[], id: string | undefined, filter: Filter): Inventory {
  const selects = selectorOf(filter);
  const hasId = idTest(id);
  const wholes = id === undefined ? inventories : [];
  return {
    devices: inventories
      .flatMap(({ devices }) => devices)
      .filter((device) => selects.resource(device.resource) && hasId(device))
      .filter(({ holders }) => !picksHolders(filter) || holders.some(selects.holder)),
    totals: wholes.flatMap(({ totals }) => totals).filter(({ resource }) => selects.resource(resource)),
    cpus: selects.resource(CPU) ? wholes.flatMap(({ cpus }) => cpus) : [],
    memory: wholes.flatMap(({ memory }) => memory).filter(({ type }) => selects.resource(type)),
  };
}
