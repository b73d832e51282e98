import { unique } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { claimEntries, claimLabel, pooledId } from '../../model/holding.ts';
import type { Question } from '../check.ts';
import { defineCheck } from '../check.ts';
import type { Conflict, Grip } from '../conflict.ts';
import { conflictsOf, contestedIds, doubleAllocation } from '../conflict.ts';
import type { NodeView } from '../view.ts';

const HINT =
  'Two claims name one device without share IDs. Admin access, or a shared device before 1.35, also looks like ' +
  'this: see status.allocation of both claims.';

/** Pods may share a claim, and claims may share a device if each has its own share. CDI names prove nothing. */
function spansUnsharedClaims(grips: Grip[]): boolean {
  const entries = grips.flatMap(({ holding: { pod, container, resource }, id }) =>
    claimEntries(pod.containers.find(({ name }) => name === container)?.claims ?? []).filter(
      ({ device }) => device.driver === resource && pooledId(device) === id,
    ),
  );
  const claims = unique(entries.map(({ claim }) => claimLabel(claim)));
  const shares = unique(entries.map(({ device }) => device.shareId));
  return claims.length > 1 && (shares.includes(null) || shares.length < claims.length);
}

function claimsOn({ holdings, ids }: Conflict): string[] {
  const entries = holdings.flatMap(({ pod }) => claimEntries(pod.containers.flatMap(({ claims }) => claims)));
  const contested = entries.filter(({ device }) => ids.includes(pooledId(device)));
  return unique(contested.map(({ claim }) => claimLabel(claim)));
}

function claimConflicts({ holdings }: NodeView, { earlier }: Question): Finding[] {
  // What BEFORE could not have shown is not known to be new.
  if (earlier && !earlier.snapshot.reports.includes('claims')) return [];
  const contested = contestedIds(holdings.filter(({ kind }) => kind === 'claims')).filter(spansUnsharedClaims);
  return conflictsOf(contested).map((conflict) => {
    const others = `also ${conflict.holdings.length > 2 ? 'hold' : 'holds'} through another claim (${claimsOn(conflict).join(', ')})`;
    return doubleAllocation(conflict, { severity: 'warning', others, hint: HINT });
  });
}

export const check = defineCheck({ codes: ['double-allocation'], needs: [], inDiff: 'when-new', run: claimConflicts });
