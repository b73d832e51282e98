// What each device plugin fails to offer, and why.
import { checkpointOf } from '../model/checkpoint.ts';
import { groupBy, indexBy, sortedText, without } from '../model/collections.ts';
import { usesDra } from '../model/dra.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { gpuVendorOf, isGpuUuid } from '../model/vendors.ts';
import { isWithdrawn } from './device-ids.ts';
import { isNvidiaGpu } from './devices.ts';
import type { KubeletFacts, NodeFacts } from './node-facts.ts';
import { knowsOffer } from './offered.ts';
import type { DeviceId, DeviceRow, ResourceRow } from './rows.ts';

// The GPUs that the machine has and that nothing offers. Only NVIDIA's driver says which of its devices are GPUs.

export interface UnofferedGpu {
  row: DeviceRow;
  /** As its plugin or driver would call it. */
  kind: DeviceId['kind'];
  resource: string;
  id: string;
  /** Whether Kubernetes is meant to have it. Null where nothing shows that. */
  isMeant: boolean | null;
}

/** A MIG device or a vGPU, whose ID does not say which GPU it is a part of. */
function isLoosePart(device: DeviceId): boolean {
  const { row, id, isNamed, isExclusive } = device;
  const whole = row.parent ?? row;
  const isGpu = isNamed && gpuVendorOf(device.resource, id) === 'nvidia' && (isExclusive || row.parent !== null);
  return isGpu && !whole.hardware && whole.isPresent !== false;
}

export function unofferedGpusOf(devices: DeviceRow[], deviceIds: DeviceId[], snapshot: Snapshot): UnofferedGpu[] {
  const { evidence } = snapshot;
  const gpus = devices.filter(({ hardware }) => hardware && isNvidiaGpu(hardware));
  const unoffered = gpus.filter(({ ids, hasParts }) => !hasParts && !ids.some(({ isNamed }) => isNamed));
  if (unoffered.length === 0 || !knowsOffer(snapshot) || deviceIds.some(isLoosePart)) return [];
  const siblings = gpus.flatMap(({ ids }) => ids.filter(({ isOffered }) => isOffered));
  const { kind, resource } = siblings[0] ?? { kind: 'devices', resource: 'nvidia.com/gpu' };
  const models = new Set(without(gpus, unoffered).flatMap(({ hardware }) => hardware?.model ?? []));
  const counted = evidence.node?.[0]?.resources.find((each) => each.resource === resource);

  function isMeant({ hardware }: DeviceRow): boolean | null {
    if (hardware?.model && models.size > 0 && !models.has(hardware.model)) return false;
    // A driver may offer it, in slices that were not read.
    if (usesDra(snapshot) && !evidence.slices) return null;
    if (counted && counted.capacity > siblings.length && !gpus.some(({ hasParts }) => hasParts)) return true;
    if (siblings.length === 0) return counted?.capacity === 0 || null;
    // Where the Node counts just the offered ones, the plugin has never had this GPU. Only its model then tells.
    return (counted || kind === 'claims' ? Boolean(hardware?.model) : true) || null;
  }
  return unoffered.map((row) => {
    const id = row.names.find(isGpuUuid) ?? row.hardware?.pciAddress ?? '';
    return { row, kind, resource, id, isMeant: isMeant(row) };
  });
}

/** Only for a plugin that offers nothing. */
function whyNone(resource: string, registered: number | null, { start }: KubeletFacts): ResourceRow['problem'] {
  // The kubelet writes the checkpoint when a plugin calls its devices unhealthy, and not when a plugin goes away.
  if (registered) return 'plugin-down';
  const last = start?.events.findLast((each) => 'resource' in each && each.resource === resource);
  if (last?.event === 'plugin-registered') return 'device-unhealthy';
  return last || start?.isSeen ? 'plugin-down' : null;
}

export function resourceTable(
  deviceIds: DeviceId[],
  unofferedGpus: UnofferedGpu[],
  snapshot: Snapshot,
  node: NodeFacts,
): ResourceRow[] {
  const counts = indexBy(snapshot.evidence.node?.[0]?.resources ?? [], ({ resource }) => resource);
  const checkpointed = indexBy(checkpointOf(snapshot, 'devices')?.registered ?? [], ({ resource }) => resource);
  const byResource = groupBy(
    deviceIds.filter(({ kind, isNamed }) => kind === 'devices' && isNamed),
    ({ resource }) => resource,
  );
  const unoffered = unofferedGpus.filter(({ isMeant }) => isMeant);
  return sortedText([...counts.keys(), ...checkpointed.keys(), ...byResource.keys()]).map((resource) => {
    const counted = counts.get(resource) ?? null;
    const registered = checkpointed.get(resource)?.ids.length ?? null;
    const all = byResource.get(resource) ?? [];
    const withdrawn = all.filter(isWithdrawn).map(({ id }) => id);
    const offeredIds = all.filter(({ isOffered }) => isOffered).length;
    // The Node lags behind the kubelet by some seconds, as after each restart.
    const byNode = counted
      ? counted.capacity - Math.max(counted.allocatable, node.sources.allocatable ? offeredIds : 0)
      : 0;
    const unavailable = Math.max(byNode, withdrawn.length);
    const gpus = unoffered.flatMap((gpu) => (gpu.resource === resource ? gpu.id : []));
    const ids = sortedText(withdrawn.length + gpus.length <= unavailable ? [...withdrawn, ...gpus] : withdrawn);
    const offered = node.sources.allocatable && all.length > 0 ? offeredIds : (counted?.allocatable ?? offeredIds);
    const why = (): ResourceRow['problem'] =>
      offered > 0 ? 'device-unhealthy' : whyNone(resource, registered, node.kubelet);
    const problem = offered === 0 && counted?.capacity === 0 ? 'plugin-down' : unavailable > 0 ? why() : null;
    const unconfirmed = all.filter(({ isOfferUnconfirmed }) => isOfferUnconfirmed).length;
    return { resource, counted, registered, offered, unconfirmed, unavailable, ids, problem };
  });
}
