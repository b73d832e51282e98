import { allocationsOf, describeResources } from '../../model/allocation.ts';
import { CHECKPOINT_NAMES } from '../../model/checkpoint.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { ownerFinder, podFinder } from '../../model/identity.ts';
import { normalisePods } from '../../model/normalise.ts';
import type { Finding } from '../../model/schema/report.ts';
import { defineCheck } from './check.ts';

export const staleEntry = defineCheck({
  needs: ['checkpoints', 'pods'],
  run({ evidence, statusOf }): Finding[] {
    const finders = [statusOf, podFinder(evidence.list ?? []), ownerFinder(evidence.list ?? [])];
    return normalisePods(evidence.checkpoints.flatMap(({ pods }) => pods))
      .filter((entry) => entry.uid !== null && !finders.some((find) => find(entry)))
      .flatMap(allocationsOf)
      .map((allocation) => {
        const holder = holderOf(allocation.pod, allocation.container);
        const verdict = evidence.list ? 'is gone' : 'is not in the pod list, so it is probably gone';
        return newFinding({
          code: 'stale-entry',
          ...holder,
          resource: allocation.resource,
          ids: allocation.ids,
          message: `${CHECKPOINT_NAMES[allocation.kind]} has ${describeResources(allocation)} for ${holderLabel(holder)}. That pod ${verdict}.`,
        });
      });
  },
});
