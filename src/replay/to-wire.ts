// The model as a current kubelet would send it.

import type { ContainerDevices__Output } from '../formats/wire/generated/v1/ContainerDevices.ts';
import type { ContainerMemory__Output } from '../formats/wire/generated/v1/ContainerMemory.ts';
import type { DynamicResource__Output } from '../formats/wire/generated/v1/DynamicResource.ts';
import type { TopologyInfo__Output } from '../formats/wire/generated/v1/TopologyInfo.ts';
import type { WireAllocatable, WirePod } from '../formats/wire/schema.ts';
import type { Allocatable, Claim, Device, MemoryBlock, Pod } from '../model/schema/list.ts';

function topologyOf(numaNodes: number[]): TopologyInfo__Output | null {
  return numaNodes.length > 0 ? { nodes: numaNodes.map((ID) => ({ ID })) } : null;
}

/** One entry for each device and NUMA node. */
function entriesOf({ resource, id, numaNodes }: Device): ContainerDevices__Output[] {
  const places = numaNodes.length > 0 ? numaNodes.map((node) => [node]) : [[]];
  return places.map((place) => ({ resourceName: resource, deviceIds: [id], topology: topologyOf(place) }));
}

function memoryOf({ type, bytes, numaNodes }: MemoryBlock): ContainerMemory__Output {
  return { memoryType: type, size: bytes, topology: topologyOf(numaNodes) };
}

function claimOf(claim: Claim): DynamicResource__Output {
  return {
    className: claim.className ?? '',
    claimName: claim.name,
    claimNamespace: claim.namespace,
    claimResources: claim.devices.flatMap(({ driver, pool, device, shareId, cdi, repeats }) =>
      Array(repeats).fill({
        cdiDevices: cdi.map((name) => ({ name })),
        driverName: driver ?? '',
        poolName: pool ?? '',
        deviceName: device ?? '',
        ...(shareId === null ? {} : { shareId }),
      }),
    ),
  };
}

export function podToWire(pod: Pod): WirePod {
  return {
    name: pod.name ?? '',
    namespace: pod.namespace ?? '',
    containers: pod.containers.map((container) => ({
      name: container.name ?? '',
      devices: container.devices.flatMap(entriesOf),
      cpuIds: container.cpuIds,
      memory: container.memory.map(memoryOf),
      dynamicResources: container.claims.map(claimOf),
    })),
    cpuIds: pod.cpuIds,
    memory: pod.memory.map(memoryOf),
  };
}

export function allocatableToWire({ devices, cpuIds, memory }: Allocatable): WireAllocatable {
  return { devices: devices.flatMap(entriesOf), cpuIds, memory: memory.map(memoryOf) };
}
