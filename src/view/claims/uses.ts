// Who has which DRA device through which claim, by the kubelet and by the scheduler.

import {
  type Allocation,
  claimDeviceIds,
  claimEntries,
  claimLabel,
  claimsOf,
  type DeviceUse,
  deviceKey,
  hasClaims,
  pooledId,
} from '../../model/allocation.ts';
import { groupBy, indexBy, keyOf } from '../../model/collections.ts';
import { podFinder } from '../../model/identity.ts';
import { witnessOf } from '../../model/pod.ts';
import type { AllocatedDevice, ClaimStatus } from '../../model/schema/dra.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { NodeView } from '../index.ts';
import { isNamed, namedRequests } from './requests.ts';

export interface ClaimUse extends DeviceUse {
  /** `namespace/name`. */
  claim: string;
  /** False before 1.31, when a device had CDI names only. */
  hasName: boolean;
  shareId: string | null;
}

export function usedDevice({ allocation, id }: DeviceUse): string {
  return deviceKey({ resource: allocation.resource, id });
}

/** The same object for the devices of one container and driver, as `conflictsOf` expects. Its `ids` are not filled. */
function allocationMaker(
  pod: Pod,
  witness: Allocation['witness'],
): (container: string | null, resource: string) => Allocation {
  const made = new Map<string, Allocation>();
  return (container: string | null, resource: string): Allocation => {
    const key = keyOf(container, resource);
    const allocation = made.get(key) ?? { kind: 'claims', resource, ids: [], pod, container, witness };
    made.set(key, allocation);
    return allocation;
  };
}

/** By the kubelet's record of these pods: List, or the checkpoint's entries. */
export function recordedUses(pods: Pod[]): ClaimUse[] {
  return pods.filter(hasClaims).flatMap((pod) => {
    const allocationOf = allocationMaker(pod, witnessOf(pod));
    return pod.containers.flatMap(({ name, claims }) =>
      claimEntries(claims).flatMap(({ claim, device, resource }) =>
        claimDeviceIds(device).map((id) => ({
          allocation: allocationOf(name, resource),
          id,
          claim: claimLabel(claim),
          hasName: device.device !== null,
          shareId: device.shareId,
        })),
      ),
    );
  });
}

/** The claims that are reserved for each unfinished pod, or that it names. */
function claimsByPod({ evidence, pods, statusOf }: NodeView): Map<Pod, ClaimStatus[]> {
  const claims = evidence.claims ?? [];
  const findPod = podFinder(pods);
  const byLabel = indexBy(claims, claimLabel);
  const pairs = [
    ...claims.flatMap((claim) =>
      claim.pods.map((pod) => ({ claim, pod: findPod({ namespace: claim.namespace, ...pod }) })),
    ),
    ...pods.flatMap((pod) =>
      (statusOf(pod)?.claimNames ?? []).map(({ name }) => ({
        claim: byLabel.get(claimLabel({ namespace: pod.namespace ?? '', name })),
        pod,
      })),
    ),
  ];
  const byPod = groupBy(pairs, ({ pod }) => pod);
  return new Map(pods.map((pod) => [pod, [...new Set(byPod.get(pod)?.flatMap(({ claim }) => claim ?? []))]]));
}

/** By the claims alone, for the pods that the kubelet does not show with them. */
export function unrecordedUses(view: NodeView): ClaimUse[] {
  if (!view.evidence.claims) return [];
  return [...claimsByPod(view)].flatMap(([pod, claims]) => {
    const recorded = new Set(claimsOf([pod]).map(claimLabel));
    const status = view.statusOf(pod);
    const allocationOf = allocationMaker(pod, 'claims');
    const containersWith = (claim: ClaimStatus, { request }: AllocatedDevice): (string | null)[] => {
      const names = status?.containers
        .filter(({ name }) => isNamed([request], namedRequests(status, name, claim.name)))
        .map(({ name }) => name);
      return names?.length ? names : [null];
    };
    return claims
      .filter((claim) => !recorded.has(claimLabel(claim)))
      .flatMap((claim) =>
        claim.devices.flatMap((device) =>
          containersWith(claim, device).map((container) => ({
            allocation: allocationOf(container, device.driver),
            id: pooledId(device),
            claim: claimLabel(claim),
            hasName: true,
            shareId: device.shareId,
          })),
        ),
      );
  });
}
