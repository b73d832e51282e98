// The devices of plugins, each with its state and its holders.
import { offeredDevices } from '../../evidence/allocatable.ts';
import { checkpointOf } from '../../evidence/checkpoints/index.ts';
import { groupBy, groupsOf, indexBy, keyOf, sum } from '../../model/collections.ts';
import { type Holding, holdingsOf } from '../../model/holding.ts';
import type { DeviceState, InventoryDevice } from '../../model/inventory.ts';
import { normaliseDevices } from '../../model/normalise.ts';
import type { Device, PodStatus } from '../../model/snapshot.ts';
import { unmetRequests } from '../checks/request-unmet.ts';
import { gripsOf } from '../conflict.ts';
import { hiddenHoldings } from '../hidden-holdings.ts';
import type { NodeView } from '../view.ts';
import { holdersOf, showsEveryHolder } from './holders.ts';

/** Later containers reuse an init container's devices. The rest of them stay with the pod, and List does not show it. */
function unlistedSurplus({ containers }: PodStatus, listed: Holding[]): string[] {
  const asked = containers.flatMap(({ role, requests }) => requests.map((request) => ({ ...request, role })));
  return groupsOf(asked, ({ resource }) => resource).flatMap((group) => {
    const [{ resource }] = group;
    const lasting = sum(group.map(({ role, count }) => (role === 'init' ? 0 : count)));
    const shown = sum(listed.map((holding) => (holding.resource === resource ? holding.ids.length : 0)));
    const hasUnlisted = group.some(
      ({ role, count }) => (role === 'init' ? count : role === 'sidecar' ? lasting : 0) > shown,
    );
    return hasUnlisted ? resource : [];
  });
}

/** The resources of which some device that the kubelet's records leave free is in use or reserved, and nobody knows which. */
function doubtedResources(view: NodeView): Set<string | null> {
  const unlisted = (checkpointOf(view.snapshot, 'devices') ? [] : view.pods).flatMap((pod) => {
    const status = view.statusOf(pod);
    return status ? unlistedSurplus(status, holdingsOf(pod)) : [];
  });
  return new Set([...unmetRequests(view).map(({ resource }) => resource), ...unlisted]);
}

function keyOfDevice({ resource, id }: Device): string {
  return keyOf(resource, id);
}

export function pluginDevices(view: NodeView): InventoryDevice[] {
  const { snapshot } = view;
  const offered = offeredDevices(snapshot);
  // Without allocatable, a finished pod's stale entry is all that is known of its device.
  const stale = offered ? [] : snapshot.pods.filter(view.isFinished).flatMap(holdingsOf);
  const holdings = [...view.holdings, ...hiddenHoldings(view), ...stale].filter(({ kind }) => kind === 'devices');
  const grips = groupBy(gripsOf(holdings), ({ holding, id }) => keyOf(holding.resource, id));
  const offeredIds = new Set(offered?.map(keyOfDevice));
  const containers = [...snapshot.pods, ...snapshot.checkpoints.flatMap(({ pods }) => pods)].flatMap(
    (pod) => pod.containers,
  );
  // Old kubelets put devices without topology on node 0 in List, so the allocatable reply is believed first.
  const described = indexBy(snapshot.allocatable?.devices ?? [], keyOfDevice);
  const known = normaliseDevices([...(offered ?? []), ...containers.flatMap(({ devices }) => devices)]);
  const knowsFree = showsEveryHolder(snapshot, 'devices');
  const doubted = doubtedResources(view);
  return known.flatMap((device) => {
    const key = keyOfDevice(device);
    const holders = holdersOf(grips.get(key) ?? []);
    const isOffered = offeredIds.has(key);
    if (holders.length === 0 && !(isOffered && knowsFree)) return [];
    const idle: DeviceState = doubted.has(device.resource) ? 'unknown' : 'free';
    const state: DeviceState = holders.length === 0 ? idle : offered && !isOffered ? 'unavailable' : 'held';
    return { node: snapshot.node, ...(described.get(key) ?? device), state, holders };
  });
}
