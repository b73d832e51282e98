import { selectorOf } from '../../model/filter.ts';
import type { PodIdentity } from '../../model/identity.ts';
import type { Filter } from '../../model/schema/snapshot.ts';

/** One that is known by its UID alone may be any pod. */
export function selectedPods(pods: PodIdentity[], filter: Filter): PodIdentity[] {
  const selects = selectorOf(filter);
  return pods.filter(({ namespace, name }) => name === null || selects.pod(namespace, name));
}
