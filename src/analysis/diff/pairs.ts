import { areEqual, groupBy, keyOf } from '../../model/collections.ts';
import { assignmentKey, holdingsOf } from '../../model/holding.ts';
import { nameKey } from '../../model/pod.ts';
import type { Pod, ResourceKind } from '../../model/snapshot.ts';
import { isListed } from '../hidden-holdings.ts';

export interface PodPair {
  before: Pod | undefined;
  after: Pod | undefined;
}

export function isRecreated({ before, after }: PodPair): boolean {
  return Boolean(before?.uid && after?.uid && before.uid !== after.uid);
}

type Finder = (candidates: Pod[]) => (pod: Pod) => Pod | undefined;

function byKey(keyOfPod: (pod: Pod) => string | null): Finder {
  return (candidates: Pod[]) => {
    const index = new Map(candidates.map((pod) => [keyOfPod(pod), pod]));
    index.delete(null);
    return (pod: Pod) => index.get(keyOfPod(pod));
  };
}

/** In order of trust. */
const FINDERS: Finder[] = [
  byKey((pod) => pod.uid),
  byKey((pod) => (pod.name === null ? null : nameKey(pod))),
  // The oldest CPU checkpoint has container IDs and nothing else.
  byKey((pod) => (pod.name === null && pod.uid === null ? keyOf(pod.containers[0]?.name ?? null) : null)),
];

function assignmentsOf(pod: Pod, kinds: ResourceKind[], isCounted: (container: string | null) => boolean): string[] {
  return holdingsOf(pod)
    .filter(({ kind, container }) => kinds.includes(kind) && isCounted(container))
    .map(assignmentKey);
}

/**
 * A checkpoint's pod has no name and a listed one may have no UID. The two are then taken for one pod if they hold
 * exactly the same, init containers apart. It is a guess: the next pod can be given just what another has lost.
 */
function pairByAssignment(nameless: Set<Pod>, listed: Set<Pod>, kinds: ResourceKind[]): [Pod, Pod][] {
  const entries = [...nameless].filter((pod) => pod.name === null);
  if (entries.length === 0) return [];
  const unidentified = [...listed].filter((pod) => pod.name !== null && pod.uid === null);
  const all = (pod: Pod): string[] => assignmentsOf(pod, kinds, () => true);
  const byFirstAssignment = groupBy(unidentified, (pod) => all(pod)[0]);
  return entries.flatMap((entry) => {
    const holdsTheSame = (pod: Pod): boolean =>
      areEqual(
        all(pod),
        assignmentsOf(entry, kinds, (container) => container === null || isListed(pod, container)),
      );
    const candidates = all(entry).flatMap((assignment) => byFirstAssignment.get(assignment) ?? []);
    const owner = candidates.find((pod) => listed.has(pod) && holdsTheSame(pod));
    return owner && listed.delete(owner) && nameless.delete(entry) ? [[entry, owner] as [Pod, Pod]] : [];
  });
}

export function pairPods(beforePods: Pod[], afterPods: Pod[], kinds: ResourceKind[]): PodPair[] {
  const pairs: PodPair[] = [];
  const earlier = new Set(beforePods);
  const later = new Set(afterPods);
  for (const finder of FINDERS) {
    const find = finder([...later]);
    for (const before of earlier) {
      const after = find(before);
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
