// `list -o jsonl`: one line for each assignment.

import { claimDeviceIds, claimEntries, type Owner } from '../model/allocation.ts';
import { CPU } from '../model/enums.ts';
import type { Holder } from '../model/schema/report.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';

interface Assigned {
  resource: string | null;
  id: string | null;
  bytes: number | null;
  numaNodes: number[];
}

interface Assignment extends Holder, Assigned {
  node: string | null;
}

const NOTHING: Assigned = { resource: null, id: null, bytes: null, numaNodes: [] };

function assignedTo({ devices = [], cpuIds, memory, claims = [] }: Owner): Assigned[] {
  return [
    ...devices.map((device) => ({ ...NOTHING, ...device })),
    ...cpuIds.map((id) => ({ ...NOTHING, resource: CPU, id: String(id) })),
    ...memory.map(({ type, bytes, numaNodes }) => ({ ...NOTHING, resource: type, bytes, numaNodes })),
    ...claimEntries(claims).flatMap(({ resource, device }) =>
      claimDeviceIds(device).map((id) => ({ ...NOTHING, resource, id })),
    ),
  ];
}

export function assignmentRecords({ node, pods }: Snapshot): Assignment[] {
  return pods.flatMap((pod) => {
    const line = (container: string | null, assigned: Assigned): Assignment => {
      return { node, namespace: pod.namespace, pod: pod.name, uid: pod.uid, container, ...assigned };
    };
    const lines = [
      ...assignedTo(pod).map((assigned) => line(null, assigned)),
      ...pod.containers.flatMap((container) => assignedTo(container).map((assigned) => line(container.name, assigned))),
    ];
    return lines.length > 0 ? lines : [line(null, NOTHING)];
  });
}
