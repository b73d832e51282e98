import { type Allocation, allocationsOf, describeResources } from '../../model/allocation.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { isTerminal } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';

function findingOf(pod: Pod, stale?: Allocation): Finding {
  const holder = holderOf(pod, stale?.container);
  const shows = stale ? `, with ${describeResources(stale)}` : '';
  return newFinding({
    code: 'finished-pod',
    ...holder,
    witnesses: ['list', 'pods'],
    ...(stale && { resource: stale.resource, ids: stale.ids }),
    message: `${holderLabel(holder)} has ${pod.phase} and is still listed${shows}.`,
  });
}

function finishedPods({ snapshot }: NodeView): Finding[] {
  return snapshot.pods
    .filter((pod) => isTerminal(pod.phase) && pod.listedBy.length > 0)
    .flatMap((pod) => {
      const stale = allocationsOf(pod);
      return stale.length > 0 ? stale.map((allocation) => findingOf(pod, allocation)) : [findingOf(pod)];
    });
}

export const finishedPod = defineCheck({
  needs: ['list'],
  run: finishedPods,
});
