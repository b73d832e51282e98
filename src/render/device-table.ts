import { common, type Group, groupBy, groupsOf, keyOf, without } from '../model/collections.ts';
import { holderPodLabel } from '../model/finding.ts';
import { DEVICE_STATES, type DeviceState } from '../model/inventory.ts';
import type { InventoryDevice, ResourceTotal, WitnessedHolder } from '../model/schema/device-list.ts';
import type { Extent } from '../model/snapshot.ts';
import { isToken, parentOf } from '../model/vendors.ts';
import { type Column, fittedTable, idShortener } from './table.ts';
import type { Paint, Style } from './terminal.ts';

/** More than any card has virtual functions: the IDs of such a resource are mere tokens. */
const MOST_DEVICES_LISTED = 256;

export function statePaint(state: DeviceState, { paint }: Style): Paint {
  return { held: String, free: paint.good, unavailable: paint.fault, unrecorded: paint.fault, unknown: paint.warning }[
    state
  ];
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

export function resourceKey({ node, resource }: InventoryDevice | ResourceTotal): string {
  return keyOf(node, resource);
}

/** The replicas of one device together, and every other device alone. Tokens give way to the devices behind them. */
export function byDevice(devices: InventoryDevice[]): Group<InventoryDevice>[] {
  const withWholes = new Set(devices.filter(({ id }) => !isToken(id)).map(resourceKey));
  const shown = devices.filter((device) => !(isToken(device.id) && withWholes.has(resourceKey(device))));
  return groupsOf(shown, (device) => keyOf(resourceKey(device), parentOf(device.id) ?? device.id));
}

interface Row {
  device: InventoryDevice;
  id: string;
  state: DeviceState;
  holders: string[];
  otherNames: string[];
}

function rowOf(device: InventoryDevice, id = device.id): Row {
  return {
    device,
    id,
    state: device.state,
    holders: holderLabels(device.holders),
    otherNames: without(device.names, [id]),
  };
}

/** In a long list, the devices that differ only in their ID become one row. */
function collapsed(rows: Row[]): Row[] {
  if (rows.length <= MOST_DEVICES_LISTED) return rows;
  return groupsOf(rows, ({ device, state, holders }) => keyOf(state, device.numaNodes.join(), ...holders)).map(
    ([row, ...more]) => (more.length > 0 ? { ...row, id: `<${more.length + 1} devices>`, otherNames: [] } : row),
  );
}

/** The device with a count of its replicas, and under it the replicas that are held. */
function rolledUp(replicas: Group<InventoryDevice>): Row[] {
  const [first] = replicas;
  if (replicas.length === 1) return [rowOf(first)];
  const byState = groupBy(replicas, ({ state }) => state);
  const states = common(DEVICE_STATES, byState.keys());
  const counts = states.map((state) => `${byState.get(state)?.length} ${state}`).join(', ');
  const state = states.find((each) => each !== 'free') ?? 'free';
  const held = collapsed(replicas.filter(({ holders }) => holders.length > 0).map((replica) => rowOf(replica)));
  return [
    { device: first, id: parentOf(first.id) ?? first.id, state, holders: [`<replicas: ${counts}>`], otherNames: [] },
    ...held.map((row) => ({ ...row, id: `  ${row.id}` })),
  ];
}

function rowsOf(devices: InventoryDevice[], { wide }: Style): Row[] {
  if (wide) return devices.map((device) => rowOf(device));
  return groupsOf(devices, resourceKey).flatMap((ofResource) => {
    const groups = byDevice(ofResource);
    const rows = groups.flatMap(rolledUp);
    return groups.every((group) => group.length === 1) ? collapsed(rows) : rows;
  });
}

/** Short IDs, where no two become the same, and one holder a line. */
function narrowed(rows: Row[]): Row[] {
  const shorten = idShortener(rows.map(({ id }) => id));
  return rows.flatMap((row) => {
    const id = shorten(row.id);
    return row.holders.length > 1 ? row.holders.map((holder) => ({ ...row, id, holders: [holder] })) : { ...row, id };
  });
}

export function deviceTable(devices: InventoryDevice[], extent: Extent, style: Style, showsNames = style.wide): string {
  const rows = rowsOf(devices, style);
  const columns: Column<Row>[] = [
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
