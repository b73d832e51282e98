// Refusals that only the log tells: there is no pod list, or the pod exited cleanly and so is called Succeeded.

import { indexBy } from '../../../model/collections.ts';
import { nameKey, podFinder } from '../../../model/identity.ts';
import { startsInQuestion } from '../../../model/kubelet-starts.ts';
import { isAdmissionFailure, isTerminal } from '../../../model/pod.ts';
import type { RefusedPod } from '../../../model/schema/log.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { defineCheck } from '../check.ts';
import { admissionFindings } from './finding.ts';

export const rejectedByLog = defineCheck({
  needs: ['log'],
  appliesTo: () => false,
  run(view, { earlier }): Finding[] {
    const { list, pods, log } = view.evidence;
    const [listed, listedBefore] = [podFinder(list ?? []), podFinder(earlier?.snapshot.pods ?? [])];
    // A pod that was deleted since, or recreated under its name, is no longer a fault.
    const stillCounts = (refused: RefusedPod): boolean => {
      const status = view.statusOf(refused);
      if (pods) return status !== undefined && isTerminal(status.phase) && !isAdmissionFailure(status.reason);
      const pod = listed(refused);
      if (pod) return pod.uid !== null || view.isFinished(pod);
      return !list || listedBefore(refused) !== undefined;
    };
    const starts = pods
      ? log.starts
      : startsInQuestion(log.starts, view.snapshot.kubeletStartedAt, earlier?.snapshot.capturedAt);
    const events = starts.flatMap(({ events }) => events.flatMap((each) => (each.event === 'pod-refused' ? each : [])));
    const refused = [...indexBy(events.filter(stillCounts), nameKey).values()].map((pod) => ({
      pod,
      refusal: pod.refusal,
      words: `${pod.reason}, by the kubelet's log`,
    }));
    return admissionFindings(refused, view, earlier);
  },
});
