// The text of `podres devices`: the table of devices, the totals and the map.
import { common, compareText, type Group, groupBy, groupsOf, keyOf, sum, without } from '../model/collections.ts';
import { formatCpuSet } from '../model/cpu-set.ts';
import { shortId } from '../model/device-id.ts';
import { CPU, DEVICE_STATES, type DeviceState } from '../model/enums.ts';
import { holderPodLabel } from '../model/finding.ts';
import { formatBytes } from '../model/quantity.ts';
import type {
  CpuOccupancy,
  Inventory,
  InventoryDevice,
  MemoryOccupancy,
  ResourceTotal,
  WitnessedHolder,
} from '../model/schema/device-list.ts';
import type { NodeState } from '../model/schema/node.ts';
import type { Extent } from '../model/snapshot.ts';
import { isToken, parentOf } from '../model/vendors.ts';
import { type Column, drawTable, fittedTable, idShortener } from './table.ts';
import { asLines, type Paint, printable, type Style } from './terminal.ts';

/** More than any card has virtual functions. The IDs of a larger resource only count its users. */
const MOST_DEVICES_LISTED = 256;

function statePaint(state: DeviceState, { paint }: Style): Paint {
  const { good, fault, warning } = paint;
  return { held: String, free: good, unavailable: fault, unrecorded: fault, unknown: warning }[state];
}

/** Marks a holder that does not run or has admin access, and one that only the runtime shows among recorded holders. */
function holderLabels(holders: WitnessedHolder[]): string[] {
  const isUnrecorded = ({ witnesses }: WitnessedHolder): boolean => witnesses.every((name) => name === 'runtime');
  const marks = !holders.every(isUnrecorded);
  return holders.map(
    (holder) =>
      holderPodLabel(holder) +
      (holder.container ? `/${holder.container}` : '') +
      (holder.state === null || holder.state === 'running' ? '' : `(${holder.state})`) +
      (holder.isAdmin ? '(admin)' : '') +
      (marks && isUnrecorded(holder) ? '(unrecorded)' : ''),
  );
}

function resourceKey({ node, resource }: InventoryDevice | ResourceTotal): string {
  return keyOf(node, resource);
}

/** Groups the replicas of each device. Token IDs are left out where the real devices behind them are known. */
function byDevice(devices: InventoryDevice[]): Group<InventoryDevice>[] {
  const withWholes = new Set(devices.filter(({ id }) => !isToken(id)).map(resourceKey));
  const shown = devices.filter((device) => !(isToken(device.id) && withWholes.has(resourceKey(device))));
  return groupsOf(shown, (device) => keyOf(resourceKey(device), parentOf(device.id) ?? device.id));
}

interface DeviceLine {
  device: InventoryDevice;
  id: string;
  state: DeviceState;
  holders: string[];
  otherNames: string[];
}

function lineOf(device: InventoryDevice, id = device.id): DeviceLine {
  const { state, holders, names } = device;
  return { device, id, state, holders: holderLabels(holders), otherNames: without(names, [id]) };
}

/** In a long list, the devices that differ only in their ID become one row. */
function collapsed(rows: DeviceLine[]): DeviceLine[] {
  if (rows.length <= MOST_DEVICES_LISTED) return rows;
  return groupsOf(rows, ({ device, state, holders }) => keyOf(state, device.numaNodes.join(), ...holders)).map(
    ([row, ...more]) => (more.length > 0 ? { ...row, id: `<${more.length + 1} devices>`, otherNames: [] } : row),
  );
}

/** The device with a count of its replicas, and under it the replicas that are held. */
function rolledUp(replicas: Group<InventoryDevice>): DeviceLine[] {
  const [first] = replicas;
  if (replicas.length === 1) return [lineOf(first)];
  const byState = groupBy(replicas, ({ state }) => state);
  const states = common(DEVICE_STATES, byState.keys());
  const counts = states.map((state) => `${byState.get(state)?.length} ${state}`).join(', ');
  const state = states.find((each) => each !== 'free') ?? 'free';
  const held = collapsed(replicas.filter(({ holders }) => holders.length > 0).map((replica) => lineOf(replica)));
  return [
    { device: first, id: parentOf(first.id) ?? first.id, state, holders: [`<replicas: ${counts}>`], otherNames: [] },
    ...held.map((row) => ({ ...row, id: `  ${row.id}` })),
  ];
}

function linesOf(devices: InventoryDevice[], { wide }: Style): DeviceLine[] {
  if (wide) return devices.map((device) => lineOf(device));
  return groupsOf(devices, resourceKey).flatMap((ofResource) => {
    const groups = byDevice(ofResource);
    const rows = groups.flatMap(rolledUp);
    return groups.every((group) => group.length === 1) ? collapsed(rows) : rows;
  });
}

/** Short IDs, where no two become the same, and one holder a line. */
function narrowed(rows: DeviceLine[]): DeviceLine[] {
  const shorten = idShortener(rows.map(({ id }) => id));
  return rows.flatMap((row) => {
    const id = shorten(row.id);
    return row.holders.length > 1 ? row.holders.map((holder) => ({ ...row, id, holders: [holder] })) : { ...row, id };
  });
}

export function inventoryTable(
  devices: InventoryDevice[],
  extent: Extent,
  style: Style,
  showsNames = style.wide,
): string {
  const rows = linesOf(devices, style);
  const columns: Column<DeviceLine>[] = [
    { header: 'NODE', cell: ({ device }) => device.node ?? '', isShown: extent === 'fleet' },
    { header: 'RESOURCE', cell: ({ device }) => device.resource },
    { header: 'ID', cell: ({ id }) => id },
    { header: 'NUMA', cell: ({ device }) => device.numaNodes.join(',') },
    { header: 'STATE', cell: ({ state }) => state, paint: ({ state }) => statePaint(state, style) },
    { header: 'HOLDER', cell: ({ holders }) => holders.join(',') },
    {
      header: 'OTHER-NAMES',
      cell: ({ otherNames }) => otherNames.join(','),
      isShown: showsNames && rows.some(({ otherNames }) => otherNames.length > 0),
    },
  ];
  return fittedTable(columns, rows, () => narrowed(rows), style);
}

/** No node has this name, because node names are in lower case. */
const ALL_NODES = 'TOTAL';
const UNKNOWN = '?';
const ODD_STATES = ['unavailable', 'unrecorded', 'unknown'] as const;

const STATE_NAMES: Record<NodeState, string> = {
  joining: 'Joining',
  leaving: 'Leaving',
  'not-ready': 'NotReady',
  cordoned: 'Cordoned',
};

interface TotalsRow {
  node: string | null;
  totals: Group<ResourceTotal>;
}

/** `12+?` where the amount is unknown on some nodes. */
function amountOf({ totals }: TotalsRow, read: (total: ResourceTotal) => number | null): string {
  const known = totals.flatMap((total) => read(total) ?? []);
  if (known.length === 0) return UNKNOWN;
  const amount = totals[0].kind === 'memory' ? formatBytes(sum(known)) : String(sum(known));
  return known.length < totals.length ? `${amount}+${UNKNOWN}` : amount;
}

function isKeptForInit({ state, holders }: InventoryDevice): boolean {
  return state === 'held' && holders.length > 0 && holders.every((holder) => holder.state === 'finished-init');
}

function totalsRows(totals: ResourceTotal[], extent: Extent): TotalsRow[] {
  const sums = extent === 'fleet' ? groupsOf(totals, ({ kind, resource }) => keyOf(kind, resource)) : [];
  return [
    ...totals.map((total): TotalsRow => ({ node: total.node, totals: [total] })),
    ...sums
      .sort(([a], [b]) => compareText(a.resource, b.resource))
      .map((group) => ({ node: ALL_NODES, totals: group })),
  ];
}

/** How much of each resource is held and free, on each node and in total. */
export function totalsTable({ devices, totals, cpus }: Inventory, extent: Extent, style: Style): string {
  const cpusOf = groupBy(cpus, ({ node }) => node);
  const withCpuIds = (row: TotalsRow, state: 'held' | 'free'): string => {
    const amount = amountOf(row, (total) => total[state]);
    const own = row.totals[0].kind === 'cpus' ? (cpusOf.get(row.node) ?? []) : [];
    const ids = own.flatMap((each) => each[`${state}Ids`] ?? []);
    return ids.length > 0 ? `${amount} (${formatCpuSet(ids.sort((a, b) => a - b))})` : amount;
  };
  const keptForInit = groupBy(devices.filter(isKeptForInit), resourceKey);
  const rare = (header: string, countOf: (total: ResourceTotal) => number | null): Column<TotalsRow> => ({
    header,
    cell: (row: TotalsRow): string => amountOf(row, countOf),
    isShown: totals.some(countOf),
  });
  const columns: Column<TotalsRow>[] = [
    { header: 'NODE', cell: ({ node }) => node ?? '', isShown: extent === 'fleet' },
    { header: 'RESOURCE', cell: (row) => row.totals[0].resource },
    { header: 'ALLOCATABLE', cell: (row) => amountOf(row, ({ allocatable }) => allocatable) },
    { header: 'HELD', cell: (row) => withCpuIds(row, 'held') },
    { header: 'FREE', cell: (row) => withCpuIds(row, 'free') },
    ...ODD_STATES.map((state) => rare(state.toUpperCase(), (total) => total[state])),
    rare('FINISHED-INIT', (total) => keptForInit.get(resourceKey(total))?.length ?? 0),
    {
      header: 'NODE-STATE',
      cell: ({ node, totals: [{ nodeState }] }) => (nodeState && node !== ALL_NODES ? STATE_NAMES[nodeState] : ''),
      isShown: extent === 'fleet' && totals.some(({ nodeState }) => nodeState),
    },
  ];
  return drawTable(columns, totalsRows(totals, extent), style);
}

const SYMBOLS: Record<DeviceState, string> = { held: '#', free: '.', unavailable: '!', unrecorded: 'x', unknown: '?' };
const MOST_CELLS = 32;
const MEMORY_CELLS = 16;

type Counts = Record<DeviceState, number>;

const NO_CELLS: Counts = { held: 0, free: 0, unavailable: 0, unrecorded: 0, unknown: 0 };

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

function deviceRow(devices: Group<InventoryDevice>, knowsFree: boolean): MapRow {
  const { cells, counts } = fitted(devices.map((device) => device.state));
  const odd = ODD_STATES.map((state) => (counts[state] > 0 ? `, ${counts[state]} ${state}` : '')).join('');
  return { ...devices[0], cells, summary: summary(`${counts.held}`, knowsFree ? `${counts.free}` : null) + odd };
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

/** One character for each CPU and device, by NUMA node. */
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
