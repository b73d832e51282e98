// What happened to one pod: it came, went, finished, was recreated, or stayed.

import type { Code } from '../../model/catalogue.ts';
import { common } from '../../model/collections.ts';
import { type Finding, holderOf, newFinding } from '../../model/finding.ts';
import { isRecreated, type PodPair } from '../../model/identity.ts';
import { isHiddenByV1, isTerminal, podLabel } from '../../model/pod.ts';
import type { Pod } from '../../model/snapshot.ts';
import { podInOneApi } from '../checks/api-difference.ts';
import type { NodeView } from '../view.ts';
import { gained, released } from './allocation-findings.ts';
import { allocationChanges, type Changes, comparableHoldings } from './allocations.ts';
import type { Comparison } from './comparison.ts';

function podEvent(code: Code, pod: Pod, what: string): Finding {
  return newFinding({ code, ...holderOf(pod), message: `${podLabel(pod)} ${what}.` });
}

function gains(pod: Pod, comparison: Comparison): Finding[] {
  return comparableHoldings(pod, comparison).map((holding) => gained(holderOf(pod, holding.container), holding));
}

function releases(pod: Pod, phase: string | null | undefined, comparison: Comparison): Finding[] {
  const wasStale = comparison.before.isFinished(pod);
  const isHarmless = wasStale || phase === 'Succeeded' || comparison.kubeletRestarted === false;
  return comparableHoldings(pod, comparison).map((each) => released(holderOf(pod, each.container), each, isHarmless));
}

/** Whether the pod's absence from `other` means anything: v1 hides finished pods, and a checkpoint idle ones. */
function absenceOf(pod: Pod, own: NodeView, other: NodeView, comparison: Comparison): 'real' | 'api' | 'unknown' {
  const mayGoByAnotherKey = pod.name === null ? other.hasPodsWithoutUid : pod.uid === null && other.hasNamelessPods;
  if (!other.snapshot.reports.includes('pods') || mayGoByAnotherKey) return 'unknown';
  const isOnlyInAlpha = pod.listedBy.length > 0 && common(pod.listedBy, [...other.snapshot.apis, 'v1']).length === 0;
  if (isOnlyInAlpha && isHiddenByV1(pod, own.snapshot)) return 'unknown';
  return isOnlyInAlpha && comparableHoldings(pod, comparison).length === 0 ? 'api' : 'real';
}

function arrival(pod: Pod, comparison: Comparison): Finding[] {
  const { before, after } = comparison;
  const absence = absenceOf(pod, after, before, comparison);
  if (absence === 'api') return [podInOneApi(pod, 'v1alpha1')];
  const gainedNow = gains(pod, comparison);
  const details = [
    ...(after.isFinished(pod) ? ['has already finished'] : []),
    ...(gainedNow.length === 0 ? ['holds nothing'] : []),
  ];
  const what = `is new${details.length > 0 ? `: it ${details.join(' and ')}` : ''}`;
  const added = podEvent('pod-added', pod, what);
  return absence === 'real' ? [added, ...gainedNow] : gainedNow;
}

function departure(pod: Pod, comparison: Comparison): Changes {
  const { before, after } = comparison;
  const absence = absenceOf(pod, before, after, comparison);
  const status = after.statusOf(pod);
  // A source without idle pods drops a pod that lost everything. The pod list shows that it is still there.
  if (!after.snapshot.reports.includes('pods') && status?.phase && !isTerminal(status.phase)) {
    const emptied = { ...pod, phase: status.phase, cpuIds: [], memory: [], containers: [] };
    return allocationChanges(pod, emptied, comparison);
  }
  if (absence === 'api') return { findings: [podInOneApi(pod, 'v1alpha1')], losses: [] };
  const gone = isTerminal(status?.phase ?? null)
    ? podEvent('pod-finished', pod, `has finished (${status?.phase})`)
    : podEvent('pod-removed', pod, 'is no longer listed');
  return { findings: [...(absence === 'real' ? [gone] : []), ...releases(pod, status?.phase, comparison)], losses: [] };
}

/** A pod that BEFORE had no phase for may have finished long ago. It counts only if something shows that it is news. */
function hasJustFinished(before: Pod, after: Pod, comparison: Comparison): boolean {
  const { snapshot: earlier } = comparison.before;
  if (comparison.before.isFinished(before)) return false;
  if (before.phase !== null || (before.listedBy.includes('v1') && isHiddenByV1(after, comparison.after.snapshot)))
    return true;
  const finishedAt = comparison.after.statusOf(after)?.finishedAt;
  // Kubernetes cuts its times to whole seconds.
  if (finishedAt && earlier.capturedAt && Date.parse(finishedAt) + 1000 > Date.parse(earlier.capturedAt)) return true;
  return comparableHoldings(before, comparison).length > comparableHoldings(after, comparison).length;
}

function ending(before: Pod, after: Pod, comparison: Comparison): Finding[] {
  if (hasJustFinished(before, after, comparison)) {
    const what = `has finished${isTerminal(after.phase) ? ` (${after.phase})` : ''}`;
    const finished = podEvent('pod-finished', after, what);
    return [finished, ...releases(before, after.phase, comparison)];
  }
  // What a finished pod still shows is stale, so only its going away is reported.
  const shown = new Set(comparableHoldings(after, comparison).map(({ resource }) => resource));
  return releases(before, after.phase, comparison).filter(({ resource }) => resource === null || !shown.has(resource));
}

export function podChanges(pair: PodPair, comparison: Comparison): Changes {
  const { before, after } = pair;
  if (!before) return { findings: after ? arrival(after, comparison) : [], losses: [] };
  if (!after) return departure(before, comparison);
  if (isRecreated(before, after)) {
    const what = `was recreated: its UID was ${before.uid} and is ${after.uid}`;
    const recreated = podEvent('pod-recreated', after, what);
    return {
      findings: [recreated, ...releases(before, before.phase, comparison), ...gains(after, comparison)],
      losses: [],
    };
  }
  // Without a phase now, a pod that BEFORE knew to be finished still is.
  const staysFinished = isTerminal(before.phase) && after.phase === null;
  if (staysFinished || comparison.after.isFinished(after))
    return { findings: ending(before, after, comparison), losses: [] };
  return allocationChanges(before, after, comparison);
}
