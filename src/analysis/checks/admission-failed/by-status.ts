import { podOfHolder } from '../../../model/finding.ts';
import { isAdmissionFailure } from '../../../model/pod.ts';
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
    }));
  return admissionFindings(refused, view, earlier);
}

/** A pod that BEFORE knew to be finished cannot have failed since, whatever its status says now. */
function failedEarlier(earlier: NodeView, later: NodeView): Finding[] {
  return failedAdmissions(later, earlier).filter((finding) => {
    const { record, status, isFinished } = earlier.podOf(podOfHolder(finding));
    return (record !== null && isFinished) || status?.phase === 'Failed';
  });
}

export const rejectedByStatus = defineCheck({
  needs: ['pods'],
  run: (view: NodeView, { earlier }: CheckOptions) => failedAdmissions(view, earlier),
  known: failedEarlier,
});
