// Fires when a pod is past its deletion deadline, runs nothing, and still keeps a device.

import { flatMapped, unique } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import { formatDuration } from '../../model/quantity.ts';
import type { Finding } from '../../model/schema/report.ts';
import { keptPastDeadline } from '../../view/holders.ts';
import { ageMs } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run(view: NodeView): Finding[] {
  return flatMapped(view.pods, (pod) =>
    keptPastDeadline(pod, view).map(({ resource, ids }) =>
      newFinding(pod.problem ? 'release-blocked/unprepare' : 'release-blocked', {
        ...holderOf(pod),
        resource,
        ids,
        witnesses: unique(['pods', pod.problem?.witness ?? 'pods']),
        value: formatDuration(Math.round((ageMs(view, pod.status?.deletionDeadline) ?? 0) / 1000) * 1000),
      }),
    ),
  );
}

export const releaseBlocked: Check = { run };
