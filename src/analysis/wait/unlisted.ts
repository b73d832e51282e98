// The pods that the kubelet does not list, although another witness has them.

import { indexBy } from '../../model/collections.ts';
import { selectorOf } from '../../model/filter.ts';
import { nameKey, type PodIdentity } from '../../model/identity.ts';
import { podOf } from '../../model/pod.ts';
import type { Filter, Snapshot } from '../../model/schema/snapshot.ts';

/** One that is known by its UID alone may be any pod. */
export function selectedPods(pods: PodIdentity[], filter: Filter): PodIdentity[] {
  const selects = selectorOf(filter);
  return pods.filter(({ namespace, name }) => name === null || selects.pod(namespace, name));
}

/** By the runtime where it was asked, and else also by the pod list. */
export function unlistedRunningPods({ pods, podList, evidence: { runtime } }: Snapshot): PodIdentity[] {
  const running: PodIdentity[] = [
    ...(runtime?.containers ?? []).filter(({ state }) => state === 'running').map(podOf),
    ...(runtime?.isWhole ? [] : (podList ?? [])).filter(({ phase, isDeleted }) => phase === 'Running' && !isDeleted),
  ];
  const listed = new Set(pods.map(nameKey));
  return [...indexBy(running, nameKey).values()].filter((pod) => !listed.has(nameKey(pod)));
}
