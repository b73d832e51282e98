// Fires when the status of a pod says that the kubelet refused it.
import { podOfHolder } from '../../../model/finding.ts';
import { isAdmissionFailure, isTerminal } from '../../../model/pod.ts';
import { refusalOf } from '../../../model/refusal.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { NodeView } from '../../../view/index.ts';
import { type CheckOptions, defineCheck } from '../check.ts';
import { admissionFindings } from './finding.ts';

function failedAdmissions(view: NodeView, earlier: NodeView | null): Finding[] {
  const refused = (view.evidence.pods ?? [])
    .filter(({ reason }) => isAdmissionFailure(reason))
    .map((pod) => ({
      pod,
      refusal: refusalOf(pod.reason ?? '', pod.rejection ?? ''),
      words: `${pod.reason}: ${pod.rejection ?? 'no message'}`,
      witness: 'pods' as const,
    }));
  return admissionFindings(refused, view, earlier);
}

/** A pod that had ended in BEFORE cannot have failed since. But while its status lagged, nobody could tell why it had. */
export function endedEarlier(findings: Finding[], earlier: NodeView, later: NodeView): Finding[] {
  return findings.filter((finding) => {
    const pod = podOfHolder(finding);
    const { record, status, isFinished } = earlier.podOf(pod);
    if (!status) return !earlier.evidence.pods && record !== null && isFinished;
    return isTerminal(status.phase) && status.reason === later.podOf(pod).status?.reason;
  });
}

export const rejectedByStatus = defineCheck({
  needs: ['pods'],
  run: (view: NodeView, { earlier }: CheckOptions) => failedAdmissions(view, earlier),
  known: (earlier: NodeView, later: NodeView) => endedEarlier(failedAdmissions(later, earlier), earlier, later),
});
