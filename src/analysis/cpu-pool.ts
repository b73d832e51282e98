// Through 1.22, List shows the whole shared CPU pool for every container that has no CPUs of its own.
import { groupsOf } from '../model/collections.ts';
import { checkpointOf } from '../model/evidence.ts';
import type { Container, Pod, Snapshot } from '../model/snapshot.ts';

export interface PodContainer {
  pod: Pod;
  container: Container;
}

/** A CPU set as a key. */
export function cpuKey(owner: { cpuIds: number[] }): string {
  return owner.cpuIds.join();
}

export function v1Containers(snapshot: Snapshot): PodContainer[] {
  return snapshot.pods.flatMap((pod) =>
    pod.containers.filter((container) => container.listedBy.includes('v1')).map((container) => ({ pod, container })),
  );
}

/** The keys of the CPU sets that are the pool. */
export function sharedPools(snapshot: Snapshot): Set<string> {
  const containers = v1Containers(snapshot);
  const withCpus = containers.filter(({ container }) => container.cpuIds.length > 0);
  const sets = groupsOf(withCpus, ({ container }) => cpuKey(container)).map((group) => ({
    key: cpuKey(group[0].container),
    pods: new Set(group.map(({ pod }) => pod)).size,
  }));
  const checkpoint = checkpointOf(snapshot, 'cpus');
  const recorded = sets.find(({ key }) => key === checkpoint?.sharedCpuIds.join());
  if (recorded) return new Set([recorded.key]);

  const pinned = new Set(checkpoint?.pods.flatMap((pod) => pod.containers.map(cpuKey)));
  const commonest = sets.filter(({ key }) => !pinned.has(key)).sort((a, b) => b.pods - a.pods)[0];
  const isPool = commonest && commonest.pods > 1 && withCpus.length === containers.length;
  return new Set(isPool ? [commonest.key] : []);
}

export function withoutPools(snapshot: Snapshot, pools = sharedPools(snapshot)): Snapshot {
  if (pools.size === 0) return snapshot;
  const clear = (container: Container): Container =>
    pools.has(cpuKey(container)) ? { ...container, cpuIds: [] } : container;
  return { ...snapshot, pods: snapshot.pods.map((pod) => ({ ...pod, containers: pod.containers.map(clear) })) };
}
