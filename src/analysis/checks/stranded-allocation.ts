import { type Allocation, describeResources } from '../../model/allocation.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { hasContainer } from '../../model/identity.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { heldOnlyBy, recordedAllocations } from '../../view/unlisted-allocations.ts';
import { defineCheck } from './check.ts';

function isFinishedInit(pod: Pod, container: string, { statusOf }: NodeView): boolean {
  const status = statusOf(pod)?.containers.find(({ name }) => name === container);
  // Without a pod list, a container that v1 does not list is taken for one.
  if (!status) return pod.listedBy.includes('v1') && !hasContainer(pod, container);
  return status.role === 'init' && (status.state ? status.state === 'terminated' : pod.phase === 'Running');
}

function findingOf(allocation: Allocation, { statusOf }: NodeView): Finding {
  const holder = holderOf(allocation.pod, allocation.container);
  const what = `${statusOf(allocation.pod) ? '' : 'probably '}a finished init container`;
  return newFinding({
    code: 'stranded-allocation',
    ...holder,
    resource: allocation.resource,
    ids: allocation.ids,
    message: `${holderLabel(holder)}, ${what}, still holds ${describeResources(allocation)}.`,
  });
}

function strandedAllocations(view: NodeView): Finding[] {
  // The container that reuses them may be one that a filter hid.
  if (view.snapshot.filters.some(({ container }) => container !== null)) return [];
  return recordedAllocations(view)
    .flatMap(({ pod, recorded }) => heldOnlyBy(pod, recorded, (container) => isFinishedInit(pod, container, view)))
    .map((allocation) => findingOf(allocation, view));
}

export const strandedAllocation = defineCheck({
  needs: ['checkpoints'],
  run: strandedAllocations,
});
