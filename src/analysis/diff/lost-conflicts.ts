// The double allocation that List cannot show: the kubelet forgot a device, and gave it to another pod.
import {
  type Allocation,
  claimLabel,
  claimsOf,
  type DeviceUse,
  deviceUsesOf,
  pooledId,
} from '../../model/allocation.ts';
import { keyOf } from '../../model/collections.ts';
import { podKey } from '../../model/identity.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Comparison } from '../../view/comparison.ts';
import { isLive, listedPods } from '../../view/pods.ts';
import { isIdentified } from '../../view/runtime/translate.ts';
import { conflictData, conflictsOf, contestedIds, runtimeShows } from '../checks/double-allocation/recorded.ts';
import { newFinding } from '../words.ts';
import { isExclusive, startedAfterKubelet, staysInUse } from './allocations.ts';

function placeOf({ pod, container, resource }: Allocation): string {
  return keyOf(podKey(pod), container, resource);
}

function useKey({ allocation, id }: DeviceUse): string {
  return keyOf(podKey(allocation.pod), allocation.resource, id);
}

/** Pods may share a claim, a device in shares, or a CDI name. */
function mayShareClaim({ allocation, id }: DeviceUse, formerClaims: Set<string>): boolean {
  const claims = allocation.pod.containers.flatMap((container) => container.claims);
  return !claims.some(
    (claim) =>
      !formerClaims.has(claimLabel(claim)) &&
      claim.devices.some((device) => pooledId(device) === id && device.shareId === null),
  );
}

/** A pod that had the ID in BEFORE too is left out, because that conflict is not new. */
export function lostConflicts(losses: Allocation[], comparison: Comparison): Finding[] {
  const { before, after, rebooted } = comparison;
  // A reboot ends every container, so nobody is still using anything.
  if (rebooted || losses.length === 0) return [];
  const lost = new Set(losses);
  const heldBefore = new Set(deviceUsesOf(before.allocations).map(useKey));
  const formerClaims = new Set(claimsOf(listedPods(before)).map(claimLabel));
  const lossPlaces = new Set(losses.map(placeOf));

  // A container that was already running does not get the device that the kubelet now records for it.
  const hasOnlyTheRecord = ({ allocation }: DeviceUse): boolean =>
    isLive(before.podOf(allocation.pod)) &&
    !(startedAfterKubelet(allocation.pod, allocation.container, comparison) ?? !lossPlaces.has(placeOf(allocation)));
  const isShown = (allocation: Allocation): boolean => runtimeShows(allocation, after);
  const given = new Set(
    after.given.filter(isIdentified).map(({ container, resource, id }) => keyOf(podKey(container.pod), resource, id)),
  );
  const mayStillUse = (use: DeviceUse): boolean =>
    isShown(use.allocation)
      ? given.has(useKey(use))
      : after.containerOf(use.allocation.pod, use.allocation.container).isRunning !== false;
  const isShared = ({ allocation: { kind, resource }, id }: DeviceUse): boolean =>
    kind === 'devices' && !isExclusive({ resource, id }, comparison);
  const contested = contestedIds([...after.allocations.filter(staysInUse), ...losses]).flatMap((uses) => {
    if (uses.some(isShared)) return [];
    const losers = uses.filter((use) => lost.has(use.allocation) && mayStillUse(use));
    const losingPods = new Set(losers.map(({ allocation }) => podKey(allocation.pod)));
    const taker = uses.find(
      (use) =>
        !lost.has(use.allocation) &&
        !heldBefore.has(useKey(use)) &&
        !losingPods.has(podKey(use.allocation.pod)) &&
        !hasOnlyTheRecord(use) &&
        !(use.allocation.kind === 'claims' && mayShareClaim(use, formerClaims)),
    );
    // If the runtime shows the devices of all these holders, its own check decides.
    return taker && losers.length > 0 && ![taker, ...losers].every(({ allocation }) => isShown(allocation))
      ? [[taker, ...losers]]
      : [];
  });
  return conflictsOf(contested).map((conflict) => {
    const isSure = conflict.allocations
      .slice(1)
      .some(({ pod, container }) => after.containerOf(pod, container).isRunning);
    const severity = conflict.kind === 'claims' ? 'warning' : 'fault';
    const certainty = isSure ? 'sure' : 'probable';
    return newFinding('double-allocation/lost', { ...conflictData(conflict), severity, certainty });
  });
}
