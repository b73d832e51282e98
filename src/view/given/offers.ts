// The devices that the kubelet knows, by the names that a container has for them.

import { deviceKey, devicesIn } from '../../model/allocation.ts';
import { groupBy, indexBy, sortedText, without } from '../../model/collections.ts';
import { recordedPods } from '../../model/pod.ts';
import type { Device } from '../../model/schema/list.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isCounter, isLender, isToken, parentOf } from '../../model/vendors.ts';
import { offeredDevices } from '../offered.ts';
import { allocateResponsesOf } from './id-by-ref.ts';

export type DeviceName = Pick<Device, 'resource' | 'id'>;

export interface Offers {
  /** By its ID, or all the shares of a device by the device's. One ID can be in several resources. */
  named(name: string): DeviceName[];
  /** Whether two pods must never have it at once. */
  isExclusive(device: DeviceName): boolean;
  /** Sorted, and without those whose IDs only count the holders of something that all of them get. */
  resources: string[];
  idsOf(resource: string): string[];
  /** Whether that is all that the node offers, and not only what is held. */
  isComplete: boolean;
  hasOnlyExclusive(resource: string): boolean;
}

export function offersOf(snapshot: Snapshot): Offers {
  const offer = offeredDevices(snapshot);
  const offered = offer ?? [];
  const held = devicesIn(recordedPods(snapshot));
  const known = [...indexBy([...held, ...offered], deviceKey).values()];
  const byName = groupBy(known, ({ id }) => parentOf(id) ?? id);
  const offeredIds = new Set(offered.map(({ id }) => id));
  const lent = new Set(devicesIn(snapshot.pods.filter(({ namespace }) => isLender(namespace))).map(({ id }) => id));
  const shared = new Set(
    [...byName].flatMap(([name, devices]) => {
      const [{ id }] = devices;
      // Intel's plugin spells an unshared GPU as its one share. Only the offer shows that there is no second.
      const isUnshared =
        devices.every((each) => each.id === id) && (id === name || (offeredIds.has(id) && !isToken(id)));
      return isUnshared && !lent.has(name) ? [] : name;
    }),
  );
  const byResource = groupBy(known, ({ resource }) => resource);
  const idsOf = (resource: string): string[] => byResource.get(resource)?.map(({ id }) => id) ?? [];
  const counters = new Set([
    ...[...byResource].flatMap(([resource, [{ id }]]) => (isCounter(resource, id) ? resource : [])),
    // The shares of one GPU are answered alike too, and a resource's only device has no other to differ from.
    ...allocateResponsesOf(snapshot).flatMap(({ resource, ids, isSameForAnyId }) =>
      isSameForAnyId && !ids.some(parentOf) && (byResource.get(resource)?.length ?? 0) > 1 ? resource : [],
    ),
  ]);
  const isExclusive = ({ resource, id }: DeviceName): boolean =>
    !shared.has(parentOf(id) ?? id) && !counters.has(resource);
  const resources = without(sortedText([...byResource.keys()]), counters);
  const exclusive = new Set(resources.filter((resource) => byResource.get(resource)?.every(isExclusive)));
  return {
    named: (name: string) => byName.get(name) ?? [],
    isExclusive,
    resources,
    idsOf,
    isComplete: offer !== null,
    hasOnlyExclusive: (resource: string) => exclusive.has(resource),
  };
}
