// Fires when two claims have one DRA device that is not shared by design.
import { deviceKey } from '../../../model/allocation.ts';
import { groupBy, groupsOf, sortedText, unique } from '../../../model/collections.ts';
import { missingEvidence } from '../../../model/gap.ts';
import { someOf } from '../../../model/phrases.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { type NodeView, viewOf } from '../../../view/index.ts';
import type { ClaimUse } from '../../../view/rows.ts';
import { type CheckOptions, defineCheck } from '../check.ts';
import { conflictsOf, doubleAllocation } from './conflict.ts';

const HINTS = {
  fault:
    'The scheduler gave one exclusive device to two claims. Delete one of the pods, so that its claim is allocated ' +
    'anew, and keep a snapshot for the bug report.',
  warning:
    'Two claims name one device without share IDs. Admin access, or a shared device before 1.35, also looks like ' +
    'this: see status.allocation of both claims.',
};

/** Pods may share a claim, and claims may share a device if each has its own share. List lacks share IDs before 1.35. */
function spansUnsharedClaims(uses: ClaimUse[]): boolean {
  const claims = unique(uses.map(({ claim }) => claim));
  const shares = unique(uses.map(({ shareId, allocated }) => shareId ?? allocated?.shareId ?? null));
  return claims.length > 1 && (shares.includes(null) || shares.length < claims.length);
}

/** CDI names prove nothing: a driver can give one to all its devices. Nor does a checkpoint's entry beside List. */
function contends({ hasName, allocated, allocation, container }: ClaimUse): boolean {
  return (
    hasName && !allocated?.isAdmin && (allocation.witness !== 'checkpoints' || allocation.pod === container.pod.record)
  );
}

function contestedDevices(view: NodeView): ClaimUse[][] {
  if (view.containers.every(({ claimed }) => claimed.length === 0)) return [];
  return view.deviceIds
    .filter(({ claimed, slice }) => claimed.length > 1 && !slice?.isShareable)
    .map(({ claimed }) => claimed.filter(contends))
    .filter(spansUnsharedClaims);
}

function findingsOf(contested: ClaimUse[][], severity: keyof typeof HINTS): Finding[] {
  const usesOf = groupBy(contested.flat(), ({ allocation: { resource }, id }) => deviceKey({ resource, id }));
  const holders = contested.map((uses) => groupsOf(uses, ({ allocation }) => allocation).map(([first]) => first));
  return conflictsOf(holders).map((conflict) => {
    const { resource, ids, allocations } = conflict;
    const claims = sortedText(
      ids.flatMap((id) => usesOf.get(deviceKey({ resource, id })) ?? []).map(({ claim }) => claim),
    );
    // One container can have both claims.
    const pair = allocations.length > 1 ? allocations : [...allocations, ...allocations];
    const others = `also ${pair.length > 2 ? 'hold' : 'holds'} through another claim (${someOf(claims)})`;
    const finding = doubleAllocation(
      { ...conflict, allocations: pair },
      { severity, certainty: severity === 'fault' ? 'sure' : 'probable', others, hint: HINTS[severity] },
    );
    return severity === 'fault' ? { ...finding, witnesses: unique([...finding.witnesses, 'claims']) } : finding;
  });
}

function claimConflicts(view: NodeView): Finding[] {
  const byProof = groupBy(contestedDevices(view), (uses) =>
    spansUnsharedClaims(uses.filter(({ allocated }) => allocated)) ? 'fault' : 'warning',
  );
  return [...byProof].flatMap(([severity, contested]) => findingsOf(contested, severity));
}

export const claimedTwice = defineCheck({
  needs: [],
  // What BEFORE could not have shown is not known to be new.
  run: (view: NodeView, { earlier }: CheckOptions) =>
    (earlier?.snapshot.reports.includes('claims') ?? true) ? claimConflicts(view) : [],
  gaps: (view: NodeView) =>
    !view.evidence.claims && contestedDevices(view).length > 0
      ? [missingEvidence('claims', ['double-allocation'])]
      : [],
  // Two claims that BEFORE could explain are no news because AFTER cannot.
  known: (earlier: NodeView) => [
    ...claimConflicts(earlier),
    ...claimConflicts(viewOf({ ...earlier.snapshot, evidence: {} }, [])),
  ],
});
