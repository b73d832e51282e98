// What happened to one pod: it came, went, finished, was recreated, or stayed.
import { common } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import { isRecreated } from '../../model/identity.ts';
import { isHiddenByV1, isTerminal } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Comparison, PodPair } from '../../view/comparison.ts';
import { runningAttempt } from '../../view/containers.ts';
import type { NodeView } from '../../view/node-view.ts';
import { likelyIdentity } from '../../view/pods.ts';
import { inOneApi } from '../checks/api-difference.ts';
import type { DiffContext } from '../checks/check.ts';
import { awaitsItsTurn, endingOf, isHarmless, isLeftDown } from '../endings.ts';
import { allocationFinding, type FindingKey, newFinding } from '../words.ts';
import { allocationChanges, type Changes, comparableAllocations } from './allocations.ts';

const NO_CHANGES: Changes = { findings: [], losses: [] };

function ofAllocations(key: FindingKey, pod: Pod, comparison: Comparison): Finding[] {
  return comparableAllocations(pod, comparison).map((allocation) => allocationFinding(key, allocation));
}

/** The findings for a pod that has ended. A rejected or stopped pod has its own finding, and is not called finished. */
function endOf(pod: Pod, diff: DiffContext): { finished: Finding[]; released: Finding[] } {
  const row = diff.after.podOf(pod);
  const ending = endingOf(row, diff.after, diff);
  const isClean = isHarmless(ending) || row.phase === 'Succeeded' || diff.before.podOf(pod).isFinished;
  const isSure = isTerminal(row.phase) || row.sandbox !== null;
  const data = {
    ...holderOf(row.listEntry ?? pod),
    value: isTerminal(row.phase) ? row.phase : null,
    isRefused: !isSure,
  };
  return {
    finished: !row.rejection && (isHarmless(ending) || ending === 'unknown') ? [newFinding('pod-finished', data)] : [],
    released: ofAllocations(isClean ? 'allocation-released' : 'allocation-released/unexplained', pod, diff),
  };
}

/** What the pod's absence from `other` means. v1 hides finished pods, and a checkpoint those that hold nothing. */
function absenceOf(pod: Pod, own: NodeView, other: NodeView, comparison: Comparison): 'real' | 'api' | 'unknown' {
  const mayGoByAnotherKey = pod.name === null ? other.hasPodsWithoutUid : pod.uid === null && other.hasNamelessPods;
  if (!other.reports.includes('pods') || mayGoByAnotherKey) return 'unknown';
  const isOnlyInAlpha = pod.listedBy.length > 0 && common(pod.listedBy, [...other.apis, 'v1']).length === 0;
  if (isOnlyInAlpha && isHiddenByV1(pod, own)) return 'unknown';
  return isOnlyInAlpha && comparableAllocations(pod, comparison).length === 0 ? 'api' : 'real';
}

function arrival(pod: Pod, comparison: Comparison): Finding[] {
  const { before, after } = comparison;
  const absence = absenceOf(pod, after, before, comparison);
  if (absence === 'api') return [inOneApi(pod, null, 'v1alpha1')];
  const { isFinished, rejection, phase, sandbox } = after.podOf(pod);
  // What a finished pod shows is stale.
  const gained = isFinished ? [] : ofAllocations('allocation-gained', pod, comparison);
  // Only a status or a container shows that it ever ran.
  const fate = rejection
    ? 'was rejected'
    : isTerminal(phase) || sandbox
      ? 'has already finished'
      : 'has already finished or was rejected,';
  const names = [...(isFinished ? [fate] : []), ...(gained.length === 0 ? ['holds nothing'] : [])];
  return absence === 'real' ? [newFinding('pod-added', { ...holderOf(pod), names }), ...gained] : gained;
}

function departure(pod: Pod, comparison: DiffContext): Changes {
  const { before, after } = comparison;
  const absence = absenceOf(pod, before, after, comparison);
  const { status, containers } = after.podOf(pod);
  // A kubelet that has not yet received a pod from the API server has released nothing.
  if (containers.some(runningAttempt) && comparison.kubeletRestarted !== false && after.awaitsApiServer)
    return NO_CHANGES;
  // A checkpoint drops a pod that has lost everything. The pod list shows that the pod is still there.
  if (!after.reports.includes('pods') && status?.phase && !isTerminal(status.phase)) {
    const emptied = { ...pod, phase: status.phase, cpuIds: [], memory: [], containers: [] };
    return allocationChanges(pod, emptied, comparison);
  }
  if (absence === 'api') return { findings: [inOneApi(pod, null, 'v1alpha1')], losses: [] };
  const { finished, released } = endOf(pod, comparison);
  const gone =
    isTerminal(status?.phase ?? null) && !isTerminal(pod.phase) ? finished : [newFinding('pod-removed', holderOf(pod))];
  return { findings: [...(absence === 'real' ? gone : []), ...released], losses: [] };
}

/** If BEFORE has no phase for the pod, it may have finished long ago. So something must show that it finished since. */
function hasJustFinished(before: Pod, after: Pod, comparison: Comparison): boolean {
  const earlier = comparison.before;
  const { isFinished, isRunning, sandbox } = comparison.before.podOf(before);
  if (isFinished) return false;
  if (isRunning || sandbox?.isReady) return true;
  if (before.phase !== null || (before.listedBy.includes('v1') && isHiddenByV1(after, comparison.after))) return true;
  const finishedAt = comparison.after.podOf(after).status?.finishedAt;
  // Kubernetes cuts its times to whole seconds.
  if (finishedAt && earlier.capturedAt && Date.parse(finishedAt) + 1000 > Date.parse(earlier.capturedAt)) return true;
  return comparableAllocations(before, comparison).length > comparableAllocations(after, comparison).length;
}

function ending(before: Pod, after: Pod, comparison: DiffContext): Finding[] {
  const { finished, released: all } = endOf(before, comparison);
  if (hasJustFinished(before, after, comparison)) return [...finished, ...all];
  // What a finished pod still shows is stale, so only its going away is reported.
  const shown = new Set(comparableAllocations(after, comparison).map(({ resource }) => resource));
  return all.filter(({ resource }) => resource === null || !shown.has(resource));
}

export function podChanges(pair: PodPair, comparison: DiffContext): Changes {
  const { before, after } = pair;
  if (!before) return { findings: after ? arrival(after, comparison) : [], losses: [] };
  if (!after) return departure(before, comparison);
  const row = comparison.after.podOf(after);
  const earlier = likelyIdentity(comparison.before.podOf(before));
  const later = likelyIdentity(row);
  if (isRecreated(earlier, later)) {
    const recreated = newFinding('pod-recreated', { ...holderOf(after), before: earlier.uid, after: later.uid });
    return {
      findings: [
        recreated,
        ...ofAllocations('allocation-released/former', before, comparison),
        ...ofAllocations('allocation-gained', after, comparison),
      ],
      losses: [],
    };
  }
  if (awaitsItsTurn(row, comparison)) return NO_CHANGES;
  if (row.isFinished || isLeftDown(row, comparison)) return { findings: ending(before, after, comparison), losses: [] };
  return allocationChanges(before, after, comparison);
}
