// Every device of a node, with its state and its holders.

import { awaitsApiServer } from '../../model/api-server.ts';
import { compareText, groupBy, groupsOf, indexBy, keyOf, sum } from '../../model/collections.ts';
import { offeredDevices } from '../../model/evidence.ts';
import { holderOf } from '../../model/finding.ts';
import { CPU, type Holding, holdingsOf } from '../../model/holding.ts';
import type { DeviceState, Inventory, InventoryDevice, ResourceTotal } from '../../model/inventory.ts';
import { normaliseDevices } from '../../model/normalise.ts';
import { isFinished } from '../../model/pod.ts';
import type { Device, ResourceKind, Snapshot } from '../../model/snapshot.ts';
import { gripsOf } from '../conflict.ts';
import { withoutPools } from '../cpu-pool.ts';
import { hiddenHoldings } from '../hidden-holdings.ts';
import { viewOf } from '../view.ts';
import { cpuOccupancy, memoryOccupancy } from './occupancy.ts';

/** Nothing is free unless the source shows every holder of that kind. */
function showsEveryHolder(snapshot: Snapshot, kind: ResourceKind): boolean {
  const isWhole = snapshot.filters.length === 0 && snapshot.settled !== false && !awaitsApiServer(snapshot);
  return isWhole && snapshot.reports.includes(kind);
}

function pluginDevices(snapshot: Snapshot, holdings: Holding[], offered: Device[] | null): InventoryDevice[] {
  const keyOfDevice = ({ resource, id }: Device): string => keyOf(resource, id);
  const grips = groupBy(gripsOf(holdings), ({ holding, id }) => keyOf(holding.resource, id));
  const offeredIds = new Set(offered?.map(keyOfDevice));
  const containers = [...snapshot.pods, ...snapshot.checkpoints.flatMap(({ pods }) => pods)].flatMap(
    (pod) => pod.containers,
  );
  // Old kubelets put devices without topology on node 0 in List, so the allocatable reply is believed first.
  const described = indexBy(snapshot.allocatable?.devices ?? [], keyOfDevice);
  const known = normaliseDevices([...(offered ?? []), ...containers.flatMap(({ devices }) => devices)]);
  const knowsFree = showsEveryHolder(snapshot, 'devices');
  return known.flatMap((device) => {
    const key = keyOfDevice(device);
    const holders = grips.get(key)?.map(({ holding }) => holderOf(holding.pod, holding.container)) ?? [];
    const isOffered = offeredIds.has(key);
    if (holders.length === 0 && !(isOffered && knowsFree)) return [];
    const state: DeviceState = holders.length === 0 ? 'free' : offered && !isOffered ? 'unavailable' : 'held';
    return { node: snapshot.node, ...(described.get(key) ?? device), state, holders };
  });
}

function claimDevices(snapshot: Snapshot, holdings: Holding[]): InventoryDevice[] {
  return groupsOf(gripsOf(holdings), ({ holding, id }) => keyOf(holding.resource, id)).map((grips) => ({
    node: snapshot.node,
    resource: grips[0].holding.resource,
    id: grips[0].id,
    numaNodes: [],
    state: 'held',
    holders: grips.map(({ holding }) => holderOf(holding.pod, holding.container)),
  }));
}

function deviceTotals(devices: InventoryDevice[], kind: ResourceKind, knowsFree: boolean): ResourceTotal[] {
  return groupsOf(devices, (device) => device.resource).map((group) => {
    const count = (state: DeviceState): number => group.filter((device) => device.state === state).length;
    const [held, free] = [count('held'), count('free')];
    const [{ node, resource }] = group;
    const allocatable = knowsFree ? held + free : null;
    return {
      node,
      resource,
      kind,
      allocatable,
      held,
      free: knowsFree ? free : null,
      unavailable: count('unavailable'),
    };
  });
}

export function inventoryOf(whole: Snapshot): Inventory {
  const snapshot = withoutPools(whole);
  const view = viewOf(snapshot);
  const offered = offeredDevices(snapshot);
  // Without allocatable, a finished pod's stale entry is all that is known of its device.
  const stale = offered ? [] : snapshot.pods.filter((pod) => isFinished(pod, snapshot)).flatMap(holdingsOf);
  const holdings = groupBy(
    [...view.holdings, ...hiddenHoldings(view), ...stale.filter(({ kind }) => kind === 'devices')],
    (holding) => holding.kind,
  );
  const plugins = pluginDevices(snapshot, holdings.get('devices') ?? [], offered);
  const claims = claimDevices(snapshot, holdings.get('claims') ?? []);
  const heldCpus = (holdings.get('cpus') ?? []).flatMap(({ ids }) => ids.map(Number));
  const cpus = cpuOccupancy(snapshot, heldCpus, showsEveryHolder(snapshot, 'cpus'));
  const { blocks, totals: memoryTotals } = memoryOccupancy(snapshot, showsEveryHolder(snapshot, 'memory'));

  const totals = [
    ...deviceTotals(plugins, 'devices', offered !== null && showsEveryHolder(snapshot, 'devices')),
    ...deviceTotals(claims, 'claims', false),
  ];
  if (cpus[0]) {
    const held = sum(cpus.map(({ heldIds }) => heldIds.length));
    const free = cpus[0].freeIds && sum(cpus.map(({ freeIds }) => freeIds?.length ?? 0));
    const allocatable = free === null ? null : held + free;
    totals.push({ node: snapshot.node, resource: CPU, kind: 'cpus', allocatable, held, free, unavailable: 0 });
  }
  const devices = [...plugins, ...claims].sort(
    (a, b) => compareText(a.resource, b.resource) || compareText(a.id, b.id),
  );
  return { devices, totals: [...totals, ...memoryTotals], cpus, memory: blocks };
}
