// Fires when a checkpoint holds something for a pod that neither the kubelet nor the pod list has.

import { holderOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run({ containers, sources }: NodeView): Finding[] {
  return containers
    .filter(({ pod }) => pod.uid !== null && !pod.status && !(sources.list && pod.listEntry))
    .flatMap(({ checkpointed }) => checkpointed)
    .map(({ kind, pod, container, resource, ids }) =>
      newFinding('stale-entry', {
        ...holderOf(pod, container),
        certainty: sources.list ? 'sure' : 'probable',
        checkpoint: kind,
        resource,
        ids,
      }),
    );
}

export const staleEntry: Check = { needs: ['checkpoints', 'pods'], run };
