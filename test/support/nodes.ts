// Small builders for the nodes that tests compare and serve.
import { listingSnapshot } from '../../src/model/listing.ts';
import { normalisePods } from '../../src/model/normalise.ts';
import {
  type Claim,
  type Container,
  newContainer,
  newPod,
  type Pod,
  type PodStatus,
  type Snapshot,
} from '../../src/model/snapshot.ts';

export const GPU = 'example.com/gpu';

export function gpus(...ids: string[]) {
  return { devices: ids.map((id) => ({ resource: GPU, id, numaNodes: [] })) };
}

export function claim(name: string, device: string, more = {}): Claim {
  const entry = { driver: 'dra.example.com', pool: 'pool', device, shareId: null, cdi: [], repeats: 1, ...more };
  return { namespace: 'ns', name, className: null, devices: [entry] };
}

/** A pod in namespace `ns` with one container, `main`. */
export function pod(name: string, container: Partial<Container> = {}, fields: Partial<Pod> = {}): Pod {
  const listedBy = fields.listedBy ?? ['v1'];
  const containers = [newContainer({ name: 'main', listedBy, ...container })];
  return newPod({ namespace: 'ns', name, listedBy, containers, ...fields });
}

export function node(pods: Pod[], fields: Partial<Snapshot> = {}): Snapshot {
  return { ...listingSnapshot('v1', normalisePods(pods)), ...fields };
}

export function offering(...ids: string[]) {
  return { allocatable: { ...gpus(...ids), cpuIds: [], memory: [] } };
}

export function status(name: string, phase: string, fields: Partial<PodStatus> = {}): PodStatus {
  const unknown = { uid: null, node: null, reason: null, rejection: null, finishedAt: null, containers: [] };
  return { namespace: 'ns', name, phase, ...unknown, ...fields };
}

/** The device checkpoint of pods with one container each, from their UIDs to their GPUs. */
export function deviceCheckpoint(entries: Record<string, string[]>, registered = Object.values(entries).flat()) {
  const PodDeviceEntries = Object.entries(entries).map(([PodUID, ids]) => ({
    PodUID,
    ContainerName: 'main',
    ResourceName: GPU,
    DeviceIDs: { '-1': ids },
    AllocResp: '',
  }));
  return { Data: { PodDeviceEntries, RegisteredDevices: { [GPU]: registered } }, Checksum: 1 };
}
