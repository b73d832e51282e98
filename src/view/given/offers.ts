// The devices that the kubelet knows, by the names that a container has for them.

import { deviceKey, devicesIn } from '../../model/allocation.ts';
import { groupBy, indexBy, sortedText } from '../../model/collections.ts';
import { recordedPods } from '../../model/pod.ts';
import type { Device } from '../../model/schema/list.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isCounter, isLender, isToken, parentOf, type Vendor } from '../../model/vendors.ts';
import { offeredDevices } from '../offered.ts';

export type DeviceName = Pick<Device, 'resource' | 'id'>;

export interface Offers {
  /** By its ID, or all the shares of a device by the device's. One ID can be in several resources. */
  named(name: string): DeviceName[];
  /** Whether two pods must never have it at once. */
  isExclusive(device: DeviceName): boolean;
  /** The resources of this node that could be the vendor's, sorted. */
  resourcesOf(vendor: Vendor): string[];
  hasOnlyExclusive(resource: string): boolean;
}

export function offersOf(snapshot: Snapshot): Offers {
  const offered = offeredDevices(snapshot) ?? [];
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
  const isExclusive = ({ resource, id }: DeviceName): boolean =>
    !shared.has(parentOf(id) ?? id) && !isCounter(resource);
  const byResource = groupBy(known, ({ resource }) => resource);
  const resources = sortedText([...byResource.keys()]).filter((resource) => !isCounter(resource));
  const exclusive = new Set(resources.filter((resource) => byResource.get(resource)?.every(isExclusive)));
  return {
    named: (name: string) => byName.get(name) ?? [],
    isExclusive,
    resourcesOf: (vendor: Vendor) => resources.filter((resource) => vendor.resource?.test(resource) ?? true),
    hasOnlyExclusive: (resource: string) => exclusive.has(resource),
  };
}
