// `devices --map`: one character for each CPU and device, by NUMA node.

import { common, compareText, groupsOf, keyOf, sum } from '../model/collections.ts';
import { formatCpuSet } from '../model/cpu-set.ts';
import { shortId } from '../model/device-id.ts';
import { CPU } from '../model/enums.ts';
import { DEVICE_STATES, type DeviceState } from '../model/inventory.ts';
import { formatBytes } from '../model/quantity.ts';
import type { CpuOccupancy, Inventory, InventoryDevice, MemoryOccupancy } from '../model/schema/device-list.ts';
import type { Extent } from '../model/snapshot.ts';
import { parentOf } from '../model/vendors.ts';
import { byDevice, resourceKey, statePaint } from './device-table.ts';
import { asLines, printable, type Style } from './terminal.ts';

const SYMBOLS: Record<DeviceState, string> = { held: '#', free: '.', unavailable: '!', unrecorded: 'x', unknown: '?' };
const MOST_CELLS = 32;
const MEMORY_CELLS = 16;

type Counts = Record<DeviceState, number>;

const NO_CELLS: Counts = { held: 0, free: 0, unavailable: 0, unrecorded: 0, unknown: 0 };
const ODD_STATES = ['unavailable', 'unrecorded', 'unknown'] as const;

interface MapRow {
  node: string | null;
  numaNodes: number[];
  resource: string;
  cells: DeviceState[];
  summary: string;
}

/** A bar to scale, in which whatever exists keeps at least one cell. */
function scaled(counts: Counts, width: number): DeviceState[] {
  const total = sum(Object.values(counts));
  return DEVICE_STATES.flatMap((state) =>
    counts[state] > 0 ? Array(Math.max(1, Math.round((counts[state] / total) * width))).fill(state) : [],
  );
}

function fitted(cells: DeviceState[]): { cells: DeviceState[]; counts: Counts } {
  const counts = { ...NO_CELLS };
  for (const cell of cells) counts[cell]++;
  return { cells: cells.length > MOST_CELLS ? scaled(counts, MOST_CELLS) : cells, counts };
}

function summary(held: string, free: string | null): string {
  return `${held} held, ${free === null ? 'free unknown' : `${free} free`}`;
}

function deviceRow(devices: [InventoryDevice, ...InventoryDevice[]], knowsFree: boolean): MapRow {
  const { cells, counts } = fitted(devices.map((device) => device.state));
  const odd = ODD_STATES.map((state) => (counts[state] > 0 ? `, ${counts[state]} ${state}` : '')).join('');
  return {
    ...devices[0],
    cells,
    summary: summary(`${counts.held}`, knowsFree ? `${counts.free}` : null) + odd,
  };
}

/** A row for each resource and NUMA node, and one for each device that has replicas. */
function deviceRows(devices: InventoryDevice[], withFree: Set<string>): MapRow[] {
  const labelled = byDevice(devices).flatMap((group) => {
    const [{ resource, id }] = group;
    const label = group.length > 1 ? `${resource} ${shortId(parentOf(id) ?? id)}` : resource;
    return group.map((device) => ({ ...device, label, parent: group.length > 1 ? parentOf(id) : null }));
  });
  return groupsOf(labelled, (each) => keyOf(resourceKey(each), each.parent, each.numaNodes.join())).map((group) => ({
    ...deviceRow(group, withFree.has(resourceKey(group[0]))),
    resource: group[0].label,
  }));
}

function cpuRow({ node, numaNode, heldIds, freeIds }: CpuOccupancy): MapRow {
  const held = new Set(heldIds);
  const ids = [...heldIds, ...(freeIds ?? [])].sort((a, b) => a - b);
  const { cells } = fitted(ids.map((id) => (held.has(id) ? 'held' : 'free')));
  const ranges = heldIds.length > 0 ? ` (${formatCpuSet(heldIds)})` : '';
  const text = summary(`${heldIds.length}${ranges}`, freeIds && `${freeIds.length}`);
  return { node, numaNodes: numaNode === null ? [] : [numaNode], resource: CPU, cells, summary: text };
}

function memoryRow({ node, type, numaNodes, heldBytes, freeBytes }: MemoryOccupancy): MapRow {
  const cells = freeBytes === null ? [] : scaled({ ...NO_CELLS, held: heldBytes, free: freeBytes }, MEMORY_CELLS);
  const text = summary(formatBytes(heldBytes), freeBytes === null ? null : formatBytes(freeBytes));
  return { node, numaNodes, resource: type, cells, summary: text };
}

function titleOf({ node, numaNodes }: MapRow, extent: Extent): string {
  const place = numaNodes.length > 0 ? `NUMA ${numaNodes.join('+')}` : 'NUMA node unknown';
  return extent === 'fleet' ? `${node}: ${place}` : place;
}

export function deviceMap({ devices, totals, cpus, memory }: Inventory, extent: Extent, style: Style): string {
  const withFree = new Set(totals.filter((total) => total.free !== null).map(resourceKey));
  const rows = [...cpus.map(cpuRow), ...memory.map(memoryRow), ...deviceRows(devices, withFree)];
  const order = ({ numaNodes }: MapRow): number =>
    numaNodes.length === 1 ? (numaNodes[0] ?? 0) : 2 ** 20 - numaNodes.length;
  rows.sort((a, b) => compareText(a.node, b.node) || order(a) - order(b));
  const nameWidth = rows.reduce((most, row) => Math.max(most, row.resource.length), 0);
  const barWidth = rows.reduce((most, row) => Math.max(most, row.cells.length), 0);
  const lineOf = ({ resource, cells, summary }: MapRow): string => {
    const bar = cells.map((state) => statePaint(state, style)(SYMBOLS[state])).join('');
    return `  ${printable(resource.padEnd(nameWidth))}  ${bar}${' '.repeat(barWidth - cells.length)}  ${summary}`;
  };
  const sections = groupsOf(rows, (row) => titleOf(row, 'fleet')).flatMap((group) => [
    style.paint.strong(printable(titleOf(group[0], extent))),
    ...group.map(lineOf),
  ]);
  const drawn = new Set<DeviceState>(['held', 'free', 'unavailable', ...rows.flatMap(({ cells }) => cells)]);
  const legend = common(DEVICE_STATES, drawn)
    .map((state) => `${SYMBOLS[state]} ${state}`)
    .join('   ');
  return asLines(rows.length > 0 && style.headers ? [...sections, '', legend] : sections);
}
