// The double allocation that List cannot show: the kubelet forgot a device, and gave it to another pod.
import { keyOf } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { claimLabel, type Holding, pooledId } from '../../model/holding.ts';
import { podKey } from '../../model/identity.ts';
import { conflictsOf, contestedIds, doubleAllocation, type Grip, gripsOf } from '../conflict.ts';
import type { Comparison } from './comparison.ts';

const HINT = 'Two pods are using one device, and List shows only one of them. Recreate the pod that lost it.';

function gripKey({ holding, id }: Grip): string {
  return keyOf(podKey(holding.pod), holding.resource, id);
}

/** The CPU manager moves a running container off the CPUs it lost, and memory has no identity. */
export function staysInUse({ kind }: Holding): boolean {
  return kind === 'devices' || kind === 'claims';
}

/** Pods may share a claim, a device in shares, or a CDI name. */
function mayShareClaim({ holding, id }: Grip, formerClaims: Set<string>): boolean {
  const claims = holding.pod.containers.flatMap((container) => container.claims);
  return !claims.some(
    (claim) =>
      !formerClaims.has(claimLabel(claim)) &&
      claim.devices.some((device) => pooledId(device) === id && device.shareId === null),
  );
}

/** A pod that had the ID in BEFORE too is no news: that conflict was there to see, or has been reported. */
export function lostConflicts(losses: Holding[], { before, after, rebooted }: Comparison): Finding[] {
  // A reboot ends every container, so nobody is still using anything.
  if (rebooted || losses.length === 0) return [];
  const lost = new Set(losses);
  const heldBefore = new Set(gripsOf(before.holdings).map(gripKey));
  const formerClaims = new Set(
    before.snapshot.pods.flatMap((pod) => pod.containers.flatMap(({ claims }) => claims.map(claimLabel))),
  );
  const contested = contestedIds([...after.holdings.filter(staysInUse), ...losses]).flatMap((grips) => {
    const losers = grips.filter(({ holding }) => lost.has(holding));
    const takers = grips.filter(
      (grip) =>
        !lost.has(grip.holding) &&
        !heldBefore.has(gripKey(grip)) &&
        !losers.some(({ holding }) => podKey(holding.pod) === podKey(grip.holding.pod)) &&
        !(grip.holding.kind === 'claims' && mayShareClaim(grip, formerClaims)),
    );
    return losers.length > 0 && takers[0] ? [[takers[0], ...losers]] : [];
  });
  return conflictsOf(contested).map((conflict) => {
    const severity = conflict.kind === 'claims' ? 'warning' : 'fault';
    return doubleAllocation(conflict, { severity, others: 'lost and may still be using', hint: HINT });
  });
}
