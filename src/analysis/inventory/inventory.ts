// Every device of a node with its state and its holders, and the totals of each resource.
import { resourcesIn } from '../../model/allocation.ts';
import { compareText, groupBy, groupsOf, indexBy, keyOf, sortedText, sum, unique } from '../../model/collections.ts';
import { deviceIdMatcher } from '../../model/device-id.ts';
import { CPU, DEVICE_STATES, type DeviceState, type ResourceKind } from '../../model/enums.ts';
import { selectorOf } from '../../model/filter.ts';
import { missingEvidence, unreadEvidence } from '../../model/gap.ts';
import type { Inventory, InventoryDevice, ResourceTotal } from '../../model/schema/device-list.ts';
import type { Filter, Gap } from '../../model/schema/snapshot.ts';
import { isNumber, parentOf } from '../../model/vendors.ts';
import { podDemandOf } from '../../view/demand.ts';
import { hasWholeList, showsEveryHolder } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { ContainerRow } from '../../view/rows.ts';
import { unprovenOffers } from '../checks/device-not-allocatable.ts';
import { runtimeGaps } from '../checks/runtime-gaps.ts';
import { claimInventory, devicesBehindTokens, pluginDevices, unnamedDevices, unofferedDevices } from './devices.ts';
import { cpuOccupancy, memoryOccupancy, newTotal } from './occupancy.ts';

function totalsOf(devices: InventoryDevice[], kind: ResourceKind, view: NodeView): ResourceTotal[] {
  return groupsOf(devices, ({ resource }) => resource).map((group) => {
    const byState = groupBy(group, ({ state }) => state);
    const counts = Object.fromEntries(DEVICE_STATES.map((state) => [state, byState.get(state)?.length ?? 0]));
    const allocatable = group.length - (counts.unavailable ?? 0);
    return newTotal(view, group[0].resource, kind, { ...counts, allocatable });
  });
}

function pluginTotals(devices: InventoryDevice[], view: NodeView): ResourceTotal[] {
  const named = indexBy(totalsOf(devices, 'devices', view), ({ resource }) => resource);
  const isKnown = view.knowsOffer && showsEveryHolder(view, 'devices');
  // An unhealthy device is in no answer of the kubelet, so it may have no ID. The Node still counts it.
  const short = view.resources().filter(({ unavailable }) => unavailable > 0);
  return sortedText([...named.keys(), ...resourcesIn(short)]).map((resource) => {
    const total = named.get(resource) ?? newTotal(view, resource, 'devices', { allocatable: 0, held: 0, free: 0 });
    const unavailable = Math.max(total.unavailable ?? 0, view.resourceOf(resource).unavailable);
    return { ...total, unavailable, ...(!isKnown && { allocatable: null, free: null }) };
  });
}

/** Without the kubelet's answer a plugin's devices have no IDs. The Node and the pods' requests only count them. */
function countedTotals(view: NodeView): ResourceTotal[] {
  const demands = view.pods.flatMap(({ status, isFinished }) => (status && !isFinished ? podDemandOf(status) : []));
  const asked = groupBy(demands, ({ resource }) => resource);
  return sortedText([...resourcesIn(view.resources()), ...asked.keys()]).map((resource) => {
    const row = view.resourceOf(resource);
    const allocatable = view.sources.node ? (row.counted?.allocatable ?? 0) : null;
    const held = hasWholeList(view, 'pods') ? sum(asked.get(resource)?.map(({ amount }) => amount) ?? []) : null;
    const free = allocatable === null || held === null ? null : Math.max(0, allocatable - held);
    const unavailable = view.sources.node ? row.unavailable : null;
    return newTotal(view, resource, 'devices', { allocatable, held, free, unavailable });
  });
}

function inventoryGaps(view: NodeView, totals: ResourceTotal[]): Gap[] {
  const { sources } = view;
  const plugins = totals.filter(({ kind }) => kind === 'devices');
  if (view.reports.length === 0) {
    const lacking = [
      unreadEvidence('pods', 'Without the pod list, what is held is unknown.'),
      unreadEvidence('node', 'Without the Node, what is offered is unknown.'),
    ].filter(({ evidence }) => evidence && !sources[evidence] && !view.gaps.some((gap) => gap.evidence === evidence));
    return plugins.length > 0 || totals.length === 0 ? lacking : [];
  }
  // The kubelet calls a device free also when it has forgotten the holder.
  const restsOnKubelet = plugins.some(({ free }) => free) && !sources.pods;
  const lacksTotals = totals.some(({ free, kind }) => free === null && kind !== 'claims') && !sources.allocatable;
  return [
    ...(restsOnKubelet && !sources.runtime ? [missingEvidence('pods', ['request-unmet'])] : []),
    ...(restsOnKubelet ? runtimeGaps(view) : []),
    ...(sources.allocatable ? unprovenOffers(view) : []),
    ...(lacksTotals ? [missingEvidence('allocatable', ['device-not-allocatable'])] : []),
  ];
}

export function inventoryOf(view: NodeView): Inventory & { gaps: Gap[] } {
  const plugins = [...pluginDevices(view), ...unofferedDevices(view, 'devices')];
  const behindTokens = devicesBehindTokens(view, plugins);
  const claims = claimInventory(view);
  const claimed = [...claims.devices, ...unofferedDevices(view, 'claims')];

  const [cpus, memory] = [cpuOccupancy(view), memoryOccupancy(view)];
  // The totals count the kubelet's IDs only.
  const totals = [
    ...(view.reports.length > 0 ? pluginTotals(plugins, view) : []),
    ...totalsOf(claimed, 'claims', view).map((total) => ({
      ...total,
      allocatable: claims.knowsOffer(total.resource) ? total.allocatable : null,
      held: claims.isComplete ? total.held : total.held || null,
      free: claims.knowsFree(total.resource) ? total.free : null,
    })),
    ...(view.reports.length > 0 ? [] : countedTotals(view)),
    ...cpus.totals,
    ...memory.totals,
  ];
  const devices = [...plugins, ...unnamedDevices(view), ...behindTokens.devices, ...claimed].sort(
    (a, b) => compareText(a.resource, b.resource) || compareText(a.id, b.id),
  );
  const gaps = [...behindTokens.gaps, ...claims.gaps, ...inventoryGaps(view, totals)];
  return { devices, totals, cpus: cpus.blocks, memory: memory.blocks, gaps };
}

/** For a node that is not Ready: no pod can be given its devices, and its records may be old. */
export function withNothingFree({ devices, totals, cpus, memory }: Inventory): Inventory {
  const idle = new Set(resourcesIn(devices.filter(({ state }) => state === 'free')));
  return {
    devices: devices.map((device) => (device.state === 'free' ? { ...device, state: 'unknown' } : device)),
    totals: totals.map((total) => ({
      ...total,
      free: null,
      unknown: total.unknown + (idle.has(total.resource) ? (total.free ?? 0) : 0),
    })),
    cpus: cpus.map((block) => ({ ...block, freeIds: null })),
    memory: memory.map((block) => ({ ...block, freeBytes: null })),
  };
}

// The part of an inventory that a device's name and the filters ask for.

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
    const { row, slice } = deviceIdOf(device) ?? {};
    const names = [...device.names, ...(row?.parent?.names ?? []), ...(slice?.aliases ?? [])];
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
  // Some of a plugin's devices are only counted.
  const hasSome = (total: ResourceTotal): boolean =>
    resources.has(keyOf(total.node, total.resource)) ||
    (total.kind === 'devices' && states.some((state) => total[state]));
  return { devices: shown, totals: totals.filter(hasSome), cpus: [], memory: [] };
}

export function mergeInventories(inventories: Inventory[]): Inventory {
  return {
    devices: inventories.flatMap(({ devices }) => devices),
    totals: inventories.flatMap(({ totals }) => totals),
    cpus: inventories.flatMap(({ cpus }) => cpus),
    memory: inventories.flatMap(({ memory }) => memory),
  };
}
