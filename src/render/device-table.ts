import { type Group, groupsOf, keyOf } from '../model/collections.ts';
import { formatCpuSet } from '../model/cpu-set.ts';
import { type Holder, holderPodLabel } from '../model/finding.ts';
import type { DeviceState, Inventory, InventoryDevice, ResourceTotal } from '../model/inventory.ts';
import { formatBytes } from '../model/quantity.ts';
import type { Extent } from '../model/snapshot.ts';
import { type Column, drawTable } from './table.ts';
import type { Paint, Style } from './terminal.ts';

/** More than any card has virtual functions: the IDs of such a resource are mere tokens. */
const MOST_DEVICES_LISTED = 256;

const UNKNOWN = '?';

export function statePaint(state: DeviceState, { paint }: Style): Paint {
  return { held: String, free: paint.good, unavailable: paint.fault, unrecorded: paint.fault, unknown: paint.warning }[
    state
  ];
}

function holdersCell(holders: Holder[]): string {
  return holders.map((holder) => holderPodLabel(holder) + (holder.container ? `/${holder.container}` : '')).join(',');
}

function isTokenResource(devices: InventoryDevice[], style: Style): boolean {
  return devices.length > MOST_DEVICES_LISTED && !style.wide;
}

export function resourceKey({ node, resource }: InventoryDevice | ResourceTotal): string {
  return keyOf(node, resource);
}

export function deviceTable(devices: InventoryDevice[], extent: Extent, style: Style): string {
  const rows = groupsOf(devices, resourceKey).flatMap((group) =>
    groupsOf(group, (device) =>
      isTokenResource(group, style)
        ? keyOf(device.state, device.numaNodes.join(), holdersCell(device.holders))
        : device,
    ),
  );
  const columns: Column<Group<InventoryDevice>>[] = [
    { header: 'NODE', cell: ([device]) => device.node ?? '', isShown: extent === 'fleet' },
    { header: 'RESOURCE', cell: ([device]) => device.resource },
    { header: 'ID', cell: (group) => (group.length > 1 ? `<${group.length} devices>` : group[0].id) },
    { header: 'NUMA', cell: ([device]) => device.numaNodes.join(',') },
    { header: 'STATE', cell: ([device]) => device.state, paint: ([device]) => statePaint(device.state, style) },
    { header: 'HOLDER', cell: ([device]) => holdersCell(device.holders) },
  ];
  return drawTable(columns, rows, style);
}

export function totalsTable({ totals, cpus }: Inventory, extent: Extent, style: Style): string {
  const cpusOf = new Map(groupsOf(cpus, ({ node }) => node).map((group) => [group[0].node, group]));
  const amount = (total: ResourceTotal, value: number | null, which?: 'heldIds' | 'freeIds'): string => {
    if (value === null) return UNKNOWN;
    if (total.kind === 'memory') return formatBytes(value);
    const ids =
      total.kind === 'cpus' && which ? (cpusOf.get(total.node) ?? []).flatMap((each) => each[which] ?? []) : [];
    return ids.length > 0 ? `${value} (${formatCpuSet(ids.sort((a, b) => a - b))})` : String(value);
  };
  const columns: Column<ResourceTotal>[] = [
    { header: 'NODE', cell: (total) => total.node ?? '', isShown: extent === 'fleet' },
    { header: 'RESOURCE', cell: (total) => total.resource },
    { header: 'ALLOCATABLE', cell: (total) => amount(total, total.allocatable) },
    { header: 'HELD', cell: (total) => amount(total, total.held, 'heldIds') },
    { header: 'FREE', cell: (total) => amount(total, total.free, 'freeIds') },
    ...(['unavailable', 'unrecorded', 'unknown'] as const).map((state) => ({
      header: state.toUpperCase(),
      cell: (total: ResourceTotal): string => String(total[state]),
      isShown: totals.some((total) => total[state] > 0),
    })),
  ];
  return drawTable(columns, totals, style);
}
