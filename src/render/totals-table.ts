// How much of each resource is held and free: on each node, and on all of them.
import { compareText, type Group, groupBy, groupsOf, keyOf, sum } from '../model/collections.ts';
import { formatCpuSet } from '../model/cpu-set.ts';
import { formatBytes } from '../model/quantity.ts';
import type { Inventory, InventoryDevice, ResourceTotal } from '../model/schema/device-list.ts';
import type { NodeState } from '../model/schema/node.ts';
import type { Extent } from '../model/snapshot.ts';
import { resourceKey } from './device-table.ts';
import { type Column, drawTable } from './table.ts';
import type { Style } from './terminal.ts';

/** No node has this name, because node names are in lower case. */
const ALL_NODES = 'TOTAL';
const UNKNOWN = '?';

const STATE_NAMES: Record<NodeState, string> = {
  joining: 'Joining',
  leaving: 'Leaving',
  'not-ready': 'NotReady',
  cordoned: 'Cordoned',
};

interface Row {
  node: string | null;
  totals: Group<ResourceTotal>;
}

/** `12+?` where the amount is unknown on some nodes. */
function amountOf({ totals }: Row, read: (total: ResourceTotal) => number | null): string {
  const known = totals.flatMap((total) => read(total) ?? []);
  if (known.length === 0) return UNKNOWN;
  const amount = totals[0].kind === 'memory' ? formatBytes(sum(known)) : String(sum(known));
  return known.length < totals.length ? `${amount}+${UNKNOWN}` : amount;
}

function isKeptForInit({ state, holders }: InventoryDevice): boolean {
  return state === 'held' && holders.length > 0 && holders.every((holder) => holder.state === 'finished-init');
}

function rowsOf(totals: ResourceTotal[], extent: Extent): Row[] {
  const sums = extent === 'fleet' ? groupsOf(totals, ({ kind, resource }) => keyOf(kind, resource)) : [];
  return [
    ...totals.map((total): Row => ({ node: total.node, totals: [total] })),
    ...sums
      .sort(([a], [b]) => compareText(a.resource, b.resource))
      .map((group) => ({ node: ALL_NODES, totals: group })),
  ];
}

export function totalsTable({ devices, totals, cpus }: Inventory, extent: Extent, style: Style): string {
  const cpusOf = groupBy(cpus, ({ node }) => node);
  const withCpuIds = (row: Row, state: 'held' | 'free'): string => {
    const amount = amountOf(row, (total) => total[state]);
    const own = row.totals[0].kind === 'cpus' ? (cpusOf.get(row.node) ?? []) : [];
    const ids = own.flatMap((each) => each[`${state}Ids`] ?? []);
    return ids.length > 0 ? `${amount} (${formatCpuSet(ids.sort((a, b) => a - b))})` : amount;
  };
  const keptForInit = groupBy(devices.filter(isKeptForInit), resourceKey);
  const rare = (header: string, countOf: (total: ResourceTotal) => number | null): Column<Row> => ({
    header,
    cell: (row: Row): string => amountOf(row, countOf),
    isShown: totals.some(countOf),
  });
  const columns: Column<Row>[] = [
    { header: 'NODE', cell: ({ node }) => node ?? '', isShown: extent === 'fleet' },
    { header: 'RESOURCE', cell: (row) => row.totals[0].resource },
    { header: 'ALLOCATABLE', cell: (row) => amountOf(row, ({ allocatable }) => allocatable) },
    { header: 'HELD', cell: (row) => withCpuIds(row, 'held') },
    { header: 'FREE', cell: (row) => withCpuIds(row, 'free') },
    ...(['unavailable', 'unrecorded', 'unknown'] as const).map((state) =>
      rare(state.toUpperCase(), (total) => total[state]),
    ),
    rare('FINISHED-INIT', (total) => keptForInit.get(resourceKey(total))?.length ?? 0),
    {
      header: 'NODE-STATE',
      cell: ({ node, totals: [{ nodeState }] }) => (nodeState && node !== ALL_NODES ? STATE_NAMES[nodeState] : ''),
      isShown: extent === 'fleet' && totals.some(({ nodeState }) => nodeState),
    },
  ];
  return drawTable(columns, rowsOf(totals, extent), style);
}
