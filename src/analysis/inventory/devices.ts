// The devices of plugins, each with its state and its holders.
import { type Allocation, allocationsOf } from '../../model/allocation.ts';
import { groupBy, groupsOf, sortedText, sum } from '../../model/collections.ts';
import { podOfHolder } from '../../model/finding.ts';
import type { DeviceState } from '../../model/inventory.ts';
import type { InventoryDevice, ResourceTotal } from '../../model/schema/device-list.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import { podDemandOf } from '../../view/demand.ts';
import { holdersOfRow } from '../../view/holders.ts';
import { showsEveryHolder } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { livePods } from '../../view/pods.ts';
import type { UnofferedGpu } from '../../view/resources.ts';
import type { DeviceId } from '../../view/rows.ts';
import { hasId, isUnrecorded } from '../../view/runtime/cells.ts';
import { unmetRequests } from '../checks/request-unmet.ts';
import { asWitnessed, entryOf, otherNamesHolders, witnessedHolders } from './holders.ts';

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
  const unlisted = (view.checkpoints.includes('devices') ? [] : livePods(view)).flatMap(({ status, record }) =>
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
export function unnamedDevices({ node, deviceIds }: NodeView): InventoryDevice[] {
  return deviceIds().flatMap((device) => {
    const { kind, isNamed, given } = device;
    const uses = kind === 'devices' && !isNamed ? given.filter(isUnrecorded) : [];
    return groupsOf(uses, ({ resource }) => resource).map((group): InventoryDevice => {
      return {
        ...entryOf(device, node),
        resource: group[0].resource,
        state: 'unrecorded',
        holders: witnessedHolders(group.map(asWitnessed)),
      };
    });
  });
}

export function pluginDevices(view: NodeView): InventoryDevice[] {
  const knowsFree = showsEveryHolder(view, 'devices');
  const doubted = doubtedResources(view);
  return view.deviceIds().flatMap((device) => {
    const { kind, isNamed, resource, isOffered, isRegistered, given, row } = device;
    if (kind !== 'devices' || !isNamed) return [];
    // Without allocatable, a finished pod's stale entry is all that is known of its device.
    const recorded = isOffered === null ? [...device.recorded, ...device.stale] : device.recorded;
    const own = [...recorded, ...given].map(asWitnessed);
    const holders = witnessedHolders(own.length > 0 ? own : otherNamesHolders(device));
    if (holders.length === 0 && !(isOffered ? knowsFree : isRegistered)) return [];
    const stateOf = (): DeviceState => {
      if (isOffered === false || row.isPresent === false) return 'unavailable';
      if (holders.length === 0) return doubted.has(resource) ? 'unknown' : 'free';
      const isGivenUp = own.length === 0 || given.some((use) => isUnrecorded(use) || use.record === 'ending');
      return isGivenUp && recorded.length === 0 ? 'unrecorded' : 'held';
    };
    return { ...entryOf(device, view.node), state: stateOf(), holders };
  });
}

/** Without its slices, a DRA driver may offer a GPU for all that podres knows. */
export function unofferedDevices(view: NodeView): (InventoryDevice & Pick<DeviceId, 'kind'>)[] {
  const isKnown = ({ isMeant, resource }: UnofferedGpu): boolean =>
    isMeant !== null || view.sources.slices || (view.pluginResources().has(resource) && !view.usesDra);
  return view.unofferedGpus().map((gpu) => {
    const { row, kind, resource, id } = gpu;
    const holders = witnessedHolders(holdersOfRow(row));
    const state = isKnown(gpu) ? 'unavailable' : 'unknown';
    return {
      kind,
      node: view.node,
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
  if (view.reports.length > 0) return [];

  const demands = view.pods.flatMap(({ status, isFinished }) => (status && !isFinished ? podDemandOf(status) : []));
  const byResource = groupBy(demands, ({ resource }) => resource);
  return view.resources().flatMap(({ resource, counted, unavailable }): ResourceTotal[] => {
    if (!counted) return [];
    const { allocatable } = counted;
    const held = sum(byResource.get(resource)?.map(({ amount }) => amount) ?? []);
    const free = view.sources.pods ? Math.max(0, allocatable - held) : null;
    return [
      {
        node: view.node,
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
