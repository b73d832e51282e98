// The made-up nodes that are measured.
import { listingSnapshot } from '../../src/model/listing.ts';
import { normalisePods } from '../../src/model/normalise.ts';
import type { Device } from '../../src/model/schema/list.ts';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { newContainer, newPod } from '../../src/model/snapshot.ts';

/** Scattered like real UUIDs, so that sorting has work to do. */
function uuid(index: number): string {
  const hex = (Math.imul(index + 1, 2_654_435_761) >>> 0).toString(16).padStart(8, '0');
  return `${hex}-a4ca-44eb-bd5d-${index.toString(16).padStart(12, '0')}`;
}

/** The devices are dealt out to the pods in turn, and as many again as a tenth are free. */
export function benchNode(podCount: number, deviceCount: number): Snapshot {
  const deviceAt = (index: number): Device => ({
    resource: 'nvidia.com/gpu',
    id: `GPU-${uuid(index)}`,
    numaNodes: [index % 2],
  });
  const devices = Array.from({ length: Math.round(deviceCount * 1.1) }, (_, index) => deviceAt(index));
  const pods = Array.from({ length: podCount }, (_, index) => {
    const held: Device[] = [];
    for (let at = index; at < deviceCount; at += podCount) held.push(deviceAt(at));
    const containers = [newContainer({ name: 'main', listedBy: ['v1'], devices: held })];
    return newPod({
      namespace: `team-${index % 7}`,
      name: `worker-${uuid(index).slice(0, 13)}`,
      listedBy: ['v1'],
      containers,
    });
  });
  return { ...listingSnapshot('v1', normalisePods(pods)), allocatable: { devices, cpuIds: [], memory: [] } };
}
