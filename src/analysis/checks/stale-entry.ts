// Fires when a checkpoint holds something for a pod that neither List nor the pod list has.
import { describeResources } from '../../model/allocation.ts';
import { CHECKPOINT_NAMES } from '../../model/checkpoint.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';

function run(view: NodeView): Finding[] {
  const { list } = view.evidence;
  const verdict = list ? 'is gone' : 'is not in the pod list, so it is probably gone';
  return view.containers
    .filter(({ pod }) => pod.uid !== null && !pod.status && !(list && pod.record))
    .flatMap(({ checkpointed }) => checkpointed)
    .map((allocation) => {
      const holder = holderOf(allocation.pod, allocation.container);
      return newFinding({
        code: 'stale-entry',
        certainty: list ? 'sure' : 'probable',
        ...holder,
        resource: allocation.resource,
        ids: allocation.ids,
        message: `${CHECKPOINT_NAMES[allocation.kind]} has ${describeResources(allocation)} for ${holderLabel(holder)}. That pod ${verdict}.`,
      });
    });
}

export const staleEntry = defineCheck({ needs: ['checkpoints', 'pods'], run });
