// Through 1.22, List shows the whole shared CPU pool for every container that has no CPUs of its own.
import { filterSnapshot } from '../evidence/join.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { flatMapped, groupsOf } from '../model/collections.ts';
import { isActive } from '../model/filter.ts';
import type { Container, Pod } from '../model/schema/list.ts';
import type { Filter, Snapshot } from '../model/schema/snapshot.ts';

export interface PodContainer {
  pod: Pod;
  container: Container;
}

/** A CPU set as a key. */
export function cpuKey(owner: { cpuIds: number[] }): string {
  return owner.cpuIds.join();
}

export function v1Containers(snapshot: Snapshot): PodContainer[] {
  return flatMapped(snapshot.pods, (pod) =>
    pod.containers.filter((container) => container.listedBy.includes('v1')).map((container) => ({ pod, container })),
  );
}

/** A CPU set that is the pool, and how many containers list it. */
export interface Pool {
  key: string;
  containerCount: number;
}

export function sharedPools(snapshot: Snapshot): Pool[] {
  if (!snapshot.pods.some((pod) => pod.containers.some(({ cpuIds }) => cpuIds.length > 0))) return [];
  const containers = v1Containers(snapshot);
  const withCpus = containers.filter(({ container }) => container.cpuIds.length > 0);
  const sets = groupsOf(withCpus, ({ container }) => cpuKey(container)).map((group) => ({
    key: cpuKey(group[0].container),
    containerCount: group.length,
    podCount: new Set(group.map(({ pod }) => pod)).size,
  }));
  const checkpoint = checkpointOf(snapshot, 'cpus');
  const recorded = sets.find(({ key }) => key === checkpoint?.sharedCpuIds.join());
  if (recorded) return [recorded];
  // The pool is also recognised by every container having CPUs, but a filter may have hidden the one without.
  if (withCpus.length < containers.length || snapshot.filters.length > 0) return [];
  const pinned = new Set(checkpoint?.pods.flatMap((pod) => pod.containers.map(cpuKey)));
  const commonest = sets.filter(({ key }) => !pinned.has(key)).sort((a, b) => b.podCount - a.podCount)[0];
  return commonest && commonest.podCount > 1 ? [commonest] : [];
}

export function withoutPools(snapshot: Snapshot, pools: Pick<Pool, 'key'>[]): Snapshot {
  if (pools.length === 0) return snapshot;
  const keys = new Set(pools.map(({ key }) => key));
  const clear = (container: Container): Container =>
    keys.has(cpuKey(container)) ? { ...container, cpuIds: [] } : container;
  return { ...snapshot, pods: snapshot.pods.map((pod) => ({ ...pod, containers: pod.containers.map(clear) })) };
}

/** Applies a filter. The shared CPU pool is removed first, because it can be recognised only on the whole node. */
export function selectedOf(snapshot: Snapshot, filter: Filter): Snapshot {
  return isActive(filter) ? filterSnapshot(withoutPools(snapshot, sharedPools(snapshot)), filter) : snapshot;
}
