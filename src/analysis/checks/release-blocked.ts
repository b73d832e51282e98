// Fires when a pod is past its deletion deadline, runs nothing, and still keeps a device.

import { describeResources } from '../../model/allocation.ts';
import { unique } from '../../model/collections.ts';
import { holderOf, newFinding } from '../../model/finding.ts';
import { podLabel } from '../../model/pod.ts';
import { formatDuration } from '../../model/quantity.ts';
import type { Finding } from '../../model/schema/report.ts';
import { ageMs } from '../../view/age.ts';
import { keptPastDeadline } from '../../view/holders.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';

const UNPREPARE =
  "The DRA driver does not unprepare its claim: see the driver's pod on this node, and its log. A forced deletion would leave the device prepared.";

function run(view: NodeView): Finding[] {
  return view.pods.flatMap((pod) =>
    keptPastDeadline(pod, view).map((kept) => {
      const late = formatDuration(Math.round((ageMs(view, pod.status?.deletionDeadline) ?? 0) / 1000) * 1000);
      return newFinding({
        code: 'release-blocked',
        ...holderOf(pod),
        resource: kept.resource,
        ids: kept.ids,
        witnesses: unique(['pods', pod.problem?.witness ?? 'pods']),
        message: `${podLabel(pod)} should have gone ${late} ago. It runs nothing, and still keeps ${describeResources(kept)}.`,
        hint: pod.problem ? UNPREPARE : undefined,
      });
    }),
  );
}

export const releaseBlocked = defineCheck({ needs: ['pods'], appliesTo: () => false, run });
