// Where on the machine a container's CPUs, devices and memory are.

import { CPU, type Owner } from '../model/allocation.ts';
import { indexByPair } from '../model/collections.ts';
import { exactBytes } from '../model/quantity.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { ResourceKind } from '../model/snapshot.ts';

/** One CPU, device or block of memory. */
export interface Placed {
  kind: ResourceKind;
  resource: string;
  id: string;
  /** Empty if it has no place, or its place is unknown. */
  numaNodes: number[];
}

export function placer({ numaCpus, allocatable }: Snapshot): (owner: Owner) => Placed[] {
  const cpus = new Map(numaCpus.flatMap(({ numaNode, cpuIds }) => cpuIds.map((id) => [id, [numaNode]])));
  // Old kubelets put devices without topology on node 0 in List, so the allocatable reply is believed first.
  const offered = indexByPair(
    allocatable?.devices ?? [],
    ({ resource }) => resource,
    ({ id }) => id,
  );
  return ({ devices = [], cpuIds, memory }: Owner): Placed[] => [
    ...devices.map(
      ({ resource, id, numaNodes }): Placed => ({
        kind: 'devices',
        resource,
        id,
        numaNodes: offered.get(resource)?.get(id)?.numaNodes ?? numaNodes,
      }),
    ),
    ...cpuIds.map((id): Placed => ({ kind: 'cpus', resource: CPU, id: String(id), numaNodes: cpus.get(id) ?? [] })),
    ...memory.map(
      ({ type, bytes, numaNodes }): Placed => ({ kind: 'memory', resource: type, id: exactBytes(bytes), numaNodes }),
    ),
  ];
}
