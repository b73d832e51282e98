// Fires when something is `recorded` only for an init container that has finished.
import { type Allocation, describeResources } from '../../model/allocation.ts';
import { holderLabel, newFinding } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { heldOnlyBy, holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/index.ts';
import { livePods } from '../../view/pods.ts';
import type { ContainerRow } from '../../view/rows.ts';
import { defineCheck } from './check.ts';

function findingOf([container, allocation]: [ContainerRow, Allocation]): Finding {
  const holder = holderOfRow(container);
  const what = `${container.pod.status ? '' : 'probably '}a finished init container`;
  return newFinding({
    code: 'stranded-allocation',
    certainty: container.pod.status ? 'sure' : 'probable',
    ...holder,
    resource: allocation.resource,
    ids: allocation.ids,
    message: `${holderLabel(holder)}, ${what}, still holds ${describeResources(allocation)}.`,
  });
}

function strandedAllocations(view: NodeView): Finding[] {
  // The container that reuses them may be one that a filter hid.
  if (view.snapshot.filters.some(({ container }) => container !== null)) return [];
  return livePods(view)
    .flatMap((pod) => heldOnlyBy(pod, ({ isFinishedInit }) => isFinishedInit))
    .map(findingOf);
}

export const strandedAllocation = defineCheck({
  needs: ['checkpoints'],
  run: strandedAllocations,
});
