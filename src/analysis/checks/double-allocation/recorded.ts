// Fires when the kubelet records one exclusive device or CPU for two pods, or two claims have one DRA device.
import {
  type Allocation,
  type DeviceUse,
  deviceKey,
  deviceUsesOf,
  kindOfResource,
  type Resources,
} from '../../../model/allocation.ts';
import { areEqual, type Group, groupBy, groupsOf, keyOf, sortedText, unique } from '../../../model/collections.ts';
import { holderOf } from '../../../model/finding.ts';
import { missingEvidence } from '../../../model/gap.ts';
import { isTerminal } from '../../../model/pod.ts';
import type { Pod } from '../../../model/schema/list.ts';
import type { Finding, Holder } from '../../../model/schema/report.ts';
import type { Comparison } from '../../../view/comparison.ts';
import type { NodeView } from '../../../view/node-view.ts';
import { isConfirmedLive } from '../../../view/pods.ts';
import type { ClaimUse, PodRow } from '../../../view/rows.ts';
import { type FindingData, newFinding } from '../../words.ts';
import type { Check } from '../check.ts';

interface Conflict extends Resources {
  allocations: Allocation[];
}

/** Whether the runtime shows the holder's devices. If it does, it is believed over the kubelet's record. */
export function runtimeShows({ kind, pod, container, resource }: Allocation, view: NodeView): boolean {
  return kind === 'devices' && Boolean(view.runtime?.showsAll(view.containerOf(pod, container), resource));
}

/** The uses of each ID that is in more than one allocation. */
export function contestedIds(allocations: Allocation[]): DeviceUse[][] {
  return groupsOf(allocations, ({ kind, resource }) => keyOf(kind, resource))
    .filter((group) => group.length > 1)
    .flatMap((group) => [...groupBy(deviceUsesOf(group), (use) => use.id).values()])
    .filter((uses) => uses.length > 1);
}

/** Groups the IDs that the same holders share into one conflict. */
export function conflictsOf(contested: DeviceUse[][]): Conflict[] {
  const numbers = new Map<Allocation, number>();
  const numberOf = ({ allocation }: DeviceUse): number =>
    numbers.get(allocation) ?? numbers.set(allocation, numbers.size).size - 1;
  return groupsOf(contested, (uses) => uses.map(numberOf).join()).flatMap((group) => {
    const allocations = group[0].map((use) => use.allocation);
    const ids = group.flatMap(([use]) => use?.id ?? []);
    return allocations[0] ? [{ kind: allocations[0].kind, resource: allocations[0].resource, ids, allocations }] : [];
  });
}

export function conflictData({ resource, ids, allocations }: Conflict): FindingData {
  const [holder, ...otherHolders] = allocations.map(({ pod, container }) => holderOf(pod, container)) as Group<Holder>;
  // One container can have both claims.
  return {
    ...holder,
    resource,
    ids,
    otherHolders: otherHolders.length > 0 ? otherHolders : [holder],
    witnesses: unique(allocations.map(({ witness }) => witness)),
  };
}

/** Pod-level CPUs include the containers', so the container is the more exact holder. */
function withoutEnclosingPods(uses: DeviceUse[]): DeviceUse[] {
  const pods = new Set(uses.flatMap(({ allocation }) => (allocation.container === null ? [] : [allocation.pod])));
  return uses.filter(({ allocation }) => allocation.container !== null || !pods.has(allocation.pod));
}

function conflictsAmong(view: NodeView, contested: DeviceUse[][]): Conflict[] {
  const isOpen = (uses: DeviceUse[]): boolean =>
    uses.some(({ allocation }) => allocation.pod !== uses[0]?.allocation.pod) &&
    !uses.every(({ allocation }) => runtimeShows(allocation, view));
  return conflictsOf(contested.filter(isOpen).map(withoutEnclosingPods));
}

function conflictFinding(conflict: Conflict, lives: (pod: Pod) => boolean): Finding {
  const isLive = unique(conflict.allocations.map(({ pod }) => pod)).filter(lives).length > 1;
  return newFinding(isLive ? 'double-allocation' : 'double-allocation/checkpoint', conflictData(conflict));
}

/** The checkpoints also know init containers. Their entries are compared with each other, never with List. */
function checkpointConflicts(view: NodeView, listed: Conflict[]): Finding[] {
  if (!view.sources.list || !view.sources.checkpoints) return [];
  const lives = (pod: PodRow): boolean => pod.uid !== null && isConfirmedLive(pod);
  const lacksUids = view.pods.some((pod) => pod.uid === null && isConfirmedLive(pod));
  const allocations = view.containers
    .flatMap(({ pod, checkpointed }) => (lives(pod) || (lacksUids && !isTerminal(pod.phase)) ? checkpointed : []))
    .filter(({ kind }) => kind === 'devices' || kind === 'cpus');
  const reported = new Set(listed.flatMap(({ resource, ids }) => ids.map((id) => deviceKey({ resource, id }))));
  const isNew = ({ allocation: { resource }, id }: DeviceUse): boolean => !reported.has(deviceKey({ resource, id }));
  const contested = contestedIds(allocations).filter((uses) => uses.every(isNew));
  return conflictsAmong(view, contested).map((conflict) =>
    conflictFinding(conflict, (entry) => lives(view.podOf(entry))),
  );
}

function recordedConflicts(view: NodeView): Finding[] {
  const ofDevices = view
    .deviceIds()
    .filter(({ recorded }) => recorded.length > 1)
    .map(({ recorded }) => recorded.filter(({ container }) => container.listEntry !== null));
  const listed = conflictsAmong(view, [
    ...ofDevices,
    ...contestedIds(view.allocations.filter(({ kind }) => kind === 'cpus')),
  ]);
  return [
    ...listed.map((conflict) => conflictFinding(conflict, (pod) => isConfirmedLive(view.podOf(pod)))),
    ...checkpointConflicts(view, listed),
  ];
}

/** A conflict in CPUs or devices that BEFORE did not report may be old, so a diff does not call it new. */
export function wasUnreported({ resource }: Finding, { before }: Comparison): boolean {
  return !before.reports.includes(kindOfResource(resource ?? ''));
}

export const recordedTwice: Check = { run: recordedConflicts, wasThere: wasUnreported };

/** Pods may share a claim, and claims may share a device if each has its own share. List lacks share IDs before 1.35. */
function spansUnsharedClaims(uses: ClaimUse[]): boolean {
  const claims = unique(uses.map(({ claim }) => claim));
  const shares = unique(uses.map(({ shareId, allocated }) => shareId ?? allocated?.shareId ?? null));
  return claims.length > 1 && (shares.includes(null) || shares.length < claims.length);
}

function contestedClaims(view: NodeView): ClaimUse[][] {
  // A driver can give one CDI name to all its devices, so those prove nothing. With List, nor do checkpoint entries.
  const contends = ({ hasName, allocated, allocation, container }: ClaimUse): boolean =>
    hasName &&
    !allocated?.isAdmin &&
    (allocation.witness !== 'checkpoints' || allocation.pod === container.pod.listEntry);
  return (view.usesDra ? view.deviceIds() : [])
    .filter(({ claimed, slice }) => claimed.length > 1 && !slice?.isShareable)
    .map(({ claimed }) => claimed.filter(contends))
    .filter(spansUnsharedClaims);
}

function claimConflicts(view: NodeView): Finding[] {
  const byProof = groupBy(contestedClaims(view), (uses) =>
    spansUnsharedClaims(uses.filter(({ allocated }) => allocated)),
  );
  return [...byProof].flatMap(([isProven, contested]) =>
    conflictsOf(contested.map((uses) => groupsOf(uses, ({ allocation }) => allocation).map(([first]) => first))).map(
      (conflict) => {
        const { witnesses = [], ...data } = conflictData(conflict);
        const uses = conflict.ids.flatMap((id) => view.deviceIdOf({ resource: conflict.resource, id })?.claimed ?? []);
        return newFinding('double-allocation/claims', {
          ...data,
          names: sortedText(uses.flatMap(({ claim, allocated }) => (allocated?.isAdmin ? [] : claim))),
          ...(isProven
            ? { witnesses: unique([...witnesses, 'claims']) }
            : { witnesses, severity: 'warning', certainty: 'probable' }),
        });
      },
    ),
  );
}

/** The conflict is not new if BEFORE had both claims too, and only had more evidence to explain them. */
function wasClaimedAlike(finding: Finding, diff: Comparison): boolean {
  const claimsOn = (view: NodeView, id: string): string[] =>
    sortedText(view.deviceIdOf({ resource: finding.resource ?? '', id })?.claimed.map(({ claim }) => claim) ?? []);
  return (
    wasUnreported(finding, diff) ||
    finding.ids.every((id) => areEqual(claimsOn(diff.before, id), claimsOn(diff.after, id)))
  );
}

export const claimedTwice: Check = {
  run: claimConflicts,
  gaps: (view: NodeView) =>
    !view.sources.claims && contestedClaims(view).length > 0 ? [missingEvidence('claims', ['double-allocation'])] : [],
  wasThere: wasClaimedAlike,
};
