import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { describeResources, type Holding } from '../../model/holding.ts';
import { hasContainer } from '../../model/identity.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import { heldOnlyBy, recordedHoldings } from '../../view/hidden-holdings.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from '../check.ts';

function isFinishedInit(pod: Pod, container: string, { statusOf }: NodeView): boolean {
  const status = statusOf(pod)?.containers.find(({ name }) => name === container);
  // Without a pod list, a container that v1 does not list is taken for one.
  if (!status) return pod.listedBy.includes('v1') && !hasContainer(pod, container);
  return status.role === 'init' && (status.state ? status.state === 'terminated' : pod.phase === 'Running');
}

function findingOf(holding: Holding, { statusOf }: NodeView): Finding {
  const holder = holderOf(holding.pod, holding.container);
  const what = `${statusOf(holding.pod) ? '' : 'probably '}a finished init container`;
  return newFinding({
    code: 'stranded-allocation',
    ...holder,
    resource: holding.resource,
    ids: holding.ids,
    message: `${holderLabel(holder)}, ${what}, still holds ${describeResources(holding)}.`,
  });
}

function strandedAllocations(view: NodeView): Finding[] {
  // The container that reuses them may be one that a filter hid.
  if (view.snapshot.filters.some(({ container }) => container !== null)) return [];
  return recordedHoldings(view)
    .flatMap(({ pod, recorded }) => heldOnlyBy(pod, recorded, (container) => isFinishedInit(pod, container, view)))
    .map((holding) => findingOf(holding, view));
}

export const check = defineCheck({
  codes: ['stranded-allocation'],
  needs: ['checkpoints'],
  inDiff: 'never',
  run: strandedAllocations,
});
