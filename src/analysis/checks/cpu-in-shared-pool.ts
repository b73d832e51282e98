// Fires when the CPU checkpoint has a CPU both pinned and in the shared pool.
import { allocationsOf, describeResources } from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';
import { moveAway } from './checkpoint-invalid/fault.ts';

function cpusInSharedPool(view: NodeView): Finding[] {
  const checkpoint = checkpointOf(view.snapshot, 'cpus');
  const shared = new Set(checkpoint?.sharedCpuIds.map(String));
  return (checkpoint?.pods ?? []).flatMap(allocationsOf).flatMap((allocation) => {
    const ids = allocation.ids.filter((id) => shared.has(id));
    if (ids.length === 0) return [];
    const holder = holderOf(allocation.pod, allocation.container);
    return newFinding({
      code: 'cpu-in-shared-pool',
      ...holder,
      resource: allocation.resource,
      ids,
      message: `The CPU checkpoint has ${describeResources({ ...allocation, ids })} both in the shared pool and pinned to ${holderLabel(holder)}.`,
      hint: `The kubelet will not start with this file. ${moveAway('cpus', view)}`,
    });
  });
}

export const cpuInSharedPool = defineCheck({
  needs: ['checkpoints'],
  appliesTo: ({ allocations }: NodeView) => allocations.some(({ kind }) => kind === 'cpus'),
  run: cpusInSharedPool,
});
