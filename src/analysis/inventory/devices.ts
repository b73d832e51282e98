// The devices of plugins, each with its state and its holders.

import { type Allocation, allocationsOf } from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import { groupBy, groupsOf, sortedText, sum } from '../../model/collections.ts';
import { usesDra } from '../../model/dra.ts';
import { podOfHolder } from '../../model/finding.ts';
import type { DeviceState } from '../../model/inventory.ts';
import type { InventoryDevice, ResourceTotal } from '../../model/schema/device-list.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import { podDemandOf } from '../../view/demand.ts';
import { hasId, isUnrecorded } from '../../view/given-cell.ts';
import { holdersOfRow } from '../../view/holders.ts';
import type { NodeView } from '../../view/index.ts';
import { livePods } from '../../view/pods.ts';
import type { DeviceId } from '../../view/rows.ts';
import { type UnofferedGpu, unofferedGpus } from '../../view/unoffered.ts';
import { unmetRequests } from '../checks/request-unmet/devices.ts';
import { asWitnessed, entryOf, holdersOf, otherNamesHolders, showsEveryHolder } from './holders.ts';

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
export function unnamedDevices({ snapshot: { node }, deviceIds }: NodeView): InventoryDevice[] {
  return deviceIds.flatMap((device) => {
    const { kind, isNamed, given } = device;
    const uses = kind === 'devices' && !isNamed ? given.filter(isUnrecorded) : [];
    return groupsOf(uses, ({ resource }) => resource).map((group): InventoryDevice => {
      return {
        ...entryOf(device, node),
        resource: group[0].resource,
        state: 'unrecorded',
        holders: holdersOf(group.map(asWitnessed)),
      };
    });
  });
}

export function pluginDevices(view: NodeView): InventoryDevice[] {
  const { snapshot } = view;
  const knowsFree = showsEveryHolder(snapshot, 'devices');
  const doubted = doubtedResources(view);
  return view.deviceIds.flatMap((device) => {
    const { kind, isNamed, resource, isOffered, isRegistered, given, row } = device;
    if (kind !== 'devices' || !isNamed) return [];
    // Without allocatable, a finished pod's stale entry is all that is known of its device.
    const recorded = isOffered === null ? [...device.recorded, ...device.stale] : device.recorded;
    const own = [...recorded, ...given].map(asWitnessed);
    const holders = holdersOf(own.length > 0 ? own : otherNamesHolders(device));
    if (holders.length === 0 && !(isOffered ? knowsFree : isRegistered)) return [];
    const stateOf = (): DeviceState => {
      if (isOffered === false || row.isPresent === false) return 'unavailable';
      if (holders.length === 0) return doubted.has(resource) ? 'unknown' : 'free';
      const isGivenUp = own.length === 0 || given.some((use) => isUnrecorded(use) || use.record === 'ending');
      return isGivenUp && recorded.length === 0 ? 'unrecorded' : 'held';
    };
    return { ...entryOf(device, snapshot.node), state: stateOf(), holders };
  });
}

/** Without its slices, a DRA driver may offer a GPU for all that podres knows. */
export function unofferedDevices(view: NodeView): (InventoryDevice & Pick<DeviceId, 'kind'>)[] {
  const { snapshot, evidence } = view;
  const isKnown = ({ isMeant, resource }: UnofferedGpu): boolean =>
    isMeant !== null || evidence.slices !== undefined || (view.pluginResources.has(resource) && !usesDra(snapshot));
  return unofferedGpus(view).map((gpu) => {
    const { row, kind, resource, id } = gpu;
    const holders = holdersOf(holdersOfRow(row));
    const state = isKnown(gpu) ? 'unavailable' : 'unknown';
    return {
      kind,
      node: snapshot.node,
      resource,
      id,
      names: sortedText([...row.names]),
      numaNodes: [],
      state,
      holders,
    };
  });
}

/** Without the kubelet's word a plugin's devices have no IDs: the Node and the pods' requests only count them. */
export function countedTotals(view: NodeView): ResourceTotal[] {
  const { snapshot, evidence } = view;
  if (snapshot.reports.length > 0) return [];
  const policies = { cpuPolicy: null, memoryPolicy: null };
  const demands = view.pods.flatMap(({ status, isFinished }) =>
    status && !isFinished ? podDemandOf(status, policies) : [],
  );
  const byResource = groupBy(demands, ({ resource }) => resource);
  return view.plugins.flatMap(({ resource, counted, unavailable }): ResourceTotal[] => {
    if (!counted) return [];
    const { allocatable } = counted;
    const held = sum(byResource.get(resource)?.map(({ amount }) => amount) ?? []);
    const free = evidence.pods ? Math.max(0, allocatable - held) : null;
    return [
      {
        node: snapshot.node,
        resource,
        kind: 'devices',
        allocatable,
        held,
        free,
        unavailable,
        unrecorded: 0,
        unknown: 0,
      },
    ];
  });
}
