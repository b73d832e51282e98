// The part of an inventory that a device's name and the filters ask for.
import { CPU } from '../../model/allocation.ts';
import { keyOf, unique } from '../../model/collections.ts';
import { deviceIdMatcher } from '../../model/device-id.ts';
import { selectorOf } from '../../model/filter.ts';
import type { DeviceState } from '../../model/inventory.ts';
import type { Inventory, InventoryDevice, ResourceTotal } from '../../model/schema/device-list.ts';
import type { Filter } from '../../model/schema/snapshot.ts';
import { isNumber, parentOf } from '../../model/vendors.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { ContainerRow } from '../../view/rows.ts';

export function picksHolders({ namespace, pod, container, holding }: Filter): boolean {
  return holding || [namespace, pod, container].some((value) => value !== null);
}

/** GKE's and Intel's IDs are made of the last part of a device node. */
function spellings(name: string): string[] {
  const last = name.startsWith('/dev/') ? name.slice(name.lastIndexOf('/') + 1) : name;
  return last === name || isNumber(last) ? [name] : [name, last];
}

/** The IDs that a plugin answered with this device node. */
function answeredIds(name: string, containers: ContainerRow[]): string[] {
  const matches = deviceIdMatcher(name);
  return containers
    .flatMap(({ responses }) => responses)
    .filter(({ ids, deviceNodes }) => ids.length === 1 && deviceNodes.flatMap(spellings).some(matches))
    .flatMap(({ ids }) => ids.map((id) => parentOf(id) ?? id));
}

/** A part is also found by the names of its whole, and a DRA device, whose ID is `pool/device`, by the device's name. */
function nameTest(
  name: string,
  { containers, deviceIdOf }: NodeView,
  { totals }: Inventory,
): (device: InventoryDevice) => boolean {
  const matchers = unique([...spellings(name.trim()), ...answeredIds(name, containers)]).map(deviceIdMatcher);
  const drivers = new Set(totals.flatMap(({ kind, resource }) => (kind === 'claims' ? resource : [])));
  return (device: InventoryDevice): boolean => {
    const names = [...device.names, ...(deviceIdOf(device)?.row.parent?.names ?? [])];
    return (
      names.flatMap(spellings).some((each) => matchers.some((matches) => matches(each))) ||
      (drivers.has(device.resource) && device.id.toLowerCase().endsWith(`/${name.toLowerCase()}`))
    );
  };
}

/** Totals are the whole node's, so they are left out where only some devices are asked for by name. */
export function selectInventory(all: Inventory, view: NodeView, name: string | undefined, filter: Filter): Inventory {
  const selects = selectorOf(filter);
  const devices = all.devices.filter(
    ({ resource, holders }) => selects.resource(resource) && (!picksHolders(filter) || holders.some(selects.holder)),
  );
  if (name !== undefined)
    return { devices: devices.filter(nameTest(name, view, all)), totals: [], cpus: [], memory: [] };
  return {
    devices,
    totals: all.totals.filter(({ resource }) => selects.resource(resource)),
    cpus: selects.resource(CPU) ? all.cpus : [],
    memory: all.memory.filter(({ type }) => selects.resource(type)),
  };
}

/** The devices in these states, and the totals of the resources that have such a device. */
export function inStates({ devices, totals }: Inventory, states: readonly DeviceState[]): Inventory {
  const shown = devices.filter(({ state }) => states.includes(state));
  const resources = new Set(shown.map(({ node, resource }) => keyOf(node, resource)));
  // From the API server alone, a plugin's devices are only counted.
  const hasSome = (total: ResourceTotal): boolean =>
    resources.has(keyOf(total.node, total.resource)) ||
    (total.kind === 'devices' && states.some((state) => total[state]));
  return { devices: shown, totals: totals.filter(hasSome), cpus: [], memory: [] };
}

export function together(inventories: Inventory[]): Inventory {
  return {
    devices: inventories.flatMap(({ devices }) => devices),
    totals: inventories.flatMap(({ totals }) => totals),
    cpus: inventories.flatMap(({ cpus }) => cpus),
    memory: inventories.flatMap(({ memory }) => memory),
  };
}
