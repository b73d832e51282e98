// The table of devices: each once, under all its names. Only a name that is unique on a machine ties two IDs together.
import { flatMapped, groupBy, keyOf, NO_ITEMS, sortedText, withItem, without } from '../model/collections.ts';
import type { DeviceAliases, Hardware } from '../model/schema/hardware.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isGpuUuid, isUniqueName, migParentOf, NVIDIA_NODE, parentOf } from '../model/vendors.ts';
import { claimedNodes } from './claims.ts';
import type { DeviceRow, KubeletDevice, OfferedDevice } from './rows.ts';

export function newDeviceRow(names: string[] = NO_ITEMS): DeviceRow {
  return { names, ids: NO_ITEMS, hardware: null, isPresent: null, parent: null, parts: NO_ITEMS };
}

export function isNvidiaGpu({ names, model }: DeviceAliases): boolean {
  return model !== null || names.some((name) => isGpuUuid(name) || NVIDIA_NODE.test(name));
}

/** `own` are the names of this device, and `parent` those of the device that it is a part of. */
interface UniqueNames {
  own: string[];
  parent: string[];
}

const NONE: UniqueNames = { own: [], parent: [] };

/** GKE's and Intel's IDs are the last part of a device node. */
function uniqueNamesOf(name: string | null, nodes: Map<string, string>): string[] {
  if (name === null) return NO_ITEMS;
  const unique = isUniqueName(name) && !name.startsWith('/') ? name : nodes.get(name);
  return unique ? [unique] : NO_ITEMS;
}

function pluginNames({ id, isExclusive, isNamed }: KubeletDevice, nodes: Map<string, string>): UniqueNames {
  if (!isNamed) return id.startsWith('/') ? { own: [id], parent: [] } : NONE;
  const shareOf = parentOf(id);
  const migParent = migParentOf(shareOf ?? id);
  if (shareOf !== null && !isExclusive) return { own: [], parent: uniqueNamesOf(migParent ?? shareOf, nodes) };
  return { own: uniqueNamesOf(shareOf ?? id, nodes), parent: uniqueNamesOf(migParent, nodes) };
}

/** A driver can give one UUID or PCI address to several devices: they are then partitions, or ways to use one device. */
function sliceNamer(slices: OfferedDevice[]): (slice: OfferedDevice) => UniqueNames {
  const namesOf = ({ uuid, pciAddress }: OfferedDevice): string[] => [uuid, pciAddress].flatMap((name) => name ?? []);
  const wholes = slices.filter(({ parentUuid }) => parentUuid === null);
  const users = groupBy(
    wholes.flatMap((slice) => namesOf(slice).map((name) => keyOf(slice.resource, name))),
    String,
  );
  return (slice: OfferedDevice): UniqueNames => {
    if (slice.parentUuid !== null) return { own: slice.uuid ? [slice.uuid] : [], parent: [slice.parentUuid] };
    const names = namesOf(slice);
    const parent = names.filter((name) => (users.get(keyOf(slice.resource, name))?.length ?? 0) > 1);
    return { own: without(names, parent), parent };
  };
}

/** Without a slice: if a container has one claimed device and one GPU device node, the two are the same GPU. */
function namesByNode({ claimed, resource, id }: KubeletDevice): UniqueNames {
  const own = claimed.flatMap(({ container }) => {
    const hasOthers = container.claimed.some((use) => use.allocation.resource === resource && use.id !== id);
    const nodes = (hasOthers ? null : claimedNodes(container, resource)) ?? [];
    return nodes.length === 1 ? nodes : [];
  });
  return { own: own.slice(0, 1), parent: [] };
}

/** Only NVIDIA's driver lists all its GPUs, and only once it has read the UUID of each. */
function presenceTest(hardware: Hardware | undefined): (row: DeviceRow) => boolean | null {
  const gpus = hardware?.deviceAliases.filter(isNvidiaGpu) ?? [];
  const listsGpus = gpus.length > 0 && gpus.every(({ names }) => names.some(isGpuUuid));
  const absent = new Set(hardware?.absentPciAddresses);
  return ({ hardware: own, names, parent }: DeviceRow): boolean | null => {
    if (!hardware) return null;
    if (parent?.isPresent === false) return false;
    const lacksUuid = names.some((name) => name.startsWith('GPU-') && !own?.names.includes(name));
    if ((listsGpus && lacksUuid) || names.some((name) => absent.has(name))) return false;
    return own ? true : null;
  };
}

/** Another replica of the same device does not count, unless it is offered under another resource. */
function isOfferedAgain({ row, resource }: KubeletDevice): boolean {
  const siblings = row.parent?.parts.flatMap(({ ids }) =>
    ids.filter((each) => each.resource !== resource && !each.isExclusive),
  );
  return [row, row.parent, ...row.parts]
    .flatMap((each) => each?.ids ?? [])
    .concat(siblings ?? [])
    .some(({ isOffered }) => isOffered);
}

export function deviceRows(ids: KubeletDevice[], snapshot: Snapshot): DeviceRow[] {
  const { hardware } = snapshot.evidence;
  const aliases = hardware?.deviceAliases ?? [];
  const byName = new Map<string, DeviceRow>();
  // An IOMMU group's node can be that of several devices.
  const uses = groupBy(
    aliases.flatMap(({ names }) => names),
    String,
  );
  for (const each of aliases) {
    const row = { ...newDeviceRow([each.pciAddress, ...each.names]), hardware: each };
    for (const name of row.names) if ((uses.get(name)?.length ?? 1) === 1) byName.set(name, row);
  }
  const paths = [...byName.keys()].filter((name) => /^\/dev\/.*[a-z]\d+$/.test(name));
  const nodes = new Map(paths.map((path) => [path.slice(path.lastIndexOf('/') + 1), path]));
  const rowOf = (names: string[], fresh = newDeviceRow()): DeviceRow => {
    let known: DeviceRow | undefined;
    for (const name of names) known ??= byName.get(name);
    const row = known ?? fresh;
    for (const name of names) {
      if (byName.has(name)) continue;
      byName.set(name, row);
      row.names = withItem(row.names, name);
    }
    return row;
  };

  const namesOfSlice = sliceNamer(flatMapped(ids, ({ slice }) => (slice ? [slice] : NO_ITEMS)));
  const gpus = new Set(aliases.filter(isNvidiaGpu).map(({ pciAddress }) => rowOf([pciAddress])));
  const rows = [...gpus];
  for (const id of ids) {
    const isDra = id.kind === 'claims' && id.isNamed;
    const { own, parent } = isDra ? (id.slice ? namesOfSlice(id.slice) : namesByNode(id)) : pluginNames(id, nodes);
    if (own.length > 0) id.row = rowOf(own, id.row);
    id.row.ids = withItem(id.row.ids, id);
    if (id.row.ids.length === 1 && !gpus.has(id.row)) rows.push(id.row);
    if (parent.length === 0) continue;
    id.row.parent = rowOf(parent);
    id.row.parent.parts = withItem(id.row.parent.parts, id.row);
  }
  const isPresent = presenceTest(hardware);
  for (const row of rows) {
    if (row.parent) row.parent.isPresent = isPresent(row.parent);
    row.isPresent = isPresent(row);
  }
  for (const id of ids) if (id.isOffered === false) id.isOfferedAgain = isOfferedAgain(id);
  return rows;
}

/** All the names of a device, sorted. */
export function namesOfDevice({ row, id }: KubeletDevice): string[] {
  return row.names.length === 0 ? [id] : sortedText([...row.names, ...row.ids.map((each) => each.id)]);
}
