import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { describeResources, type Holding, holdingsOf } from '../../model/holding.ts';
import { isTerminal } from '../../model/pod.ts';
import type { Pod } from '../../model/snapshot.ts';
import type { NodeView } from '../view.ts';

function findingOf(pod: Pod, stale?: Holding): Finding {
  const holder = holderOf(pod, stale?.container);
  const shows = stale ? `, with ${describeResources(stale)}` : '';
  return newFinding({
    code: 'finished-pod',
    severity: 'note',
    ...holder,
    ...(stale && { resource: stale.resource, ids: stale.ids }),
    message: `${holderLabel(holder)} has ${pod.phase} and is still listed${shows}.`,
    hint: 'Normal through 1.33, and in v1alpha1. What it shows goes to the next pod; deleting it clears the entry.',
  });
}

export function finishedPods({ snapshot }: NodeView): Finding[] {
  return snapshot.pods
    .filter((pod) => isTerminal(pod.phase) && pod.listedBy.length > 0)
    .flatMap((pod) => {
      const stale = holdingsOf(pod);
      return stale.length > 0 ? stale.map((holding) => findingOf(pod, holding)) : [findingOf(pod)];
    });
}
