import { groupsOf, sortedNumbers } from '../../model/collections.ts';
import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { describeResources } from '../../model/holding.ts';
import type { Container, Pod } from '../../model/snapshot.ts';
import { defineCheck } from '../check.ts';
import type { NodeView } from '../view.ts';

function nodesOf(items: { numaNodes: number[] }[]): number[] {
  return sortedNumbers(items.flatMap((item) => item.numaNodes));
}

function splitsOf(pod: Pod, container: Container): Finding[] {
  const near = nodesOf(container.memory.length > 0 ? container.memory : pod.memory);
  if (near.length === 0) return [];
  const far = container.devices.filter(
    ({ numaNodes }) => numaNodes.length > 0 && !numaNodes.some((node) => near.includes(node)),
  );
  return groupsOf(far, (device) => device.resource).map((devices) => {
    const holder = holderOf(pod, container.name);
    const held = { resource: devices[0].resource, ids: devices.map((device) => device.id) };
    const what = describeResources({ kind: 'devices', ...held });
    return newFinding({
      code: 'numa-split',
      witnesses: [pod.listedBy.length > 0 ? 'list' : 'checkpoints'],
      ...holder,
      ...held,
      message: `${holderLabel(holder)} has ${what} on NUMA node ${nodesOf(devices)} and its memory on ${near}.`,
    });
  });
}

function numaSplits({ pods }: NodeView): Finding[] {
  return pods.flatMap((pod) => pod.containers.flatMap((container) => splitsOf(pod, container)));
}

export const check = defineCheck({
  codes: ['numa-split'],
  needs: [],
  inDiff: 'never',
  run: numaSplits,
});
