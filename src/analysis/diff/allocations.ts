// What happened to the allocations of a pod that is on both sides.

import { type Allocation, allocationsOf, isPinned } from '../../model/allocation.ts';
import type { Severity } from '../../model/catalogue.ts';
import { msOf } from '../../model/clock.ts';
import { areEqual, indexBy, without } from '../../model/collections.ts';
import type { Container, Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Comparison } from '../../view/comparison.ts';
import { recordedIds, unlistedAllocations } from '../../view/containers.ts';
import type { NodeView } from '../../view/node-view.ts';
import { isLive, livePods } from '../../view/pods.ts';
import type { DeviceName } from '../../view/rows.ts';
import { inOneApi } from '../checks/api-difference.ts';
import type { DiffContext } from '../checks/check.ts';
import { slotOf } from '../checks/checkpoint-mismatch.ts';
import { endingOf, isHarmless } from '../endings.ts';
import { isInCrashLoop } from '../exits.ts';
import { allocationFinding, type FindingData, type FindingKey } from '../words.ts';

export interface Changes {
  findings: Finding[];
  /** What the kubelet no longer records for a pod that is still there, and that the pod may still be using. */
  losses: Allocation[];
}

export function comparableAllocations(pod: Pod, { kinds }: Comparison): Allocation[] {
  return allocationsOf(pod).filter(({ kind }) => kinds.includes(kind));
}

/** Whether the other side would show this container if its pod had it. */
function couldSee(other: NodeView, container: Container): boolean {
  if (other.apis.length === 0 || container.name === null) return true;
  // A checkpoint's container may be an init container, which no API lists.
  return container.listedBy.some((api) => api === 'v1alpha1' || other.apis.includes(api));
}

/** The containers of `pod` that `twin` lacks only because its source cannot show them. */
function unseenContainers(pod: Pod, twin: Pod, twinSource: NodeView): Container[] {
  const names = new Set(twin.containers.map(({ name }) => name));
  return pod.containers.filter((container) => !names.has(container.name) && !couldSee(twinSource, container));
}

/** Nearly every pod is unchanged, so this cheap test comes first. */
function isUnchanged(before: Pod, after: Pod): boolean {
  const isKept = ({ container, kind, resource, ids }: Allocation, now: Allocation): boolean =>
    now.container === container && now.kind === kind && now.resource === resource && areEqual(now.ids, ids);
  return (
    areEqual(before.containers, after.containers, (a, b) => a.name === b.name) &&
    areEqual(allocationsOf(before), allocationsOf(after), isKept)
  );
}

function slotsOf(pod: Pod, unseen: Container[], comparison: Comparison): Map<string, Allocation> {
  const allocations = comparableAllocations(pod, comparison);
  return indexBy(
    allocations.filter(({ container }) => !unseen.some(({ name }) => name === container)),
    slotOf,
  );
}

/** Only a lost device stays in use: the CPU manager moves a container off the CPUs that it lost. */
export function staysInUse({ kind }: Allocation): boolean {
  return kind === 'devices' || kind === 'claims';
}

/** The kubelet releases a pod's allocations when its containers have stopped, a little before the pod's phase changes. */
function hasStopped(pod: Pod, { after, kubeletRestarted }: Comparison): boolean {
  const row = after.podOf(pod);
  const { status, isRunning } = row;
  if (kubeletRestarted !== false && isInCrashLoop(row, after)) return false;
  const isEnding =
    after.hasAllContainers || status?.isDeleted || status?.containers.every(({ state }) => state === 'terminated');
  return Boolean(isEnding) && isRunning === false;
}

/** Whether the container started after the kubelet did, and so really has what that records. Null if unknown. */
export function startedAfterKubelet(pod: Pod, container: string | null, { after }: Comparison): boolean | null {
  const startedAt = msOf(after.containerOf(pod, container).lastRun?.startedAt);
  const kubeletStartedAt = msOf(after.kubeletStartedAt);
  // The pod list cuts its times to whole seconds.
  return Number.isNaN(startedAt + kubeletStartedAt) ? null : startedAt >= Math.floor(kubeletStartedAt / 1000) * 1000;
}

function harmOf({ resource }: Allocation): Severity {
  return isPinned(resource) ? 'warning' : 'fault';
}

function lost(gone: Allocation, isRunning: boolean | null, witnesses: Finding['witnesses'] = []): Changes {
  const certainty = isRunning === null ? 'probable' : 'sure';
  const finding = allocationFinding('allocation-lost', gone, { severity: harmOf(gone), certainty, witnesses });
  return { findings: [finding], losses: isRunning === false ? [] : [gone] };
}

/** `gone` is what the container no longer has, and `now` all that it has of that resource. */
function shrinkage(before: Pod, gone: Allocation, now: { ids: string[]; added: string[] }, diff: DiffContext): Changes {
  const { pod, container } = gone;
  const { after, kubeletRestarted } = diff;
  const harmless = (key: FindingKey, more?: FindingData): Changes => ({
    findings: [allocationFinding(key, gone, more)],
    losses: [],
  });
  const isSameKubelet = kubeletRestarted === false;
  const isResized = isSameKubelet && !staysInUse(gone) && now.ids.length > 0;
  const { isRunning, listEntry, pod: row } = after.containerOf(pod, container);
  if (now.added.length > 0) {
    const change = { ids: now.added, previousIds: gone.ids };
    if (isSameKubelet && (before.uid === null || pod.uid === null || isRunning === false))
      return harmless('allocation-changed/recreated', change);
    if (isResized) return harmless('allocation-changed/resized', change);
    const isInUse = isRunning !== false && !startedAfterKubelet(pod, container, diff);
    return { ...harmless('allocation-changed', { ...change, severity: harmOf(gone) }), losses: isInUse ? [gone] : [] };
  }
  if (isResized) return harmless('allocation-released/resized');
  if (hasStopped(pod, diff) || (isRunning === null && isSameKubelet))
    return harmless(isHarmless(endingOf(row, after, diff)) ? 'allocation-released' : 'allocation-released/unexplained');
  if (after.reports.includes('pods') && container !== null && listEntry === null)
    return harmless(isSameKubelet ? 'allocation-released' : 'allocation-released/unexplained');
  return lost(gone, isRunning);
}

/** False for a replica of a shared device, and for a counter such as kvm. */
export function isExclusive(device: DeviceName, { before, after }: Comparison): boolean {
  return [before, after].every((view) => view.deviceIdOf(device)?.isExclusive ?? true);
}

/** The IDs that went and came. Swapping one replica or counter for another is no change. */
function movesOf(
  { kind, resource }: Allocation,
  had: string[],
  has: string[],
  comparison: Comparison,
): { ids: string[]; added: string[] } {
  const [gone, come] = [without(had, has), without(has, had)];
  if (kind !== 'devices' || gone.length === 0 || come.length === 0) return { ids: gone, added: come };
  const isShared = (id: string): boolean => !isExclusive({ resource, id }, comparison);
  const [left, taken] = [gone.filter(isShared), come.filter(isShared)];
  return { ids: without(gone, left.slice(0, taken.length)), added: without(come, taken.slice(0, left.length)) };
}

export function allocationChanges(before: Pod, later: Pod, comparison: DiffContext): Changes {
  if (isUnchanged(before, later)) return { findings: [], losses: [] };
  const after = later.name === null ? { ...later, namespace: before.namespace, name: before.name } : later;
  const onlyBefore = unseenContainers(before, after, comparison.after);
  const onlyAfter = unseenContainers(after, before, comparison.before);
  const earlierSlots = slotsOf(before, onlyBefore, comparison);
  const laterSlots = slotsOf(after, onlyAfter, comparison);
  const sidecars = [...onlyBefore, ...onlyAfter].filter(({ listedBy }) => listedBy.includes('v1'));
  const changes: Changes = { findings: sidecars.map(({ name }) => inOneApi(after, name, 'v1')), losses: [] };

  for (const [slot, allocation] of new Map([...earlierSlots, ...laterSlots])) {
    const had = earlierSlots.get(slot)?.ids ?? [];
    const has = laterSlots.get(slot)?.ids ?? [];
    if (areEqual(had, has)) continue;
    const { ids, added } = movesOf(allocation, had, has, comparison);
    if (ids.length + added.length === 0) continue;
    const { findings, losses } =
      ids.length > 0
        ? shrinkage(before, { ...allocation, pod: after, ids }, { ids: has, added }, comparison)
        : { findings: [allocationFinding('allocation-gained', { ...allocation, pod: after, ids: added })], losses: [] };
    changes.findings.push(...findings);
    changes.losses.push(...losses);
  }
  return changes;
}

/** Through 1.29 List has no sidecars, so a device that one of them loses shows only in the device checkpoints. */
export function unlistedLosses({ before, after, kubeletRestarted }: Comparison): Changes[] {
  if (!after.checkpoints.includes('devices') || !after.sources.list || kubeletRestarted === false) return [];
  return livePods(before)
    .flatMap(unlistedAllocations)
    .flatMap(([{ pod: earlier, name }, allocation]) => {
      const container = after.containerOf(earlier, name);
      const { pod, listEntry, isRunning } = container;
      const ids = without(allocation.ids, recordedIds(container, allocation.resource));
      if (allocation.kind !== 'devices' || ids.length === 0) return [];
      if (!isLive(pod) || !pod.uid || listEntry || isRunning === false) return [];
      return lost({ ...allocation, pod: pod.listEntry, ids }, isRunning, ['checkpoints']);
    });
}
