// The double allocation that List cannot show: the kubelet forgot a device, and gave it to another pod.

import { keyOf } from '../../model/collections.ts';
import { claimLabel, type Grip, gripsOf, type Holding, pooledId } from '../../model/holding.ts';
import { podFinder, podKey } from '../../model/identity.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isIdentified } from '../../view/given/devices.ts';
import { asHoldings } from '../../view/given/witness.ts';
import { conflictsOf, contestedIds, doubleAllocation, runtimeShows } from '../conflict.ts';
import { staysInUse } from './allocations.ts';
import type { Comparison } from './comparison.ts';
import { hasStartedAnew } from './endings.ts';

const WORDS = {
  sure: {
    others: 'lost and may still be using',
    hint: 'Two pods have one device, and List shows only one of them. Recreate the pod that lost it.',
  },
  probable: {
    others: 'probably lost',
    hint: 'If the pod that lost it has finished, all is well. If it still runs, recreate it: List shows only the new holder.',
  },
};

function placeOf({ pod, container, resource }: Holding): string {
  return keyOf(podKey(pod), container, resource);
}

function gripKey({ holding, id }: Grip): string {
  return keyOf(podKey(holding.pod), holding.resource, id);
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
export function lostConflicts(losses: Holding[], comparison: Comparison): Finding[] {
  const { before, after, rebooted } = comparison;
  // A reboot ends every container, so nobody is still using anything.
  if (rebooted || losses.length === 0) return [];
  const lost = new Set(losses);
  const heldBefore = new Set(gripsOf(before.holdings).map(gripKey));
  const formerClaims = new Set(
    before.snapshot.pods.flatMap((pod) => pod.containers.flatMap(({ claims }) => claims.map(claimLabel))),
  );
  const lossPlaces = new Set(losses.map(placeOf));
  const findEarlier = podFinder(before.pods);
  // A new record does not reach a container that is running already.
  const hasOnlyTheRecord = ({ holding }: Grip): boolean =>
    findEarlier(holding.pod) !== undefined &&
    !(hasStartedAnew(holding.pod, holding.container, comparison) ?? !lossPlaces.has(placeOf(holding)));
  const isShown = runtimeShows(after);
  const given = new Set(gripsOf(asHoldings(after.sight?.devices.filter(isIdentified) ?? [])).map(gripKey));
  const contested = contestedIds([...after.holdings.filter(staysInUse), ...losses]).flatMap((grips) => {
    const losers = grips.filter(
      (grip) => lost.has(grip.holding) && (!isShown(grip.holding) || given.has(gripKey(grip))),
    );
    const losingPods = new Set(losers.map(({ holding }) => podKey(holding.pod)));
    const taker = grips.find(
      (grip) =>
        !lost.has(grip.holding) &&
        !heldBefore.has(gripKey(grip)) &&
        !losingPods.has(podKey(grip.holding.pod)) &&
        !hasOnlyTheRecord(grip) &&
        !(grip.holding.kind === 'claims' && mayShareClaim(grip, formerClaims)),
    );
    // Where the runtime shows them all, it decides.
    return taker && losers.length > 0 && ![taker, ...losers].every(({ holding }) => isShown(holding))
      ? [[taker, ...losers]]
      : [];
  });
  return conflictsOf(contested).map((conflict) => {
    const isSure = conflict.holdings.slice(1).some(({ pod, container }) => after.isRunning(pod, container));
    const severity = conflict.kind === 'claims' ? 'warning' : 'fault';
    return doubleAllocation(conflict, { severity, ...WORDS[isSure ? 'sure' : 'probable'] });
  });
}
