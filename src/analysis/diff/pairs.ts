import { keyOf } from '../../model/collections.ts';
import { ownerFinder } from '../../model/evidence.ts';
import { nameKey } from '../../model/pod.ts';
import type { Pod } from '../../model/snapshot.ts';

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

/** A checkpoint's pod has no name and a listed one may have no UID: then only an equal assignment can pair them. */
function pairByAssignment(nameless: Set<Pod>, listed: Set<Pod>): [Pod, Pod][] {
  const entries = [...nameless].filter((pod) => pod.name === null);
  if (entries.length === 0) return [];
  const find = ownerFinder([...listed].filter((pod) => pod.name !== null));
  return entries.flatMap((entry) => {
    const owner = find(entry);
    return owner && listed.delete(owner) && nameless.delete(entry) ? [[entry, owner] as [Pod, Pod]] : [];
  });
}

export function pairPods(beforePods: Pod[], afterPods: Pod[]): PodPair[] {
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
    ...pairByAssignment(earlier, later).map(([before, after]) => ({ before, after })),
    ...pairByAssignment(later, earlier).map(([after, before]) => ({ before, after })),
    ...[...earlier].map((before) => ({ before, after: undefined })),
    ...[...later].map((after) => ({ before: undefined, after })),
  ];
}
