// Fires when a checkpoint holds something for a pod that neither the kubelet nor the pod list has.

import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { allocationFinding } from '../words.ts';
import type { Check } from './check.ts';

function run({ containers, sources }: NodeView): Finding[] {
  const certainty = sources.list ? 'sure' : 'probable';
  return containers
    .filter(({ pod }) => pod.uid !== null && !pod.status && !(sources.list && pod.listEntry))
    .flatMap(({ checkpointed }) => checkpointed)
    .map((held) => allocationFinding('stale-entry', held, { certainty, checkpoint: held.kind }));
}

export const staleEntry: Check = { needs: ['checkpoints', 'pods'], run };
