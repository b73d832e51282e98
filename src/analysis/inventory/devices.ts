// The devices of plugins, each with its state and its holders.

import {
  type Allocation,
  allocationsOf,
  deviceKey,
  devicesIn,
  deviceUsesOf,
  usesByDevice,
} from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import { groupBy, groupsOf, indexBy, keyOf, sum } from '../../model/collections.ts';
import type { DeviceState } from '../../model/inventory.ts';
import { normaliseDevices } from '../../model/normalise.ts';
import { recordedPods } from '../../model/pod.ts';
import type { InventoryDevice } from '../../model/schema/device-list.ts';
import type { Device } from '../../model/schema/list.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import { isIdentified } from '../../view/given/devices.ts';
import { asAllocations } from '../../view/given/witness.ts';
import type { NodeView } from '../../view/index.ts';
import { offeredDevices } from '../../view/offered.ts';
import { isUnrecorded, type SeenDevice, seenDevices } from '../../view/standing.ts';
import { unlistedAllocations } from '../../view/unlisted-allocations.ts';
import { unmetRequests } from '../checks/request-unmet/devices.ts';
import { holdersOf, showsEveryHolder } from './holders.ts';

/** Later containers reuse an init container's devices. The rest of them stay with the pod, and List does not show it. */
function unlistedSurplus({ containers }: PodStatus, listed: Allocation[]): string[] {
  const asked = containers.flatMap(({ role, requests }) => requests.map((request) => ({ ...request, role })));
  return groupsOf(asked, ({ resource }) => resource).flatMap((group) => {
    const [{ resource }] = group;
    const lasting = sum(group.map(({ role, count }) => (role === 'init' ? 0 : count)));
    const shown = sum(listed.map((allocation) => (allocation.resource === resource ? allocation.ids.length : 0)));
    const hasUnlisted = group.some(
      ({ role, count }) => (role === 'init' ? count : role === 'sidecar' ? lasting : 0) > shown,
    );
    return hasUnlisted ? resource : [];
  });
}

/** The resources of which some device that the kubelet's records leave free is in use or reserved, and nobody knows which. */
function doubtedResources(view: NodeView, seen: SeenDevice[]): Set<string | null> {
  const unlisted = (checkpointOf(view.snapshot, 'devices') ? [] : view.pods).flatMap((pod) => {
    const status = view.statusOf(pod);
    return status ? unlistedSurplus(status, allocationsOf(pod)) : [];
  });
  // Where the runtime names what was forgotten, the others are free after all.
  const found = groupBy(seen.filter(isIdentified).filter(isUnrecorded), ({ container, resource }) =>
    keyOf(container.uid, container.name, resource),
  );
  const unmet = unmetRequests(view).filter(
    ({ uid, container, resource, count }) => (found.get(keyOf(uid, container, resource))?.length ?? 0) < (count ?? 1),
  );
  const unidentified = seen.filter((device) => !isIdentified(device) && device.standing !== 'recorded');
  return new Set([
    ...unmet.map(({ resource }) => resource),
    ...unlisted,
    ...unidentified.flatMap(({ resources }) => resources),
  ]);
}

function seenOfPlugins(view: NodeView): SeenDevice[] {
  return seenDevices(view).filter(({ kind }) => kind === 'devices');
}

/** What a container has without the kubelet's knowledge, under a name that is not the kubelet's. */
export function unnamedDevices(view: NodeView): InventoryDevice[] {
  const unnamed = seenOfPlugins(view).filter((device) => !device.isNamed && isUnrecorded(device));
  return groupsOf(unnamed, deviceKey).map((group) => ({
    node: view.snapshot.node,
    resource: group[0].resource,
    id: group[0].id,
    numaNodes: [],
    state: 'unrecorded',
    holders: holdersOf(deviceUsesOf(asAllocations(group))),
  }));
}

export function pluginDevices(view: NodeView): InventoryDevice[] {
  const { snapshot } = view;
  const offered = offeredDevices(snapshot);
  // Without allocatable, a finished pod's stale entry is all that is known of its device.
  const stale = offered ? [] : snapshot.pods.filter(view.isFinished).flatMap(allocationsOf);
  const recorded = usesByDevice(
    [...view.allocations, ...unlistedAllocations(view), ...stale].filter(({ kind }) => kind === 'devices'),
  );
  const seen = seenOfPlugins(view);
  const identified = seen.filter(isIdentified);
  const inUse = usesByDevice(asAllocations(identified));
  const givenUp = new Set(identified.filter((each) => isUnrecorded(each) || each.standing === 'ending').map(deviceKey));
  const offeredIds = new Set(offered?.map(deviceKey));
  // Old kubelets put devices without topology on node 0 in List, so the allocatable reply is believed first.
  const described = indexBy(snapshot.allocatable?.devices ?? [], deviceKey);
  const known = normaliseDevices([...(offered ?? []), ...devicesIn(recordedPods(snapshot))]);
  const knowsFree = showsEveryHolder(snapshot, 'devices');
  const doubted = doubtedResources(view, seen);
  const stateOf = (key: string, { resource }: Device): DeviceState => {
    if (!recorded.has(key) && !inUse.has(key)) return doubted.has(resource) ? 'unknown' : 'free';
    if (offered && !offeredIds.has(key)) return 'unavailable';
    return givenUp.has(key) && !recorded.has(key) ? 'unrecorded' : 'held';
  };
  return known.flatMap((device) => {
    const key = deviceKey(device);
    const holders = holdersOf([...(recorded.get(key) ?? []), ...(inUse.get(key) ?? [])]);
    if (holders.length === 0 && !(offeredIds.has(key) && knowsFree)) return [];
    return { node: snapshot.node, ...(described.get(key) ?? device), state: stateOf(key, device), holders };
  });
}
