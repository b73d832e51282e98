// What the runtime says of who holds what, and where its silence means something.

import type { Allocation } from '../../model/allocation.ts';
import { groupBy, groupsOf, indexBy, keyOf } from '../../model/collections.ts';
import { type PodIdentity, podFinder } from '../../model/identity.ts';
import { podOf } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { newPod } from '../../model/snapshot.ts';
import { type GivenDevice, isIdentified, type Sight } from './devices.ts';
import { allocateResponsesOf } from './id-by-ref.ts';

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
export function showsDevices(
  { runtime, devices, indexUsers, offers }: Sight,
  snapshot: Snapshot,
): (pod: PodIdentity, container: string | null, resource: string) => boolean {
  const visible = new Set([
    ...devices.filter(isIdentified).map(({ resource }) => resource),
    ...allocateResponsesOf(snapshot)
      .filter(
        ({ ids, resource, deviceNames }) => offers.hasOnlyExclusive(resource) && deviceNames.includes(ids[0] ?? ''),
      )
      .map(({ resource }) => resource),
  ]);
  const byContainer = groupBy(devices, ({ container }) => container);
  const shows = (container: RuntimeContainer, resource: string): boolean => {
    const { given } = container;
    if (!given || given.isPrivileged || indexUsers.has(container) || !visible.has(resource)) return false;
    const own = byContainer.get(container)?.filter(({ resources }) => resources.includes(resource)) ?? [];
    return own.length > 0 ? own.every(isIdentified) : !given.seesAll;
  };
  const findPod = podFinder(runtime.pods);
  const running = groupBy(
    runtime.containers.filter(({ state }) => state === 'running'),
    ({ uid }) => uid,
  );
  return (pod: PodIdentity, name: string | null, resource: string): boolean => {
    const containers =
      running.get(findPod(pod)?.uid ?? '')?.filter((each) => name === null || each.name === name) ?? [];
    return containers.length > 0 && containers.every((container) => shows(container, resource));
  };
}
