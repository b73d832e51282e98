// What the runtime says of who holds what, and where its silence means something.

import type { Allocation } from '../../model/allocation.ts';
import { groupBy, groupsOf, indexBy, keyOf } from '../../model/collections.ts';
import { type PodIdentity, podFinder } from '../../model/identity.ts';
import { podOf } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import { newPod } from '../../model/snapshot.ts';
import type { GivenDevice, RuntimeView } from './devices.ts';

/** The holdings of one pod have the same `pod`. */
export function asAllocations(devices: GivenDevice[]): Allocation[] {
  const pods = indexBy(
    devices.map(({ container }) => newPod(podOf(container))),
    ({ uid }) => uid,
  );
  return groupsOf(devices, ({ container, resource }) => keyOf(container.id, resource)).map((group) => {
    const [{ container, kind, resource }] = group;
    const ids = group.map(({ id }) => id);
    return { kind, resource, ids, pod: pods.get(container.uid) as Pod, container: container.name, witness: 'runtime' };
  });
}

/**
 * Whether the runtime would show, by their IDs, that container's devices of that resource. A null container stands
 * for all that run in the pod.
 */
export function showsDevices({
  runtime,
  showsAll,
}: RuntimeView): (pod: PodIdentity, container: string | null, resource: string) => boolean {
  const findPod = podFinder(runtime.pods);
  const running = groupBy(
    runtime.containers.filter(({ state }) => state === 'running'),
    ({ uid }) => uid,
  );
  return (pod: PodIdentity, name: string | null, resource: string): boolean => {
    const containers =
      running.get(findPod(pod)?.uid ?? '')?.filter((each) => name === null || each.name === name) ?? [];
    return containers.length > 0 && containers.every((container) => showsAll(container, resource));
  };
}
