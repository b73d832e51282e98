// Every device of a node with its state and its holders, and the totals of each resource.
import { CPU } from '../../model/allocation.ts';
import { compareText, groupsOf, sum } from '../../model/collections.ts';
import { missingEvidence } from '../../model/gap.ts';
import type { DeviceState } from '../../model/inventory.ts';
import type { CpuOccupancy, Inventory, InventoryDevice, ResourceTotal } from '../../model/schema/device-list.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import type { ResourceKind } from '../../model/snapshot.ts';
import { showsEveryHolder } from '../../view/node-facts.ts';
import { allAllocations, type NodeView } from '../../view/node-view.ts';
import type { DeviceId } from '../../view/rows.ts';
import { unprovenOffers } from '../checks/device-not-allocatable.ts';
import { runtimeGaps } from '../checks/runtime-gaps.ts';
import { claimInventory } from './claims.ts';
import { countedTotals, pluginDevices, unnamedDevices, unofferedDevices } from './devices.ts';
import { cpuOccupancy, memoryOccupancy } from './occupancy.ts';
import { devicesBehindTokens } from './tokens.ts';

function deviceTotals(
  devices: InventoryDevice[],
  kind: ResourceKind,
  knowsFree: (resource: string) => boolean,
): ResourceTotal[] {
  return groupsOf(devices, (device) => device.resource).map((group) => {
    const count = (state: DeviceState): number => group.filter((device) => device.state === state).length;
    const [{ node, resource }] = group;
    const unavailable = count('unavailable');
    return {
      node,
      resource,
      kind,
      allocatable: knowsFree(resource) ? group.length - unavailable : null,
      held: count('held'),
      free: knowsFree(resource) ? count('free') : null,
      unavailable,
      unrecorded: count('unrecorded'),
      unknown: count('unknown'),
    };
  });
}

function cpuTotals(cpus: CpuOccupancy[]): ResourceTotal[] {
  if (!cpus[0]) return [];
  const held = sum(cpus.map(({ heldIds }) => heldIds.length));
  const free = cpus[0].freeIds && sum(cpus.map(({ freeIds }) => freeIds?.length ?? 0));
  const allocatable = free === null ? null : held + free;
  return [
    {
      node: cpus[0].node,
      resource: CPU,
      kind: 'cpus',
      allocatable,
      held,
      free,
      unavailable: 0,
      unrecorded: 0,
      unknown: 0,
    },
  ];
}

/** "Free" is the kubelet's word, and the kubelet is the one that forgets. */
function inventoryGaps(view: NodeView, { totals }: Inventory): Gap[] {
  const { sources } = view;
  const plugins = totals.filter(({ kind }) => kind === 'devices');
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
  const unoffered = unofferedDevices(view);
  const unofferedOf = (wanted: DeviceId['kind']): InventoryDevice[] =>
    unoffered.flatMap(({ kind, ...device }) => (kind === wanted ? device : []));
  const plugins = [...pluginDevices(view), ...unofferedOf('devices')];
  const behindTokens = devicesBehindTokens(view, plugins);
  const claims = claimInventory(view);
  const claimed = [...claims.devices, ...unofferedOf('claims')];

  const heldCpus = allAllocations(view).flatMap(({ kind, ids }) => (kind === 'cpus' ? ids.map(Number) : []));
  const cpus = cpuOccupancy(view, heldCpus);
  const memory = memoryOccupancy(view);
  const knowsFree = view.knowsOffer && showsEveryHolder(view, 'devices');
  const inventory = {
    // The totals count the kubelet's IDs only.
    devices: [...plugins, ...unnamedDevices(view), ...behindTokens.devices, ...claimed].sort(
      (a, b) => compareText(a.resource, b.resource) || compareText(a.id, b.id),
    ),
    totals: [
      ...deviceTotals(
        plugins.toSorted((a, b) => compareText(a.resource, b.resource)),
        'devices',
        () => knowsFree,
      ),
      ...deviceTotals(claimed, 'claims', claims.knowsFree),
      ...countedTotals(view),
      ...cpuTotals(cpus),
      ...memory.totals,
    ],
    cpus,
    memory: memory.blocks,
  };
  return { ...inventory, gaps: [...behindTokens.gaps, ...claims.gaps, ...inventoryGaps(view, inventory)] };
}
