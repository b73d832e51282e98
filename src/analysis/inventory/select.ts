// The part of an inventory that a device's name and the filters ask for.

import { CPU } from '../../model/allocation.ts';
import { unique } from '../../model/collections.ts';
import { deviceIdMatcher } from '../../model/device-id.ts';
import { selectorOf } from '../../model/filter.ts';
import type { Inventory, InventoryDevice } from '../../model/schema/device-list.ts';
import type { Filter, Snapshot } from '../../model/schema/snapshot.ts';
import { isNumber, parentOf } from '../../model/vendors.ts';
import { aliasFinder } from '../../view/claims/offered.ts';
import { allocateResponsesOf } from '../../view/given/id-by-ref.ts';

export function picksHolders({ namespace, pod, container, holding }: Filter): boolean {
  return holding || [namespace, pod, container].some((value) => value !== null);
}

/** GKE's and Intel's IDs are made of the last part of a device node. */
function spellings(name: string): string[] {
  const last = name.startsWith('/dev/') ? name.slice(name.lastIndexOf('/') + 1) : name;
  return last === name || isNumber(last) ? [name] : [name, last];
}

/** The name, and all the other names of the device that it stands for on this node. */
function namesFor(name: string, snapshot: Snapshot): string[] {
  const matches = deviceIdMatcher(name);
  const byHardware = (snapshot.evidence.hardware?.deviceAliases ?? [])
    .map(({ pciAddress, names }) => [pciAddress, ...names].flatMap(spellings))
    .filter((names) => names.some(matches));
  const byPlugin = allocateResponsesOf(snapshot)
    .filter(({ ids, deviceNodes }) => ids.length === 1 && deviceNodes.flatMap(spellings).some(matches))
    .map(({ ids }) => ids.map((id) => parentOf(id) ?? id));
  return [...spellings(name.trim()), ...byHardware.flat(), ...byPlugin.flat()];
}

/** A DRA device's ID is `pool/device`, and is also found by the device's name. */
function nameTest(name: string, snapshot: Snapshot, { totals }: Inventory): (device: InventoryDevice) => boolean {
  const matchers = unique(namesFor(name, snapshot)).map(deviceIdMatcher);
  const aliasesOf = aliasFinder(snapshot);
  const drivers = new Set(totals.flatMap(({ kind, resource }) => (kind === 'claims' ? resource : [])));
  return ({ resource, id }: InventoryDevice): boolean =>
    [id, ...aliasesOf({ resource, id })].some((each) => matchers.some((matches) => matches(each))) ||
    (drivers.has(resource) && id.toLowerCase().endsWith(`/${name.toLowerCase()}`));
}

/** Totals are the whole node's, so they are left out where only some devices are asked for by name. */
export function selectInventory(
  all: Inventory,
  snapshot: Snapshot,
  name: string | undefined,
  filter: Filter,
): Inventory {
  const selects = selectorOf(filter);
  const devices = all.devices.filter(
    ({ resource, holders }) => selects.resource(resource) && (!picksHolders(filter) || holders.some(selects.holder)),
  );
  if (name !== undefined)
    return { devices: devices.filter(nameTest(name, snapshot, all)), totals: [], cpus: [], memory: [] };
  return {
    devices,
    totals: all.totals.filter(({ resource }) => selects.resource(resource)),
    cpus: selects.resource(CPU) ? all.cpus : [],
    memory: all.memory.filter(({ type }) => selects.resource(type)),
  };
}

export function together(inventories: Inventory[]): Inventory {
  return {
    devices: inventories.flatMap(({ devices }) => devices),
    totals: inventories.flatMap(({ totals }) => totals),
    cpus: inventories.flatMap(({ cpus }) => cpus),
    memory: inventories.flatMap(({ memory }) => memory),
  };
}
