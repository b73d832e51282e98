// Refusals that only the log or an Event tells: there is no pod list, or the pod exited cleanly and so is called Succeeded.

import { indexBy } from '../../../model/collections.ts';
import { startsInQuestion } from '../../../model/kubelet-starts.ts';
import { isAdmissionFailure, podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { NodeView } from '../../../view/index.ts';
import type { PodRow } from '../../../view/rows.ts';
import { type CheckOptions, defineCheck } from '../check.ts';
import { endedEarlier } from './by-status.ts';
import { admissionFindings, type Refused } from './finding.ts';

function byLog({ snapshot, evidence: { log, pods } }: NodeView, earlier: NodeView | null): Refused[] {
  const all = log?.starts ?? [];
  const starts = pods ? all : startsInQuestion(all, snapshot.kubeletStartedAt, earlier?.snapshot.capturedAt);
  return starts
    .flatMap(({ events }) => events.flatMap((each) => (each.event === 'pod-refused' ? each : [])))
    .map((pod) => ({ pod, refusal: pod.refusal, words: `${pod.reason}, by the kubelet's log`, witness: 'log' }));
}

function byEvents({ evidence }: NodeView): Refused[] {
  return (evidence.events ?? []).flatMap((pod): Refused[] =>
    pod.refusal ? [{ pod, refusal: pod.refusal, words: `${pod.reason}, by its Events`, witness: 'events' }] : [],
  );
}

function toldRefusals(view: NodeView, earlier: NodeView | null): Refused[] {
  const { list, pods } = view.evidence;
  // A pod that was deleted since, or recreated under its name, is no longer a fault.
  const stillCounts = ({ pod, witness }: Refused): boolean => {
    const { record, status, isFinished } = view.podOf(pod);
    if (pods) return status !== null && isFinished && !isAdmissionFailure(status.reason);
    // v1 hides a refused pod, and an Event is kept for an hour only.
    if (!record && witness === 'events' && !view.snapshot.apis.includes('v1alpha1')) return true;
    if (list && record) return record.uid !== null || isFinished;
    return !list || Boolean(earlier?.podOf(pod).record);
  };
  const all = [...byEvents(view), ...byLog(view, earlier)].filter(stillCounts);
  // A log tells of each pod that has had the name, and one finding is enough.
  return [...indexBy(all, ({ pod }) => podLabel(pod)).values()];
}

/** The pods that any witness calls refused. */
export function refusedPods(view: NodeView, earlier: NodeView | null): Set<PodRow> {
  return new Set([
    ...view.pods.filter(({ status }) => isAdmissionFailure(status?.reason ?? null)),
    ...toldRefusals(view, earlier).map(({ pod }) => view.podOf(pod)),
  ]);
}

function run(view: NodeView, { earlier }: Pick<CheckOptions, 'earlier'>): Finding[] {
  return admissionFindings(toldRefusals(view, earlier), view, earlier);
}

export const rejectedByLog = defineCheck({
  needs: [],
  run,
  known: (earlier: NodeView, later: NodeView) => [
    ...run(earlier, { earlier: null }),
    ...endedEarlier(run(later, { earlier }), earlier, later),
  ],
});
