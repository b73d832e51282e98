// Which pod of BEFORE is which pod of AFTER.

import { areEqual, groupBy, indexBy, keyOf } from '../model/collections.ts';
import { assignmentsOf, nameKey } from '../model/identity.ts';
import type { Pod } from '../model/schema/list.ts';
import type { ResourceKind } from '../model/snapshot.ts';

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
    const index = indexBy(later, keyOfPod);
    index.delete(null);
    if (index.size === 0) continue;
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
