// Where on the machine a container's CPUs, devices and memory are.

import type { Owner } from '../model/allocation.ts';
import { CPU, type ResourceKind } from '../model/enums.ts';
import { exactBytes } from '../model/quantity.ts';
import type { NodeView } from './node-view.ts';

/** One CPU, device or block of memory. */
export interface Placed {
  kind: ResourceKind;
  resource: string;
  id: string;
  /** Empty if it has no NUMA affinity, or if that is unknown. */
  numaNodes: number[];
}

export function placer({ cpus: { numaNodes }, deviceIdOf }: NodeView): (owner: Owner) => Placed[] {
  const cpus = new Map(numaNodes.flatMap(({ numaNode, cpuIds }) => cpuIds.map((id) => [id, [numaNode]])));
  return ({ devices = [], cpuIds, memory }: Owner): Placed[] => [
    ...devices.map((device): Placed => deviceIdOf(device) ?? { kind: 'devices', ...device }),
    ...cpuIds.map((id): Placed => ({ kind: 'cpus', resource: CPU, id: String(id), numaNodes: cpus.get(id) ?? [] })),
    ...memory.map(
      ({ type, bytes, numaNodes }): Placed => ({ kind: 'memory', resource: type, id: exactBytes(bytes), numaNodes }),
    ),
  ];
}
