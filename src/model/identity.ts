// What "the same pod" is. List has names, the checkpoints have UIDs, and a name can be used again.

import { allocationsOf, assignmentKey } from './allocation.ts';
import { areEqual, groupBy, indexBy, keyOf } from './collections.ts';
import type { Pod } from './schema/list.ts';
import type { ResourceKind } from './snapshot.ts';

export type PodName = Pick<Pod, 'namespace' | 'name'>;
export type PodIdentity = Pick<Pod, 'namespace' | 'name' | 'uid'>;
export type KnownPod = PodIdentity & { phase?: string | null };

export interface PodQuery {
  /** Null to look in every namespace. */
  namespace: string | null;
  name: string;
}

export function nameKey(pod: PodName): string {
  // What `keyOf` would give, without a list for each pod of each comparison.
  return `${pod.namespace ?? ''}\0${pod.name ?? ''}`;
}

/** The name, or else the UID: the same for a pod whether or not its UID is known. */
export function podKey(pod: PodIdentity): string {
  return pod.name === null ? keyOf(pod.uid) : nameKey(pod);
}

export function containerKey({ pod, container }: { pod: PodIdentity; container: string | null }): string {
  return keyOf(podKey(pod), container);
}

export function isRecreated(earlier: PodIdentity, later: PodIdentity): boolean {
  return earlier.uid !== null && later.uid !== null && earlier.uid !== later.uid;
}

/** Finds a pod by UID, or else by name unless the UIDs show that it is another pod of that name. */
export function podFinder<T extends PodIdentity>(candidates: T[]): (pod: PodIdentity) => T | undefined {
  if (candidates.length === 0) return () => undefined;
  const byUid = indexBy(candidates, (candidate) => candidate.uid);
  const byName = indexBy(candidates, nameKey);
  return (pod: PodIdentity): T | undefined => {
    const sameUid = pod.uid === null ? undefined : byUid.get(pod.uid);
    if (sameUid || pod.name === null) return sameUid;
    const sameName = byName.get(nameKey(pod));
    return sameName && !isRecreated(pod, sameName) ? sameName : undefined;
  };
}

function assignmentsOf(pod: Pod, kinds: ResourceKind[], containersOf = pod): string[] {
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
  const byFingerprint = new Map(
    pods.filter((pod) => pod.uid === null).flatMap((pod) => fingerprints(pod).map((key) => [key, pod] as const)),
  );
  return (entry: Pod): Pod | undefined =>
    (entry.uid === null ? undefined : byUid.get(entry.uid)) ??
    fingerprints(entry)
      .map((key) => byFingerprint.get(key))
      .find((pod) => pod !== undefined);
}

export interface PodPair {
  before: Pod | undefined;
  after: Pod | undefined;
}

/** In order of trust. The oldest CPU checkpoint has container IDs and nothing else. */
const PAIRING_KEYS: ((pod: Pod) => string | null)[] = [
  (pod: Pod): string | null => pod.uid,
  (pod: Pod): string | null => (pod.name === null ? null : nameKey(pod)),
  (pod: Pod): string | null => (pod.name === null && pod.uid === null ? keyOf(pod.containers[0]?.name ?? null) : null),
];

/**
 * A checkpoint's pod has no name and a listed one may have no UID. The two are then taken for one pod if they hold
 * exactly the same, init containers apart. It is a guess: the next pod can be given just what another has lost.
 */
function pairByAssignment(nameless: Set<Pod>, listed: Set<Pod>, kinds: ResourceKind[]): [Pod, Pod][] {
  const entries = [...nameless].filter((pod) => pod.name === null);
  if (entries.length === 0) return [];
  const unidentified = [...listed].filter((pod) => pod.name !== null && pod.uid === null);
  const byFirstAssignment = groupBy(unidentified, (pod) => assignmentsOf(pod, kinds)[0]);
  return entries.flatMap((entry) => {
    const holdsTheSame = (pod: Pod): boolean => areEqual(assignmentsOf(pod, kinds), assignmentsOf(entry, kinds, pod));
    for (const assignment of assignmentsOf(entry, kinds)) {
      const owner = byFirstAssignment.get(assignment)?.find((pod) => listed.has(pod) && holdsTheSame(pod));
      if (owner && listed.delete(owner) && nameless.delete(entry)) return [[entry, owner] as [Pod, Pod]];
    }
    return [];
  });
}

/** Each pod of two views once. A pod and its successor under the same name are a pair too. */
export function pairPods(beforePods: Pod[], afterPods: Pod[], kinds: ResourceKind[]): PodPair[] {
  const pairs: PodPair[] = [];
  const earlier = new Set(beforePods);
  const later = new Set(afterPods);
  for (const keyOfPod of PAIRING_KEYS) {
    const index = indexBy([...later], keyOfPod);
    index.delete(null);
    for (const before of earlier) {
      const after = index.get(keyOfPod(before));
      if (after && later.delete(after) && earlier.delete(before)) pairs.push({ before, after });
    }
  }
  return [
    ...pairs,
    ...pairByAssignment(earlier, later, kinds).map(([before, after]) => ({ before, after })),
    ...pairByAssignment(later, earlier, kinds).map(([after, before]) => ({ before, after })),
    ...[...earlier].map((before) => ({ before, after: undefined })),
    ...[...later].map((after) => ({ before: undefined, after })),
  ];
}
