// The table of `list`: one row for each container and resource.
import { allocationsOf, claimDeviceIds, claimEntries, claimLabel, type Owner } from '../model/allocation.ts';
import { groupsOf, sortedNumbers } from '../model/collections.ts';
import { CPU } from '../model/enums.ts';
import { podLabel } from '../model/pod.ts';
import { formatBytes } from '../model/quantity.ts';
import type { Claim, ClaimDevice, Container, Pod } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { Extent } from '../model/snapshot.ts';
import { type Column, cpuCell, fittedTable, idCell, idShortener, NONE } from './table.ts';
import type { Style } from './terminal.ts';

interface AllocationRow {
  resource: string;
  holds: string;
  numaNodes: number[];
  claim: string;
}

interface Row extends AllocationRow {
  node: string | null;
  pod: Pod;
  container: Container | null;
  status: string;
}

type Spelling = (id: string) => string;

const IDLE: AllocationRow = { resource: NONE, holds: '', numaNodes: [], claim: '' };

function claimCells(device: ClaimDevice): string[] {
  return claimDeviceIds(device).map((id) => (device.repeats > 1 ? `${id}(x${device.repeats})` : id));
}

function claimRows(claim: Claim, cellOf: (ids: string[]) => string): AllocationRow[] {
  const row = { ...IDLE, claim: claimLabel(claim) };
  if (claim.devices.length === 0) return [{ ...row, holds: `<claim ${row.claim}>` }];
  return groupsOf(claimEntries([claim]), (entry) => entry.resource).map((group) => ({
    ...row,
    resource: group[0].resource,
    holds: cellOf(group.flatMap((entry) => claimCells(entry.device))),
  }));
}

export function resourceRows(owner: Owner, style: Style, spell: Spelling = String): AllocationRow[] {
  const { devices = [], claims = [] } = owner;
  const cellOf = (ids: string[]): string => idCell(ids.map(spell), style);
  return [
    ...groupsOf(devices, (device) => device.resource).map((group) => ({
      ...IDLE,
      resource: group[0].resource,
      holds: cellOf(group.map((device) => device.id)),
      numaNodes: sortedNumbers(group.flatMap((device) => device.numaNodes)),
    })),
    ...(owner.cpuIds.length > 0 ? [{ ...IDLE, resource: CPU, holds: cpuCell(owner.cpuIds) }] : []),
    ...owner.memory.map(({ type, bytes, numaNodes }) => ({
      ...IDLE,
      resource: type,
      holds: formatBytes(bytes),
      numaNodes,
    })),
    ...claims.flatMap((claim) => claimRows(claim, cellOf)),
  ];
}

/** Gives the STATUS of each pod of a node. */
type StatusFinder = (snapshot: Snapshot) => (pod: Pod) => string;

function rowsOf(snapshot: Snapshot, statusFinder: StatusFinder, style: Style, spell: Spelling = String): Row[] {
  const statusOf = statusFinder(snapshot);
  return snapshot.pods.flatMap((pod) => {
    const status = statusOf(pod);
    const place = (container: Container | null, rows: AllocationRow[]): Row[] =>
      rows.map(({ resource, holds, numaNodes, claim }) => {
        return { resource, holds, numaNodes, claim, node: snapshot.node, pod, container, status };
      });
    const ofContainers = pod.containers.flatMap((container) => {
      const rows = resourceRows(container, style, spell);
      return place(container, rows.length > 0 ? rows : [IDLE]);
    });
    const rows = [...place(null, resourceRows(pod, style, spell)), ...ofContainers];
    return rows.length > 0 ? rows : place(null, [IDLE]);
  });
}

function shortRowsOf(snapshot: Snapshot, statusFinder: StatusFinder, style: Style): Row[] {
  const ids = snapshot.pods.flatMap(allocationsOf).flatMap((allocation) => allocation.ids);
  return rowsOf(snapshot, statusFinder, style, idShortener(ids));
}

export function podsText(snapshots: Snapshot[], statusFinder: StatusFinder, extent: Extent, style: Style): string {
  const rows = snapshots.flatMap((snapshot) => rowsOf(snapshot, statusFinder, style));
  const { wide, paint } = style;
  const columns: Column<Row>[] = [
    { header: 'NODE', cell: (row) => row.node ?? '', isShown: extent === 'fleet' },
    { header: 'NAMESPACE', cell: (row) => row.pod.namespace ?? '' },
    { header: 'POD', cell: (row) => row.pod.name ?? podLabel(row.pod) },
    { header: 'CONTAINER', cell: (row) => row.container?.name ?? '<pod>' },
    { header: 'STATUS', cell: (row) => row.status, isShown: rows.some((row) => row.status) },
    { header: 'RESOURCE', cell: (row) => row.resource, paint: (row) => (row.resource === NONE ? paint.faint : String) },
    { header: 'NUMA', cell: (row) => row.numaNodes.join(','), isShown: wide },
    { header: 'CLAIM', cell: (row) => row.claim, isShown: wide && rows.some((row) => row.claim) },
    { header: 'API', cell: (row) => (row.container ?? row.pod).listedBy.join(','), isShown: wide },
    { header: 'UID', cell: (row) => row.pod.uid ?? '', isShown: wide && rows.some((row) => row.pod.uid) },
    // Last, because one long list of IDs would push every later column off the screen.
    { header: 'HOLDS', cell: (row) => row.holds },
  ];
  const narrower = (): Row[] => snapshots.flatMap((snapshot) => shortRowsOf(snapshot, statusFinder, style));
  return fittedTable(columns, rows, narrower, style);
}
