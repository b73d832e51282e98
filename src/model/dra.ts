// Helpers for DRA: whether a node uses it, and how its devices and taints count.
import { hasClaims } from './allocation.ts';
import { recordedPods } from './pod.ts';
import type { SliceDevice, Taint } from './schema/dra.ts';
import type { ContainerStatus } from './schema/pod-list.ts';
import type { Snapshot } from './schema/snapshot.ts';

/** The node's name in the API server. `snapshot.node` may be a host name instead. */
export function clusterNameOf({ podList, evidence }: Snapshot): string | null {
  return podList?.[0]?.node ?? evidence.node?.[0]?.name ?? null;
}

export function asksForClaims({ claims, claimedResources }: ContainerStatus): boolean {
  return claims.length + claimedResources.length > 0;
}

export function usesDra(snapshot: Snapshot): boolean {
  const { podList, evidence } = snapshot;
  return (
    recordedPods(snapshot).some(hasClaims) ||
    (podList ?? []).some(({ containers }) => containers.some(asksForClaims)) ||
    [evidence.slices, evidence.claims].some((objects) => objects?.length)
  );
}

/** The partitions of one device count once. */
export function wholeDeviceCount(devices: SliceDevice[]): number {
  return new Set(devices.map(({ parentUuid, uuid, pciAddress, name }) => parentUuid ?? uuid ?? pciAddress ?? name))
    .size;
}

/** Whether the taint keeps away the claims that do not tolerate it. Unknown effects are ignored, as by the scheduler. */
export function isBlocking({ effect }: Taint): boolean {
  return effect === 'NoSchedule' || effect === 'NoExecute';
}
