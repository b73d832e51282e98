import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { describeResources, type Holding } from '../../model/holding.ts';
import type { Pod } from '../../model/snapshot.ts';
import { heldOnlyBy, isListed, recordedHoldings } from '../hidden-holdings.ts';
import type { NodeView } from '../view.ts';

function isFinishedInit(pod: Pod, container: string, { statusOf }: NodeView): boolean {
  const status = statusOf(pod)?.containers.find(({ name }) => name === container);
  // Without a pod list, a container that v1 does not list is taken for one.
  if (!status) return pod.listedBy.includes('v1') && !isListed(pod, container);
  return status.role === 'init' && (status.state ? status.state === 'terminated' : pod.phase === 'Running');
}

function findingOf(holding: Holding, { statusOf }: NodeView): Finding {
  const holder = holderOf(holding.pod, holding.container);
  const what = `${statusOf(holding.pod) ? '' : 'probably '}a finished init container`;
  return newFinding({
    code: 'stranded-allocation',
    severity: 'note',
    ...holder,
    resource: holding.resource,
    ids: holding.ids,
    message: `${holderLabel(holder)}, ${what}, still holds ${describeResources(holding)}.`,
    hint: 'List does not show this, and no other pod can have it until this one ends. Ask for less in the init container.',
  });
}

export function strandedAllocations(view: NodeView): Finding[] {
  return recordedHoldings(view)
    .flatMap(({ pod, recorded }) => heldOnlyBy(pod, recorded, (container) => isFinishedInit(pod, container, view)))
    .map((holding) => findingOf(holding, view));
}
