// What a kubelet that has just started has yet to list again.
import { unique, without } from '../model/collections.ts';
import { nameKey, ownerFinder, type PodIdentity } from '../model/identity.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { podTable, unfinishedPods } from './pods.ts';

/** Without those that the pod list or the runtime shows to be finished or gone. */
export function worthWaitingFor<T extends PodIdentity>(pods: T[], snapshot: Snapshot): T[] {
  if (pods.length === 0) return [];
  const { podOf } = podTable(snapshot);
  return pods.filter((pod) => !podOf(pod).isGone);
}

export function awaitedPods(snapshot: Snapshot, before: Snapshot): Pod[] {
  const listed = new Set(snapshot.pods.map(nameKey));
  const findOwner = ownerFinder(snapshot.pods);
  const isUnlisted = (pod: Pod): boolean => (pod.name === null ? !findOwner(pod) : !listed.has(nameKey(pod)));
  return worthWaitingFor(unfinishedPods(before).filter(isUnlisted), snapshot);
}

export function resourcesIn(items: { resource: string }[]): string[] {
  return unique(items.map(({ resource }) => resource));
}

/** Resources come back one by one, as each plugin registers again. One that the reply never had is not awaited. */
export function awaitedResources({ allocatable }: Snapshot, { allocatable: earlier }: Snapshot): string[] {
  return allocatable && earlier ? without(resourcesIn(earlier.devices), resourcesIn(allocatable.devices)) : [];
}
