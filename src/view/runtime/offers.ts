// The devices that the kubelet knows, by the names that a container has for them.
import { deviceKey, devicesIn } from '../../model/allocation.ts';
import { allocateResponsesOf } from '../../model/checkpoint.ts';
import { type Group, groupBy, indexBy, once, sortedText, unique, without } from '../../model/collections.ts';
import { recordedPods } from '../../model/pod.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isCounter, isLender, isToken, parentOf } from '../../model/vendors.ts';
import { offeredDevices } from '../offered.ts';
import type { DeviceName } from '../rows.ts';

export interface Offers {
  /** The devices with this ID, or the replicas of the device with this name. One ID can be in several resources. */
  named(name: string): DeviceName[];
  /** Whether two pods must never have it at once. */
  isExclusive(device: DeviceName): boolean;
  /** Sorted, and without counters such as kvm. */
  resources: string[];
  idsOf(resource: string): string[];
  /** Whether these are all the node's devices, and not only those that pods hold. */
  isComplete: boolean;
  hasOnlyExclusive(resource: string): boolean;
}

/** The devices of which several pods can have a share. */
function sharedNames(all: DeviceName[], offered: DeviceName[], { pods }: Snapshot): Set<string> {
  const nameOf = ({ id }: DeviceName): string => parentOf(id) ?? id;
  const lent = new Set(devicesIn(pods.filter(({ namespace }) => isLender(namespace))).map(({ id }) => id));
  const parents = new Set(all.map(({ id }) => parentOf(id)).filter((parent) => parent !== null));
  if (parents.size === 0) return lent;
  const offeredIds = new Set(offered.map(({ id }) => id));
  // Intel's plugin gives an unshared GPU the ID of a replica. Only the allocatable reply shows that there is no second.
  const isUnshared = ([{ id }, ...others]: Group<DeviceName>): boolean =>
    others.every((each) => each.id === id) && offeredIds.has(id) && !isToken(id);
  const byName = groupBy(all, nameOf);
  return new Set([...lent, ...[...parents].filter((name) => !isUnshared(byName.get(name) as Group<DeviceName>))]);
}

export function offersOf(snapshot: Snapshot): Offers {
  const offer = offeredDevices(snapshot);
  const all = devicesIn(recordedPods(snapshot)).concat(offer ?? []);
  const shared = sharedNames(all, offer ?? [], snapshot);
  // A device that is held is in these twice.
  const byResource = groupBy(all, ({ resource }) => resource);
  const hasSeveral = (resource: string): boolean =>
    byResource.get(resource)?.some(({ id }, _, [first]) => id !== first?.id) ?? false;
  const counters = new Set([
    ...[...byResource].flatMap(([resource, [{ id }]]) => (isCounter(resource, id) ? resource : [])),
    // A counter's plugin answers alike for every ID. So does one with replicas or with a single device, which is no
    // counter.
    ...allocateResponsesOf(snapshot).flatMap(({ resource, ids, isSameForAnyId }) =>
      isSameForAnyId && !ids.some(parentOf) && hasSeveral(resource) ? resource : [],
    ),
  ]);
  const isExclusive = ({ resource, id }: DeviceName): boolean =>
    !counters.has(resource) && (shared.size === 0 || !shared.has(parentOf(id) ?? id));
  const resources = without(sortedText([...byResource.keys()]), counters);
  const exclusive = new Set(resources.filter((resource) => byResource.get(resource)?.every(isExclusive)));
  // Only what the runtime shows is looked up in these.
  const byName = once(() => groupBy(indexBy(all, deviceKey).values(), ({ id }) => parentOf(id) ?? id));
  const ids = once(
    () => new Map([...byResource].map(([resource, group]) => [resource, unique(group.map(({ id }) => id))])),
  );
  return {
    named: (name: string) => byName().get(name) ?? [],
    isExclusive,
    resources,
    idsOf: (resource: string) => ids().get(resource) ?? [],
    isComplete: offer !== null,
    hasOnlyExclusive: (resource: string) => exclusive.has(resource),
  };
}
