import { keyOf, unique } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { claimEntries, claimLabel, type Holding, holdingsOf, pooledId } from '../../model/holding.ts';
import { isConfirmedLive, isTerminal } from '../../model/pod.ts';
import type { Pod } from '../../model/snapshot.ts';
import { type Conflict, conflictsOf, contestedIds, doubleAllocation, type Grip } from '../conflict.ts';
import type { NodeView } from '../view.ts';

const HINTS = {
  live:
    'The kubelet gave one ID to two pods. Unless one of them has finished, delete one so that it is admitted anew, ' +
    'and keep a snapshot for the bug report.',
  claims:
    'Two claims name one device without share IDs. Admin access, or a shared device before 1.35, also looks like ' +
    'this: see status.allocation of both claims.',
  checkpoint:
    'A checkpoint can keep the entries of pods that are gone. Confirm against a live list, or add a pod list with --with.',
};

function spansPods(grips: Grip[]): boolean {
  return grips.some(({ holding }) => holding.pod !== grips[0]?.holding.pod);
}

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

/** Pod-level CPUs include the containers', so the container is the more exact holder. */
function withoutEnclosingPods(grips: Grip[]): Grip[] {
  const pods = new Set(grips.flatMap(({ holding }) => (holding.container === null ? [] : [holding.pod])));
  return grips.filter(({ holding }) => holding.container !== null || !pods.has(holding.pod));
}

function conflictsAmong(holdings: Holding[], isKnown: (grip: Grip) => boolean = (): boolean => false): Conflict[] {
  const contested = contestedIds(holdings.filter(({ kind }) => kind !== 'memory'))
    .filter((grips) => (grips[0]?.holding.kind === 'claims' ? spansUnsharedClaims(grips) : spansPods(grips)))
    .filter((grips) => !grips.some(isKnown));
  return conflictsOf(contested.map(withoutEnclosingPods));
}

function findingOf(conflict: Conflict, isLive: (pod: Pod) => boolean): Finding {
  const livePods = unique(conflict.holdings.map(({ pod }) => pod)).filter(isLive);
  const cause = conflict.kind === 'claims' ? 'claims' : livePods.length > 1 ? 'live' : 'checkpoint';
  const claims = conflict.kind === 'claims' ? ` through another claim (${claimsOn(conflict).join(', ')})` : '';
  return doubleAllocation(conflict, {
    severity: cause === 'live' ? 'fault' : 'warning',
    others: `also ${conflict.holdings.length > 2 ? 'hold' : 'holds'}${claims}`,
    hint: HINTS[cause],
  });
}

function claimsOn({ holdings, ids }: Conflict): string[] {
  const entries = holdings.flatMap(({ pod }) => claimEntries(pod.containers.flatMap(({ claims }) => claims)));
  const contested = entries.filter(({ device }) => ids.includes(pooledId(device)));
  return unique(contested.map(({ claim }) => claimLabel(claim)));
}

/** The checkpoints also know init containers. Their entries are compared with each other, never with List. */
function checkpointConflicts({ snapshot }: NodeView, listed: Conflict[]): Finding[] {
  if (snapshot.apis.length === 0) return [];
  const liveUids = new Set(snapshot.pods.filter((pod) => isConfirmedLive(pod, snapshot)).map((pod) => pod.uid));
  const isLive = (entry: Pod): boolean => entry.uid !== null && liveUids.has(entry.uid);
  const mayBeLive = (entry: Pod): boolean => isLive(entry) || (liveUids.has(null) && !isTerminal(entry.phase));
  const reported = new Set(listed.flatMap(({ resource, ids }) => ids.map((id) => keyOf(resource, id))));
  const holdings = snapshot.checkpoints.flatMap(({ pods }) => pods.filter(mayBeLive).flatMap(holdingsOf));
  const conflicts = conflictsAmong(holdings, ({ holding, id }) => reported.has(keyOf(holding.resource, id)));
  return conflicts.map((conflict) => findingOf(conflict, isLive));
}

export function doubleAllocations(view: NodeView): Finding[] {
  const conflicts = conflictsAmong(view.holdings);
  return [
    ...conflicts.map((conflict) => findingOf(conflict, (pod) => isConfirmedLive(pod, view.snapshot))),
    ...checkpointConflicts(view, conflicts),
  ];
}
