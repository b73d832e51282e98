// The GPUs that the machine has and that nothing offers. Only NVIDIA's driver says which of its devices are GPUs.

import { without } from '../model/collections.ts';
import { usesDra } from '../model/dra.ts';
import { isGpuUuid, isPciAddress } from '../model/vendors.ts';
import { isNvidiaGpu } from './devices.ts';
import type { NodeView } from './index.ts';
import { knowsOffer } from './offered.ts';
import type { DeviceId, DeviceRow } from './rows.ts';

export interface UnofferedGpu {
  row: DeviceRow;
  /** As its plugin or driver would call it. */
  kind: DeviceId['kind'];
  resource: string;
  id: string;
  /** Whether Kubernetes is meant to have it. Null where nothing shows that. */
  isMeant: boolean | null;
}

function isOfNvidia({ resource }: { resource: string }): boolean {
  return resource.startsWith('nvidia.com/') || resource === 'gpu.nvidia.com';
}

/** A MIG device or a vGPU, whose ID does not say which GPU it is a part of. */
function isLoosePart(device: DeviceId): boolean {
  const { row, id, isNamed, isExclusive } = device;
  const whole = row.parent ?? row;
  const isGpu = isNamed && isOfNvidia(device) && !isPciAddress(id) && (isExclusive || row.parent !== null);
  return isGpu && !whole.hardware && whole.isPresent !== false;
}

export function unofferedGpus({ devices, deviceIds, snapshot, evidence }: NodeView): UnofferedGpu[] {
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
