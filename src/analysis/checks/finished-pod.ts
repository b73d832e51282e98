// Fires when a pod has finished, and List still has it.
import { type Allocation, allocationsOf, describeResources } from '../../model/allocation.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { isTerminal } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { refusedPods } from './admission-failed/by-log.ts';
import { defineCheck } from './check.ts';

function findingOf(pod: Pod, fate: string, stale?: Allocation): Finding {
  const holder = holderOf(pod, stale?.container);
  const shows = stale ? `, with ${describeResources(stale)}` : '';
  return newFinding({
    code: 'finished-pod',
    ...holder,
    witnesses: ['list', 'pods'],
    ...(stale && { resource: stale.resource, ids: stale.ids }),
    message: `${holderLabel(holder)} ${fate} and is still listed${shows}.`,
  });
}

function finishedPods(view: NodeView): Finding[] {
  const finished = view.snapshot.pods.filter((pod) => isTerminal(pod.phase) && pod.listedBy.length > 0);
  const refused = finished.length > 0 ? refusedPods(view, null) : new Set();
  return finished.flatMap((pod) => {
    const fate = refused.has(view.podOf(pod)) ? 'was rejected' : `has ${pod.phase}`;
    const stale = allocationsOf(pod);
    return stale.length > 0 ? stale.map((allocation) => findingOf(pod, fate, allocation)) : [findingOf(pod, fate)];
  });
}

export const finishedPod = defineCheck({
  needs: ['list'],
  run: finishedPods,
});
