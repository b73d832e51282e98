// What happened to one pod: it came, went, finished, was recreated, or stayed.

import type { Code } from '../../model/catalogue.ts';
import { common } from '../../model/collections.ts';
import { holderOf, newFinding } from '../../model/finding.ts';
import { isRecreated } from '../../model/identity.ts';
import { isHiddenByV1, isTerminal, podLabel } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import type { PodPair } from '../../view/pairs.ts';
import { likelyIdentity } from '../../view/pods.ts';
import { podInOneApi } from '../checks/api-difference.ts';
import type { ReleaseReason } from './allocation-findings.ts';
import { gained, released } from './allocation-findings.ts';
import { allocationChanges, type Changes, comparableAllocations } from './allocations.ts';
import type { Comparison } from './comparison.ts';
import { isHarmlessEnd, wasStopped } from './endings.ts';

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

function releasesAtEnd(pod: Pod, later: Pod | undefined, comparison: Comparison): Finding[] {
  return releases(pod, isHarmlessEnd(pod, later, comparison) ? 'ended' : 'unexplained', comparison);
}

function finishing(pod: Pod, phase: string | null, comparison: Comparison): Finding[] {
  const finished = podEvent('pod-finished', pod, `has finished${isTerminal(phase) ? ` (${phase})` : ''}`);
  const what = `was meant to run for ever, and has ended as ${phase}`;
  return wasStopped(pod, comparison) ? [podEvent('pod-stopped', pod, what), finished] : [finished];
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
    ...(after.podOf(pod).isFinished ? ['has already finished'] : []),
    ...(gainedNow.length === 0 ? ['holds nothing'] : []),
  ];
  const what = `is new${details.length > 0 ? `: it ${details.join(' and ')}` : ''}`;
  const added = podEvent('pod-added', pod, what);
  return absence === 'real' ? [added, ...gainedNow] : gainedNow;
}

function departure(pod: Pod, comparison: Comparison): Changes {
  const { before, after } = comparison;
  const absence = absenceOf(pod, before, after, comparison);
  const { status } = after.podOf(pod);
  // A source without idle pods drops a pod that lost everything. The pod list shows that it is still there.
  if (!after.snapshot.reports.includes('pods') && status?.phase && !isTerminal(status.phase)) {
    const emptied = { ...pod, phase: status.phase, cpuIds: [], memory: [], containers: [] };
    return allocationChanges(pod, emptied, comparison);
  }
  if (absence === 'api') return { findings: [podInOneApi(pod, 'v1alpha1')], losses: [] };
  const phase = status?.phase ?? null;
  const hasFinished = isTerminal(phase) && !isTerminal(pod.phase);
  const gone = hasFinished ? finishing(pod, phase, comparison) : [podEvent('pod-removed', pod, 'is no longer listed')];
  return { findings: [...(absence === 'real' ? gone : []), ...releasesAtEnd(pod, undefined, comparison)], losses: [] };
}

/** A pod that BEFORE had no phase for may have finished long ago. It counts only if something shows that it is news. */
function hasJustFinished(before: Pod, after: Pod, comparison: Comparison): boolean {
  const { snapshot: earlier } = comparison.before;
  if (comparison.before.podOf(before).isFinished) return false;
  if (comparison.before.podOf(before).isRunning) return true;
  if (before.phase !== null || (before.listedBy.includes('v1') && isHiddenByV1(after, comparison.after.snapshot)))
    return true;
  const finishedAt = comparison.after.podOf(after).status?.finishedAt;
  // Kubernetes cuts its times to whole seconds.
  if (finishedAt && earlier.capturedAt && Date.parse(finishedAt) + 1000 > Date.parse(earlier.capturedAt)) return true;
  return comparableAllocations(before, comparison).length > comparableAllocations(after, comparison).length;
}

function ending(before: Pod, after: Pod, comparison: Comparison): Finding[] {
  const all = releasesAtEnd(before, after, comparison);
  if (hasJustFinished(before, after, comparison)) return [...finishing(after, after.phase, comparison), ...all];
  // What a finished pod still shows is stale, so only its going away is reported.
  const shown = new Set(comparableAllocations(after, comparison).map(({ resource }) => resource));
  return all.filter(({ resource }) => resource === null || !shown.has(resource));
}

export function podChanges(pair: PodPair, comparison: Comparison): Changes {
  const { before, after } = pair;
  if (!before) return { findings: after ? arrival(after, comparison) : [], losses: [] };
  if (!after) return departure(before, comparison);
  const [earlier, later] = [
    likelyIdentity(comparison.before.podOf(before)),
    likelyIdentity(comparison.after.podOf(after)),
  ];
  if (isRecreated(earlier, later)) {
    const what = `was recreated: its UID was ${earlier.uid} and is ${later.uid}`;
    const recreated = podEvent('pod-recreated', after, what);
    return {
      findings: [recreated, ...releases(before, 'ended', comparison), ...gains(after, comparison)],
      losses: [],
    };
  }
  if (comparison.after.podOf(after).isFinished) return { findings: ending(before, after, comparison), losses: [] };
  return allocationChanges(before, after, comparison);
}
