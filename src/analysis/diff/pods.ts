// What happened to one pod: it came, went, finished, was recreated, or stayed.

import { awaitsApiServer } from '../../model/api-server.ts';
import type { Code } from '../../model/catalogue.ts';
import { common } from '../../model/collections.ts';
import { holderOf, newFinding } from '../../model/finding.ts';
import { isRecreated } from '../../model/identity.ts';
import { isHiddenByV1, isTerminal, podLabel } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import type { PodPair } from '../../view/pairs.ts';
import { runningAttempt } from '../../view/pod-state.ts';
import { likelyIdentity } from '../../view/pods.ts';
import type { PodRow } from '../../view/rows.ts';
import { podInOneApi } from '../checks/api-difference.ts';
import type { ReleaseReason } from './allocation-findings.ts';
import { gained, released } from './allocation-findings.ts';
import { allocationChanges, type Changes, comparableAllocations } from './allocations.ts';
import type { Comparison } from './comparison.ts';
import { awaitsItsTurn, isHarmlessEnd, isLeftDown, stopOf } from './endings.ts';

const NO_CHANGES: Changes = { findings: [], losses: [] };

function podEvent(code: Code, pod: Pod, what: string): Finding {
  return newFinding({ code, ...holderOf(pod), message: `${podLabel(pod)} ${what}.` });
}

function gains(pod: Pod, comparison: Comparison): Finding[] {
  return comparableAllocations(pod, comparison).map((allocation) =>
    gained(holderOf(pod, allocation.container), allocation),
  );
}

function releases(pod: Pod, why: ReleaseReason, comparison: Comparison): Finding[] {
  return comparableAllocations(pod, comparison).map((each) => released(holderOf(pod, each.container), each, why));
}

/** A pod that was stopped and is called Succeeded has a finding of its own. */
function releasesAtEnd(pod: Pod, later: Pod | undefined, comparison: Comparison): Finding[] {
  const isClean = comparison.after.podOf(pod).phase === 'Succeeded';
  return releases(pod, isClean || isHarmlessEnd(pod, later, comparison) ? 'ended' : 'unexplained', comparison);
}

/** A pod that the kubelet refused or stopped is not called finished. */
function finishing(pod: Pod, later: Pod | undefined, comparison: Comparison): Finding[] {
  const { phase, sandbox } = comparison.after.podOf(later ?? pod);
  const how = isTerminal(phase) ? ` (${phase})` : sandbox ? '' : ', or was rejected';
  return stopOf(pod, later, comparison) ?? [podEvent('pod-finished', later ?? pod, `has finished${how}`)];
}

/** Of a new pod that has ended. Only a status or a container shows that it ever ran. */
function fateOf(row: PodRow, comparison: Comparison): string {
  if (comparison.ends().refused.has(row)) return 'was rejected';
  return isTerminal(row.phase) || row.sandbox ? 'has already finished' : 'has already finished or was rejected,';
}

/** Whether the pod's absence from `other` means anything: v1 hides finished pods, and a checkpoint idle ones. */
function absenceOf(pod: Pod, own: NodeView, other: NodeView, comparison: Comparison): 'real' | 'api' | 'unknown' {
  const mayGoByAnotherKey = pod.name === null ? other.hasPodsWithoutUid : pod.uid === null && other.hasNamelessPods;
  if (!other.snapshot.reports.includes('pods') || mayGoByAnotherKey) return 'unknown';
  const isOnlyInAlpha = pod.listedBy.length > 0 && common(pod.listedBy, [...other.snapshot.apis, 'v1']).length === 0;
  if (isOnlyInAlpha && isHiddenByV1(pod, own.snapshot)) return 'unknown';
  return isOnlyInAlpha && comparableAllocations(pod, comparison).length === 0 ? 'api' : 'real';
}

function arrival(pod: Pod, comparison: Comparison): Finding[] {
  const { before, after } = comparison;
  const absence = absenceOf(pod, after, before, comparison);
  if (absence === 'api') return [podInOneApi(pod, 'v1alpha1')];
  // What a finished pod shows is stale.
  const gainedNow = after.podOf(pod).isFinished ? [] : gains(pod, comparison);
  const details = [
    ...(after.podOf(pod).isFinished ? [fateOf(after.podOf(pod), comparison)] : []),
    ...(gainedNow.length === 0 ? ['holds nothing'] : []),
  ];
  const what = `is new${details.length > 0 ? `: it ${details.join(' and ')}` : ''}`;
  const added = podEvent('pod-added', pod, what);
  return absence === 'real' ? [added, ...gainedNow] : gainedNow;
}

function departure(pod: Pod, comparison: Comparison): Changes {
  const { before, after } = comparison;
  const absence = absenceOf(pod, before, after, comparison);
  const { status, containers } = after.podOf(pod);
  // A kubelet that has yet to hear of a pod has released nothing.
  if (containers.some(runningAttempt) && comparison.kubeletRestarted !== false && awaitsApiServer(after.snapshot))
    return NO_CHANGES;
  // A source without idle pods drops a pod that lost everything. The pod list shows that it is still there.
  if (!after.snapshot.reports.includes('pods') && status?.phase && !isTerminal(status.phase)) {
    const emptied = { ...pod, phase: status.phase, cpuIds: [], memory: [], containers: [] };
    return allocationChanges(pod, emptied, comparison);
  }
  if (absence === 'api') return { findings: [podInOneApi(pod, 'v1alpha1')], losses: [] };
  const phase = status?.phase ?? null;
  const hasFinished = isTerminal(phase) && !isTerminal(pod.phase);
  const gone = hasFinished
    ? finishing(pod, undefined, comparison)
    : [podEvent('pod-removed', pod, 'is no longer listed')];
  return { findings: [...(absence === 'real' ? gone : []), ...releasesAtEnd(pod, undefined, comparison)], losses: [] };
}

/** A pod that BEFORE had no phase for may have finished long ago. It counts only if something shows that it is news. */
function hasJustFinished(before: Pod, after: Pod, comparison: Comparison): boolean {
  const { snapshot: earlier } = comparison.before;
  const { isFinished, isRunning, sandbox } = comparison.before.podOf(before);
  if (isFinished) return false;
  if (isRunning || sandbox?.isReady) return true;
  if (before.phase !== null || (before.listedBy.includes('v1') && isHiddenByV1(after, comparison.after.snapshot)))
    return true;
  const finishedAt = comparison.after.podOf(after).status?.finishedAt;
  // Kubernetes cuts its times to whole seconds.
  if (finishedAt && earlier.capturedAt && Date.parse(finishedAt) + 1000 > Date.parse(earlier.capturedAt)) return true;
  return comparableAllocations(before, comparison).length > comparableAllocations(after, comparison).length;
}

function ending(before: Pod, after: Pod, comparison: Comparison): Finding[] {
  const all = releasesAtEnd(before, after, comparison);
  if (hasJustFinished(before, after, comparison)) return [...finishing(before, after, comparison), ...all];
  // What a finished pod still shows is stale, so only its going away is reported.
  const shown = new Set(comparableAllocations(after, comparison).map(({ resource }) => resource));
  return all.filter(({ resource }) => resource === null || !shown.has(resource));
}

export function podChanges(pair: PodPair, comparison: Comparison): Changes {
  const { before, after } = pair;
  if (!before) return { findings: after ? arrival(after, comparison) : [], losses: [] };
  if (!after) return departure(before, comparison);
  const row = comparison.after.podOf(after);
  const earlier = likelyIdentity(comparison.before.podOf(before));
  const later = likelyIdentity(row);
  if (isRecreated(earlier, later)) {
    const what = `was recreated: its UID was ${earlier.uid} and is ${later.uid}`;
    const recreated = podEvent('pod-recreated', after, what);
    const former = releases(before, 'ended', comparison).map((each) => ({
      ...each,
      message: `The former ${each.message}`,
    }));
    return {
      findings: [recreated, ...former, ...gains(after, comparison)],
      losses: [],
    };
  }
  if (awaitsItsTurn(before, comparison)) return NO_CHANGES;
  if (row.isFinished || isLeftDown(before, comparison))
    return { findings: ending(before, after, comparison), losses: [] };
  return allocationChanges(before, after, comparison);
}
