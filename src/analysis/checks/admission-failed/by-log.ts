// Refusals that only the log tells: there is no pod list, or the pod exited cleanly and so is called Succeeded.

import { indexBy } from '../../../model/collections.ts';
import { nameKey } from '../../../model/identity.ts';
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
    // A pod that was deleted since, or recreated under its name, is no longer a fault.
    const stillCounts = (refused: RefusedPod): boolean => {
      const { record, status, isFinished } = view.podOf(refused);
      if (pods) return status !== null && isTerminal(status.phase) && !isAdmissionFailure(status.reason);
      if (list && record) return record.uid !== null || isFinished;
      return !list || Boolean(earlier?.podOf(refused).record);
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
