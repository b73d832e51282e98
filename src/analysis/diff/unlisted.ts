// Through 1.29 List has no sidecars, so a device that one of them loses shows only in the device checkpoints.

import { checkpointOf } from '../../model/checkpoint.ts';
import { groupBy, without } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import { hasContainer, podFinder } from '../../model/identity.ts';
import { unlistedAllocations } from '../../view/unlisted-allocations.ts';
import { lost } from './allocation-findings.ts';
import type { Changes } from './allocations.ts';
import type { Comparison } from './comparison.ts';

export function unlistedLosses({ before, after, kubeletRestarted }: Comparison): Changes[] {
  const checkpoint = checkpointOf(after.snapshot, 'devices');
  if (!checkpoint || !after.evidence.list || kubeletRestarted === false) return [];
  const earlier = unlistedAllocations(before).filter(({ kind }) => kind === 'devices');
  if (earlier.length === 0) return [];
  const findLater = podFinder(after.pods);
  const entries = groupBy(checkpoint.pods, ({ uid }) => uid);
  return earlier.flatMap((allocation) => {
    const { container, resource } = allocation;
    const pod = findLater(allocation.pod);
    if (!pod?.uid || hasContainer(pod, container)) return [];
    const isRunning = after.isRunning(pod, container);
    const kept = (entries.get(pod.uid) ?? [])
      .flatMap(({ containers }) => containers.flatMap(({ name, devices }) => (name === container ? devices : [])))
      .flatMap((device) => (device.resource === resource ? device.id : []));
    const gone = { ...allocation, pod, ids: without(allocation.ids, kept) };
    if (isRunning === false || gone.ids.length === 0) return [];
    const finding = lost(holderOf(pod, container), gone, isRunning ? 'sure' : 'probable');
    return { findings: [{ ...finding, witnesses: ['checkpoints'] }], losses: [gone] };
  });
}
