// The devices of plugins, each with its state and its holders.

import { type Allocation, allocationsOf } from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import { groupsOf, sum } from '../../model/collections.ts';
import { podOfHolder } from '../../model/finding.ts';
import type { DeviceState } from '../../model/inventory.ts';
import type { InventoryDevice } from '../../model/schema/device-list.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import { hasId, isUnrecorded } from '../../view/given-cell.ts';
import type { NodeView } from '../../view/index.ts';
import { livePods } from '../../view/pods.ts';
import { unmetRequests } from '../checks/request-unmet/devices.ts';
import { asWitnessed, holdersOf, showsEveryHolder } from './holders.ts';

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
function doubtedResources(view: NodeView): Set<string | null> {
  const unlisted = (checkpointOf(view.snapshot, 'devices') ? [] : livePods(view)).flatMap(({ status, record }) =>
    status ? unlistedSurplus(status, allocationsOf(record)) : [],
  );
  // Where the runtime names what was forgotten, the others are free after all.
  const unmet = unmetRequests(view).filter((finding) => {
    const { given } = view.containerOf(podOfHolder(finding), finding.container);
    const found = given.filter((use) => use.resource === finding.resource && hasId(use) && isUnrecorded(use));
    return found.length < (finding.count ?? 1);
  });
  const unidentified = view.given.filter((use) => use.kind === 'devices' && !hasId(use) && use.record !== 'recorded');
  return new Set([
    ...unmet.map(({ resource }) => resource),
    ...unlisted,
    ...unidentified.flatMap(({ resources }) => resources),
  ]);
}

/** What a container has without the kubelet's knowledge, under a name that is not the kubelet's. */
export function unnamedDevices({ snapshot: { node }, devices }: NodeView): InventoryDevice[] {
  return devices.flatMap(({ kind, isNamed, given }) => {
    const uses = kind === 'devices' && !isNamed ? given.filter(isUnrecorded) : [];
    return groupsOf(uses, ({ resource }) => resource).map((group): InventoryDevice => {
      const [{ resource, id }] = group;
      return { node, resource, id, numaNodes: [], state: 'unrecorded', holders: holdersOf(group.map(asWitnessed)) };
    });
  });
}

export function pluginDevices(view: NodeView): InventoryDevice[] {
  const { snapshot } = view;
  const knowsFree = showsEveryHolder(snapshot, 'devices');
  const doubted = doubtedResources(view);
  return view.devices.flatMap(({ kind, isNamed, resource, id, numaNodes, isOffered, given, ...device }) => {
    if (kind !== 'devices' || !isNamed) return [];
    // Without allocatable, a finished pod's stale entry is all that is known of its device.
    const recorded = isOffered === null ? [...device.recorded, ...device.stale] : device.recorded;
    const holders = holdersOf([...recorded, ...given].map(asWitnessed));
    const stateOf = (): DeviceState => {
      if (holders.length === 0) return doubted.has(resource) ? 'unknown' : 'free';
      if (isOffered === false) return 'unavailable';
      const isGivenUp = given.some((use) => isUnrecorded(use) || use.record === 'ending');
      return isGivenUp && recorded.length === 0 ? 'unrecorded' : 'held';
    };
    if (holders.length === 0 && !(isOffered && knowsFree)) return [];
    return { node: snapshot.node, resource, id, numaNodes, state: stateOf(), holders };
  });
}
