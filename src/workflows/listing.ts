// The STATUS column of `list` and `get`, and the warnings that they and `devices` print to stderr.
import { duplicateEntries } from '../analysis/checks/duplicate-entries.ts';
import { claimUnmet, deviceRequestUnmet } from '../analysis/checks/request-unmet.ts';
import { runCheck } from '../analysis/checks/run.ts';
import { type Coverage, coverageOf } from '../analysis/report/analysis.ts';
import { hasClaims } from '../model/allocation.ts';
import { failedReadsOf } from '../model/api-server.ts';
import { common, without } from '../model/collections.ts';
import { EVIDENCE_NAMES } from '../model/enums.ts';
import { evidenceOf, namesOf } from '../model/evidence.ts';
import { isAlarm } from '../model/finding.ts';
import { cannotTell, newGap } from '../model/gap.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Finding } from '../model/schema/report.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { isStarting, kubeletAge } from '../model/snapshot.ts';
import { wholeClaimGaps } from '../view/claims.ts';
import { type NodeView, viewOf } from '../view/node-view.ts';
import { statusWord } from '../view/pod-state.ts';
import { podTable } from '../view/pods.ts';
import { sourceGaps } from '../view/source-gaps.ts';

/** A plain List is printed without a view. */
export function listingView(snapshot: Snapshot): NodeView | undefined {
  return snapshot.podList || snapshot.pods.some(hasClaims) ? viewOf(snapshot) : undefined;
}

/** Warns of a kubelet that has just started, for commands that do not wait for it. */
export function startupGaps(live: Snapshot): Gap[] {
  const message = `The kubelet started ${formatDuration(Math.max(0, kubeletAge(live) ?? 0))} ago, and may not list every pod yet.`;
  return isStarting(live, 'pods') ? [newGap('unsettled', message)] : [];
}

/** The first finding in full, and where to see the rest. */
export function pointerToCheck([first, ...rest]: Finding[]): string[] {
  const more = rest.length > 0 ? ` for this and ${rest.length} more` : '';
  return first ? [`${first.message} See \`podres check\`${more}.`] : [];
}

export function listingGaps(snapshot: Snapshot, view = listingView(snapshot)): Gap[] {
  const { pods } = snapshot;
  // With these findings the table would mislead: it lacks devices that are in use, or is full of repeats.
  const results = view && [
    runCheck('duplicate-entries', duplicateEntries, view),
    runCheck('request-unmet', deviceRequestUnmet, view),
    runCheck('request-unmet', claimUnmet, view),
  ];
  const alarms = results?.flatMap(({ findings }) => findings).filter(isAlarm) ?? [];
  const nameless =
    'Some pods have only a UID. To see their names, add a pod list with --with or, on the node, --host-root /.';
  return [
    ...sourceGaps(snapshot, 'The source'),
    ...(pods.some(({ name }) => name === null) ? [newGap('pods-unidentified', nameless)] : []),
    ...(pods.some(hasClaims) ? wholeClaimGaps(snapshot) : []),
    ...pointerToCheck(alarms).map((message) => cannotTell('see-check', message)),
  ];
}

/** Empty where the pod has no phase and has not finished, so that List alone needs no STATUS column. */
export function statusFinder(snapshot: Snapshot): (pod: Pod) => string {
  const { podOf } = podTable(snapshot);
  return (record: Pod): string => {
    const pod = podOf(record);
    const word = (pod.isFinished || pod.phase !== null ? statusWord(pod) : null) ?? '';
    // As in kubectl, the reason why a container waits, such as CrashLoopBackOff, outranks the phase.
    const reasons = /^(Running|Pending)$/.test(word)
      ? pod.status?.containers.map(({ waiting }) => waiting?.reason)
      : [];
    return reasons?.find((reason) => reason && reason !== 'PodInitializing') ?? word;
  };
}

/** Builds the view only if the snapshot has more than the kubelet's answer. Otherwise the view would add nothing. */
export function snapshotCoverage(snapshot: Snapshot, gaps: Gap[], known?: NodeView): Coverage {
  const evidence = common(EVIDENCE_NAMES, namesOf(evidenceOf(snapshot)));
  if (known || without(evidence, ['list', 'allocatable']).length > 0)
    return coverageOf(known ?? viewOf(snapshot), gaps);
  return { node: snapshot.node, evidence, gaps, failedReads: failedReadsOf(snapshot) };
}
