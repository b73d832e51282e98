// Device nodes and GPU numbers say nothing of the kubelet's IDs. The plugins' answers in the checkpoint do, and so
// does /sys.

import { checkpointOf } from '../../model/checkpoint.ts';
import { common, groupBy, sortedText } from '../../model/collections.ts';
import type { AllocateResponse, DeviceRefs } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isNumber, type Vendor } from '../../model/vendors.ts';
import type { DeviceName, Offers } from './offers.ts';

export function allocateResponsesOf(snapshot: Snapshot): AllocateResponse[] {
  return checkpointOf(snapshot, 'devices')?.grants ?? [];
}

/** One mark for each of the vendor's devices, and the best kind there is: IDs, else nodes, else numbers. */
export function bestRefs(vendor: Vendor, { deviceNames, deviceNodes }: DeviceRefs): string[] {
  const names = deviceNames.filter((name) => vendor.name?.test(name));
  const ids = names.filter((name) => !isNumber(name));
  if (ids.length > 0) return ids;
  // `0:1` is a MIG device, which comes with the node of its whole GPU.
  const nodes = names.some((name) => name.includes(':')) ? [] : deviceNodes.filter((path) => vendor.node?.test(path));
  return nodes.length > 0 ? nodes : names;
}

/** Whether the mark is no ID itself. */
export function isIndirect(ref: string): boolean {
  return ref.startsWith('/') || isNumber(ref);
}

/** `id` is null where the mark is one of a grant's several devices, and nothing says which. */
type Meaning = { resource: string; id: string | null } | 'common';

function fromHardware(
  snapshot: Snapshot,
  offers: Offers,
  resources: string[],
): (node: string) => DeviceName | undefined {
  const aliases = snapshot.evidence.hardware?.deviceAliases ?? [];
  const byNode = groupBy(
    aliases.flatMap(({ pciAddress, names }) => names.map((node) => ({ node, names: [pciAddress, ...names] }))),
    ({ node }) => node,
  );
  return (node: string): DeviceName | undefined => {
    const [only, another] = byNode.get(node) ?? [];
    // GKE's IDs are the names of the nodes.
    const names = [...(only && !another ? only.names : []), node.slice(node.lastIndexOf('/') + 1)];
    return names
      .filter((name) => !isNumber(name))
      .flatMap(offers.named)
      .find(({ resource }) => resources.includes(resource));
  };
}

/** `running` has the marks of each running container. */
export function idsByRef(
  vendor: Vendor,
  snapshot: Snapshot,
  offers: Offers,
  running: string[][],
): Map<string, Meaning> {
  const resources = offers.resourcesOf(vendor);
  const meanings = new Map<string, Meaning>();
  const deviceAt = fromHardware(snapshot, offers, resources);
  const holders = groupBy(
    running.flatMap((refs) => refs.map((ref) => ({ ref, refs }))),
    ({ ref }) => ref,
  );
  for (const ref of holders.keys()) {
    const device = ref.startsWith('/') && deviceAt(ref);
    if (device) meanings.set(ref, device);
  }
  const grants = allocateResponsesOf(snapshot)
    .filter(({ resource }) => resources.includes(resource))
    .map((grant) => ({ ...grant, refs: bestRefs(vendor, grant).filter(isIndirect) }))
    .sort((a, b) => a.ids.length - b.ids.length);
  for (const { resource, ids, refs } of grants) {
    const idOf = (ref: string): string | null => {
      const meaning = meanings.get(ref);
      return typeof meaning === 'object' ? meaning.id : null;
    };
    const openRefs = refs.filter((ref) => !meanings.has(ref));
    const taken = new Set(refs.map(idOf));
    const openIds = sortedText(ids.filter((id) => !taken.has(id)));
    // Which is which does not matter while every container has all of them or none.
    const staysTogether = openRefs.every(
      (ref) => holders.get(ref)?.every((each) => common(openRefs, each.refs).length === openRefs.length) ?? true,
    );
    const pairsUp = openRefs.length === openIds.length && staysTogether;
    for (const ref of refs) {
      const id = idOf(ref);
      const comesWithOtherIds =
        id !== null && !ids.includes(id) && !deviceAt(ref) && offers.isExclusive({ resource, id });
      if (comesWithOtherIds) meanings.set(ref, 'common');
    }
    openRefs.forEach((ref, index) => {
      meanings.set(ref, { resource, id: pairsUp ? (openIds[index] ?? null) : null });
    });
  }
  return meanings;
}
