// Converts the kubelet's replies to List and GetAllocatableResources into podres's model.
import type { ContainerDevices__Output } from '../formats/wire/generated/v1/ContainerDevices.ts';
import type { ContainerMemory__Output } from '../formats/wire/generated/v1/ContainerMemory.ts';
import type { ContainerResources__Output } from '../formats/wire/generated/v1/ContainerResources.ts';
import type { DynamicResource__Output } from '../formats/wire/generated/v1/DynamicResource.ts';
import type { TopologyInfo__Output } from '../formats/wire/generated/v1/TopologyInfo.ts';
import type { WireAllocatable, WirePod } from '../formats/wire/messages.ts';
import { NO_ITEMS, withItem } from '../model/collections.ts';
import type { Api } from '../model/enums.ts';
import { selectPods } from '../model/filter.ts';
import type { KnownPod } from '../model/identity.ts';
import { checkedId } from '../model/limits.ts';
import { normaliseAllocatable, normalisePods } from '../model/normalise.ts';
import type { Allocatable, Claim, Container, Device, MemoryBlock, Pod } from '../model/schema/list.ts';
import { Trouble } from '../model/trouble.ts';
import type { EvidenceKind } from './kind.ts';

/** No kubelet leaves these empty, so an empty one means damaged or unrelated input. */
function required(value: string, what: string): string {
  if (value === '') throw new Trouble(`${what} is missing`);
  return value;
}

/** A plugin may pass on the -1 by which the kernel says that a device has no NUMA node. */
function numaNodesOf(topology: TopologyInfo__Output | null): number[] {
  let ids: number[] = NO_ITEMS;
  for (const { ID } of topology?.nodes ?? NO_ITEMS) if (ID >= 0) ids = withItem(ids, checkedId(ID, 'NUMA node'));
  return ids;
}

function cpuIdsOf(ids: number[]): number[] {
  return ids.map((id) => checkedId(id, 'CPU'));
}

function devicesOf(entries: ContainerDevices__Output[]): Device[] {
  const devices: Device[] = [];
  for (const entry of entries) {
    const resource = required(entry.resourceName, "a device's resource name");
    const numaNodes = numaNodesOf(entry.topology);
    for (const id of entry.deviceIds) devices.push({ resource, id, numaNodes });
  }
  return devices;
}

function memoryOf({ memoryType, size, topology }: ContainerMemory__Output): MemoryBlock {
  if (!Number.isSafeInteger(size) || size < 0) throw new Trouble(`${size} is not a size of memory`);
  return { type: required(memoryType, 'a memory type'), bytes: size, numaNodes: numaNodesOf(topology) };
}

function claimOf(claim: DynamicResource__Output): Claim {
  return {
    namespace: claim.claimNamespace,
    name: required(claim.claimName, "a claim's name"),
    className: claim.className || null,
    devices: claim.claimResources.map((entry) => ({
      driver: entry.driverName || null,
      pool: entry.poolName || null,
      device: entry.deviceName || null,
      shareId: entry.shareId || null,
      cdi: entry.cdiDevices.map((cdi) => cdi.name),
      repeats: 1,
    })),
  };
}

function containerOf(container: ContainerResources__Output, listedBy: Api[]): Container {
  return {
    name: required(container.name, "a container's name"),
    listedBy,
    devices: devicesOf(container.devices),
    cpuIds: cpuIdsOf(container.cpuIds),
    memory: container.memory.map(memoryOf),
    claims: container.dynamicResources.map(claimOf),
  };
}

function podOf(pod: WirePod, listedBy: Api[]): Pod {
  return {
    namespace: required(pod.namespace, 'its namespace'),
    name: required(pod.name, 'its name'),
    uid: null,
    phase: null,
    listedBy,
    cpuIds: cpuIdsOf(pod.cpuIds),
    memory: pod.memory.map(memoryOf),
    containers: pod.containers.map((container) => containerOf(container, listedBy)),
  };
}

/** In the kubelet's order, for a caller that normalises them later. */
export function unsortedPodsFromWire(pods: WirePod[], api: Api): Pod[] {
  return pods.map((pod, index) => {
    try {
      return podOf(pod, [api]);
    } catch (error) {
      if (!(error instanceof Trouble)) throw error;
      throw new Trouble(`pod ${pod.name.slice(0, 253) || `number ${index + 1}`}: ${error.message}`);
    }
  });
}

export function podsFromWire(pods: WirePod[], api: Api): Pod[] {
  return normalisePods(unsortedPodsFromWire(pods, api));
}

export function allocatableFromWire({ devices, cpuIds, memory }: WireAllocatable): Allocatable {
  return normaliseAllocatable({ devices: devicesOf(devices), cpuIds: cpuIdsOf(cpuIds), memory: memory.map(memoryOf) });
}

export const listEvidence: EvidenceKind<Pod[]> = {
  scope: 'node',
  merge: (values: Pod[][]) => normalisePods(values.flat()),
  select: selectPods,
  identities: (pods: Pod[]): KnownPod[] => pods.filter(({ uid }) => uid !== null),
};

/** All that the node can hand out, whether or not it is free. It names no pod, so filters leave it whole. */
export const allocatableEvidence: EvidenceKind<Allocatable> = {
  scope: 'node',
  merge: (values: Allocatable[]) => normaliseAllocatable(values.at(-1) as Allocatable),
};
