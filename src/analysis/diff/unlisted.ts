// Through 1.29 List has no sidecars, so a device that one of them loses shows only in the device checkpoints.

import { checkpointOf } from '../../model/checkpoint.ts';
import { without } from '../../model/collections.ts';
import { holderOfRow, recordedIds, unlistedAllocations } from '../../view/containers.ts';
import { isLive, livePods } from '../../view/pods.ts';
import { lost } from './allocation-findings.ts';
import type { Changes } from './allocations.ts';
import type { Comparison } from './comparison.ts';

export function unlistedLosses({ before, after, kubeletRestarted }: Comparison): Changes[] {
  const checkpoint = checkpointOf(after.snapshot, 'devices');
  if (!checkpoint || !after.evidence.list || kubeletRestarted === false) return [];
  return livePods(before)
    .flatMap(unlistedAllocations)
    .flatMap(([{ pod: earlier, name }, allocation]) => {
      const container = after.containerOf(earlier, name);
      const { pod, record, isRunning } = container;
      if (allocation.kind !== 'devices' || !isLive(pod) || !pod.uid || record) return [];
      const gone = {
        ...allocation,
        pod: pod.record,
        ids: without(allocation.ids, recordedIds(container, allocation.resource)),
      };
      if (isRunning === false || gone.ids.length === 0) return [];
      const finding = lost(holderOfRow(container), gone, isRunning ? 'sure' : 'probable');
      return { findings: [{ ...finding, witnesses: ['checkpoints'] }], losses: [gone] };
    });
}
