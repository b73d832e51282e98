// Decides which records are the same pod. List has names, the checkpoints have UIDs, and a name can be reused.

import { allocationsOf, assignmentKey } from './allocation.ts';
import { indexBy, indexByPair, keyOf, once } from './collections.ts';
import type { ResourceKind } from './enums.ts';
import type { Pod } from './schema/list.ts';

type PodName = Pick<Pod, 'namespace' | 'name'>;
export type PodIdentity = Pick<Pod, 'namespace' | 'name' | 'uid'>;
export type KnownPod = PodIdentity & { phase?: string | null };

export interface PodQuery {
  /** Null to look in every namespace. */
  namespace: string | null;
  name: string;
}

export function nameKey(pod: PodName): string {
  // The same as `keyOf`, without allocating a list for every pod.
  return `${pod.namespace ?? ''}\0${pod.name ?? ''}`;
}

/** Uses the name if there is one, so the key is the same whether or not the UID is known. */
export function podKey(pod: PodIdentity): string {
  return pod.name === null ? keyOf(pod.uid) : nameKey(pod);
}

export function containerKey({ pod, container }: { pod: PodIdentity; container: string | null }): string {
  return keyOf(podKey(pod), container);
}

export function isRecreated(earlier: Pick<Pod, 'uid'>, later: Pick<Pod, 'uid'>): boolean {
  return earlier.uid !== null && later.uid !== null && earlier.uid !== later.uid;
}

/** Finds a pod by UID, or else by name unless the UIDs show that it is another pod of that name. */
export function podFinder<T extends PodIdentity>(candidates: T[]): (pod: PodIdentity) => T | undefined {
  if (candidates.length === 0) return () => undefined;
  const byUid = once(() => indexBy(candidates, (candidate) => candidate.uid));
  const byName = once(() =>
    indexByPair(
      candidates,
      ({ namespace }) => namespace ?? '',
      ({ name }) => name ?? '',
    ),
  );
  return (pod: PodIdentity): T | undefined => {
    const sameUid = pod.uid === null ? undefined : byUid().get(pod.uid);
    if (sameUid || pod.name === null) return sameUid;
    const sameName = byName()
      .get(pod.namespace ?? '')
      ?.get(pod.name);
    return sameName && !isRecreated(pod, sameName) ? sameName : undefined;
  };
}

export function assignmentsOf(pod: Pod, kinds: ResourceKind[], containersOf = pod): string[] {
  return allocationsOf(pod)
    .filter(
      ({ kind, container }) => kinds.includes(kind) && (container === null || hasContainer(containersOf, container)),
    )
    .map(assignmentKey);
}

export function hasContainer(pod: Pod, container: string | null): boolean {
  return pod.containers.some(({ name }) => name === container);
}

/** Finds the pod that a checkpoint entry belongs to: by UID or, where that is unknown, by an equal assignment. */
export function ownerFinder(pods: Pod[]): (entry: Pod) => Pod | undefined {
  const fingerprints = (pod: Pod): string[] => assignmentsOf(pod, ['devices', 'cpus']);
  const byUid = indexBy(pods, (pod) => pod.uid);
  const byFingerprint = once(
    () =>
      new Map(
        pods.filter((pod) => pod.uid === null).flatMap((pod) => fingerprints(pod).map((key) => [key, pod] as const)),
      ),
  );
  return (entry: Pod): Pod | undefined =>
    (entry.uid === null ? undefined : byUid.get(entry.uid)) ??
    fingerprints(entry)
      .map((key) => byFingerprint().get(key))
      .find((pod) => pod !== undefined);
}
