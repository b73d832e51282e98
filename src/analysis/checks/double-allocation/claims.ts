import { claimLabel, deviceKey, pooledId } from '../../../model/allocation.ts';
import { groupBy, groupsOf, keyOf, sortedText, unique } from '../../../model/collections.ts';
import { missingEvidence } from '../../../model/gap.ts';
import { someOf } from '../../../model/phrases.ts';
import type { AllocatedDevice } from '../../../model/schema/dra.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { sliceDevices } from '../../../view/claims/offered.ts';
import { type ClaimUse, recordedUses, unrecordedUses, usedDevice } from '../../../view/claims/uses.ts';
import { type NodeView, viewOf } from '../../../view/index.ts';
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

/** `isConfirmed`: the claim was read, and has this device. */
type Contender = ClaimUse & { isConfirmed: boolean };

/** Without admin access, and with the share IDs that List lacks before 1.35. */
function contendersOf(view: NodeView, uses: ClaimUse[]): Contender[] {
  const allocated = groupBy(
    (view.evidence.claims ?? []).flatMap((claim) => claim.devices.map((device) => ({ claim, device }))),
    ({ claim, device }) => keyOf(claimLabel(claim), device.driver, pooledId(device)),
  );
  return uses.flatMap((use) => {
    const devices: AllocatedDevice[] =
      allocated.get(keyOf(use.claim, usedDevice(use)))?.map(({ device }) => device) ?? [];
    if (devices.length === 0) return { ...use, isConfirmed: false };
    const taken = devices.find(({ isAdmin }) => !isAdmin);
    return taken ? { ...use, shareId: use.shareId ?? taken.shareId, isConfirmed: true } : [];
  });
}

/** Pods may share a claim, and claims may share a device if each has its own share. */
function spansUnsharedClaims(uses: ClaimUse[]): boolean {
  const claims = unique(uses.map(({ claim }) => claim));
  const shares = unique(uses.map(({ shareId }) => shareId));
  return claims.length > 1 && (shares.includes(null) || shares.length < claims.length);
}

function contestedDevices(view: NodeView): Contender[][] {
  const offered = sliceDevices(view.snapshot);
  // CDI names prove nothing: a driver can give one to all its devices.
  const uses = [...recordedUses(view.pods), ...unrecordedUses(view)].filter(
    (use) => use.hasName && !offered.get(usedDevice(use))?.isShareable,
  );
  return groupsOf(contendersOf(view, uses), usedDevice).filter(spansUnsharedClaims);
}

function findingsOf(contested: Contender[][], severity: keyof typeof HINTS): Finding[] {
  const usesOf = groupBy(contested.flat(), usedDevice);
  const holders = contested.map((uses) => groupsOf(uses, ({ allocation }) => allocation).map(([first]) => first));
  return conflictsOf(holders).map((conflict) => {
    const { resource, ids, allocations } = conflict;
    const claims = sortedText(
      ids.flatMap((id) => usesOf.get(deviceKey({ resource, id })) ?? []).map(({ claim }) => claim),
    );
    // One container can have both claims.
    const pair = allocations.length > 1 ? allocations : [...allocations, ...allocations];
    const others = `also ${pair.length > 2 ? 'hold' : 'holds'} through another claim (${someOf(claims)})`;
    const finding = doubleAllocation({ ...conflict, allocations: pair }, { severity, others, hint: HINTS[severity] });
    return severity === 'fault' ? { ...finding, witnesses: unique([...finding.witnesses, 'claims']) } : finding;
  });
}

function claimConflicts(view: NodeView): Finding[] {
  const byProof = groupBy(contestedDevices(view), (uses) =>
    spansUnsharedClaims(uses.filter(({ isConfirmed }) => isConfirmed)) ? 'fault' : 'warning',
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
