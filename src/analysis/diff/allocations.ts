// What happened to the allocations of a pod that is on both sides.

import { type Allocation, allocationsOf } from '../../model/allocation.ts';
import { areEqual, indexBy, keyOf, without } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import type { Container, Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { containerInOneApi } from '../checks/api-difference.ts';
import { changed, gained, lost, released } from './allocation-findings.ts';
import type { Comparison } from './comparison.ts';
import { hasStartedAnew, isHarmlessEnd } from './endings.ts';

export interface Changes {
  findings: Finding[];
  /** What a pod that is still there no longer has on record, and so may be using unrecorded. */
  losses: Allocation[];
}

export function comparableAllocations(pod: Pod, { kinds }: Comparison): Allocation[] {
  return allocationsOf(pod).filter(({ kind }) => kinds.includes(kind));
}

/** Whether the other side would show this container if its pod had it. */
function couldSee(other: Snapshot, container: Container): boolean {
  if (other.apis.length === 0 || container.name === null) return true;
  // A checkpoint's container may be an init container, which no API lists.
  return container.listedBy.some((api) => api === 'v1alpha1' || other.apis.includes(api));
}

/** The containers of `pod` that `twin` lacks only because its source cannot show them. */
function unseenContainers(pod: Pod, twin: Pod, twinSource: Snapshot): Container[] {
  const names = new Set(twin.containers.map(({ name }) => name));
  return pod.containers.filter((container) => !names.has(container.name) && !couldSee(twinSource, container));
}

/** Nearly every pod is such a one, so this is asked before any index is built. */
function isUnchanged(before: Pod, after: Pod): boolean {
  const isKept = ({ container, kind, resource, ids }: Allocation, now: Allocation): boolean =>
    now.container === container && now.kind === kind && now.resource === resource && areEqual(now.ids, ids);
  return (
    areEqual(before.containers, after.containers, (a, b) => a.name === b.name) &&
    areEqual(allocationsOf(before), allocationsOf(after), isKept)
  );
}

function slotOf({ container, kind, resource }: Allocation): string {
  return keyOf(container, kind, resource);
}

function slotsOf(pod: Pod, unseen: Container[], comparison: Comparison): Map<string, Allocation> {
  const allocations = comparableAllocations(pod, comparison);
  return indexBy(
    allocations.filter(({ container }) => !unseen.some(({ name }) => name === container)),
    slotOf,
  );
}

/** The CPU manager moves a running container off the CPUs it lost, and memory has no identity. */
export function staysInUse({ kind }: Allocation): boolean {
  return kind === 'devices' || kind === 'claims';
}

/** The kubelet lets go of a pod's allocations once its containers have stopped, a little before anything calls it finished. */
function hasStopped(pod: Pod, { after }: Comparison): boolean {
  const { status, isRunning } = after.podOf(pod);
  const isEnding =
    after.evidence.runtime?.isWhole ||
    status?.isDeleted ||
    status?.containers.every(({ state }) => state === 'terminated');
  return Boolean(isEnding) && isRunning === false;
}

/** `gone` is what the container no longer has, and `now` all that it has of that resource. */
function shrinkage(
  before: Pod,
  gone: Allocation,
  now: { ids: string[]; added: string[] },
  comparison: Comparison,
): Changes {
  const { pod, container } = gone;
  const { after, kubeletRestarted } = comparison;
  const holder = holderOf(pod, container);
  const harmless = (finding: Finding): Changes => ({ findings: [finding], losses: [] });
  const isSameKubelet = kubeletRestarted === false;
  const isResized = isSameKubelet && !staysInUse(gone) && now.ids.length > 0;
  const { isRunning, record } = after.containerOf(pod, container);
  const losses = isRunning === false || hasStartedAnew(pod, container, comparison) ? [] : [gone];

  if (now.added.length > 0) {
    const isProbablyNewPod = isSameKubelet && (before.uid === null || pod.uid === null || isRunning === false);
    const why = isProbablyNewPod ? 'recreated' : isResized ? 'resized' : 'unexplained';
    const finding = changed(holder, { ...gone, ids: now.added }, gone.ids, why);
    return why === 'unexplained' ? { findings: [finding], losses } : harmless(finding);
  }
  if (isResized) return harmless(released(holder, gone, 'resized'));
  if (hasStopped(pod, comparison) || (isRunning === null && isSameKubelet))
    return harmless(released(holder, gone, isHarmlessEnd(before, pod, comparison) ? 'ended' : 'unexplained'));
  if (after.snapshot.reports.includes('pods') && container !== null && record === null) {
    return harmless(released(holder, gone, isSameKubelet ? 'ended' : 'unexplained'));
  }
  return {
    findings: [lost(holder, gone, isRunning === null ? 'probable' : 'sure')],
    losses: isRunning === false ? [] : [gone],
  };
}

/** One share, or one ID that only counts, is as good as another. */
function movesOf(
  { kind, resource }: Allocation,
  had: string[],
  has: string[],
  { isExclusive }: Comparison,
): { ids: string[]; added: string[] } {
  const [gone, come] = [without(had, has), without(has, had)];
  if (kind !== 'devices' || gone.length === 0 || come.length === 0) return { ids: gone, added: come };
  const [left, taken] = [gone, come].map((ids) => ids.filter((id) => !isExclusive({ resource, id }))) as [
    string[],
    string[],
  ];
  return { ids: without(gone, left.slice(0, taken.length)), added: without(come, taken.slice(0, left.length)) };
}

export function allocationChanges(before: Pod, later: Pod, comparison: Comparison): Changes {
  if (isUnchanged(before, later)) return { findings: [], losses: [] };
  const after = later.name === null ? { ...later, namespace: before.namespace, name: before.name } : later;
  const onlyBefore = unseenContainers(before, after, comparison.after.snapshot);
  const onlyAfter = unseenContainers(after, before, comparison.before.snapshot);
  const earlierSlots = slotsOf(before, onlyBefore, comparison);
  const laterSlots = slotsOf(after, onlyAfter, comparison);
  const sidecars = [...onlyBefore, ...onlyAfter].filter(({ listedBy }) => listedBy.includes('v1'));
  const changes: Changes = { findings: sidecars.map(({ name }) => containerInOneApi(after, name, 'v1')), losses: [] };

  for (const [slot, allocation] of new Map([...earlierSlots, ...laterSlots])) {
    const had = earlierSlots.get(slot)?.ids ?? [];
    const has = laterSlots.get(slot)?.ids ?? [];
    if (areEqual(had, has)) continue;
    const { ids, added } = movesOf(allocation, had, has, comparison);
    if (ids.length + added.length === 0) continue;
    const { findings, losses } =
      ids.length > 0
        ? shrinkage(before, { ...allocation, pod: after, ids }, { ids: has, added }, comparison)
        : { findings: [gained(holderOf(after, allocation.container), { ...allocation, ids: added })], losses: [] };
    changes.findings.push(...findings);
    changes.losses.push(...losses);
  }
  return changes;
}
