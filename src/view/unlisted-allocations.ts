// List never shows an init container, nor before 1.30 a sidecar. What they hold is in the checkpoints only.

import { type Allocation, allocationsOf } from '../model/allocation.ts';
import { keyOf } from '../model/collections.ts';
import { hasContainer, ownerFinder } from '../model/identity.ts';
import type { Pod } from '../model/schema/list.ts';
import type { NodeView } from './index.ts';

/** What only these containers of a pod hold: a later container reuses an init container's devices and CPUs. */
export function heldOnlyBy(pod: Pod, recorded: Allocation[], isHidden: (container: string) => boolean): Allocation[] {
  const isOfHidden = ({ container }: Allocation): boolean => container !== null && isHidden(container);
  const others = [...allocationsOf(pod), ...recorded].filter((allocation) => !isOfHidden(allocation));
  const reused = new Set(others.flatMap(({ resource, ids }) => ids.map((id) => keyOf(resource, id))));
  return recorded
    .filter((allocation) => isOfHidden(allocation) && (allocation.kind === 'devices' || allocation.kind === 'cpus'))
    .map((allocation) => ({
      ...allocation,
      pod,
      ids: allocation.ids.filter((id) => !reused.has(keyOf(allocation.resource, id))),
    }))
    .filter((allocation) => allocation.ids.length > 0);
}

/** Each unfinished pod with what the checkpoints record for it, one checkpoint at a time. */
export function recordedAllocations({ snapshot, pods }: NodeView): { pod: Pod; recorded: Allocation[] }[] {
  const entries = snapshot.checkpoints.flatMap((checkpoint) => checkpoint.pods);
  if (entries.length === 0) return [];
  const findOwner = ownerFinder(pods);
  return entries.flatMap((entry) => {
    const pod = findOwner(entry);
    return pod ? [{ pod, recorded: allocationsOf(entry) }] : [];
  });
}

export function unlistedAllocations(view: NodeView): Allocation[] {
  return recordedAllocations(view).flatMap(({ pod, recorded }) =>
    heldOnlyBy(pod, recorded, (name) => !hasContainer(pod, name)),
  );
}
