// List never shows an init container, nor before 1.30 a sidecar. What they hold is in the checkpoints only.
import { keyOf } from '../model/collections.ts';
import { type Holding, holdingsOf } from '../model/holding.ts';
import { hasContainer, ownerFinder } from '../model/identity.ts';
import type { Pod } from '../model/schema/list.ts';
import type { NodeView } from './index.ts';

/** What only these containers of a pod hold: a later container reuses an init container's devices and CPUs. */
export function heldOnlyBy(pod: Pod, recorded: Holding[], isHidden: (container: string) => boolean): Holding[] {
  const isOfHidden = ({ container }: Holding): boolean => container !== null && isHidden(container);
  const others = [...holdingsOf(pod), ...recorded].filter((holding) => !isOfHidden(holding));
  const reused = new Set(others.flatMap(({ resource, ids }) => ids.map((id) => keyOf(resource, id))));
  return recorded
    .filter((holding) => isOfHidden(holding) && (holding.kind === 'devices' || holding.kind === 'cpus'))
    .map((holding) => ({ ...holding, pod, ids: holding.ids.filter((id) => !reused.has(keyOf(holding.resource, id))) }))
    .filter((holding) => holding.ids.length > 0);
}

/** Each unfinished pod with what the checkpoints record for it, one checkpoint at a time. */
export function recordedHoldings({ snapshot, pods }: NodeView): { pod: Pod; recorded: Holding[] }[] {
  const entries = snapshot.checkpoints.flatMap((checkpoint) => checkpoint.pods);
  if (entries.length === 0) return [];
  const findOwner = ownerFinder(pods);
  return entries.flatMap((entry) => {
    const pod = findOwner(entry);
    return pod ? [{ pod, recorded: holdingsOf(entry) }] : [];
  });
}

export function hiddenHoldings(view: NodeView): Holding[] {
  return recordedHoldings(view).flatMap(({ pod, recorded }) =>
    heldOnlyBy(pod, recorded, (name) => !hasContainer(pod, name)),
  );
}
