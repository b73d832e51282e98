// The devices of plugins and DRA drivers, each with its state and its holders.
import { type Allocation, allocationsOf, claimLabel, claimsOf, deviceKey, pooledId } from '../../model/allocation.ts';
import { areEqual, groupBy, groupsOf, keyOf, sortedText, sum, unique, without } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import type { DeviceState, EvidenceName } from '../../model/enums.ts';
import { holderOf, podOfHolder } from '../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { isTerminal, podLabel } from '../../model/pod.ts';
import type { InventoryDevice, WitnessedHolder } from '../../model/schema/device-list.ts';
import type { ClaimStatus } from '../../model/schema/dra.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isToken, parentOf } from '../../model/vendors.ts';
import { isAdminUse } from '../../view/claims.ts';
import { holderOfRow } from '../../view/containers.ts';
import { namesOfDevice } from '../../view/devices.ts';
import { holdersOfId, holdersOfRow, recordedHolders } from '../../view/holders.ts';
import { hasWholeList, showsEveryHolder } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { livePods } from '../../view/pods.ts';
import type { UnofferedGpu } from '../../view/resources.ts';
import type {
  ClaimUse,
  ContainerRow,
  DeviceName,
  GivenUse,
  KubeletDevice,
  OfferedDevice,
  PodRow,
  Use,
} from '../../view/rows.ts';
import { isUnrecorded } from '../../view/runtime/cells.ts';
import { isIdentified } from '../../view/runtime/translate.ts';
import { overlapTest } from '../../view/slices.ts';
import { unmetRequests } from '../checks/request-unmet.ts';

interface Witnessed {
  container: ContainerRow;
  witness: EvidenceName;
  isAdmin?: boolean;
}

function asWitnessed(use: Use | ClaimUse | GivenUse): Witnessed {
  const witness = 'allocation' in use ? use.allocation.witness : 'runtime';
  return { container: use.container, witness, isAdmin: 'allocated' in use && isAdminUse(use) };
}

function holderState({ isRunning, isFinishedInit }: ContainerRow): WitnessedHolder['state'] {
  if (isFinishedInit) return 'finished-init';
  return isRunning === null ? null : isRunning ? 'running' : 'not-running';
}

/** Each container once, with all the sources that show it with the device. */
function witnessedHolders(all: Witnessed[]): WitnessedHolder[] {
  return groupsOf(all, ({ container }) => container).map((group) => ({
    ...holderOfRow(group[0].container),
    witnesses: unique(group.map(({ witness }) => witness)),
    isAdmin: group.every(({ isAdmin }) => isAdmin),
    state: holderState(group[0].container),
  }));
}

/** The containers that have the device under another of its names. The kubelet would still hand it out under this one. */
function otherNamesHolders(device: KubeletDevice): Witnessed[] {
  const { row } = device;
  const whole = row.parent && !isToken(device.id) ? row.parent.ids.flatMap(recordedHolders) : [];
  const parts = row.parts.filter(({ ids }) => ids.some(({ isOfferedAgain }) => isOfferedAgain)).flatMap(holdersOfRow);
  return [...parts, ...row.ids.filter((other) => other !== device).flatMap(holdersOfId), ...whole];
}

function entryOf(
  device: KubeletDevice,
  node: string | null,
  state: InventoryDevice['state'],
  holders: InventoryDevice['holders'],
): InventoryDevice {
  const { resource, id, numaNodes } = device;
  return { node, resource, id, names: namesOfDevice(device), numaNodes, state, holders };
}

/** Later containers reuse an init container's devices. The rest stay with the pod, and List does not show them. */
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

/** The resources that have a device in use which the kubelet's records call free, where podres cannot say which one. */
function uncertainResources(view: NodeView): Set<string | null> {
  const unlisted = (view.checkpoints.includes('devices') ? [] : livePods(view)).flatMap(({ status, listEntry }) =>
    status ? unlistedSurplus(status, allocationsOf(listEntry)) : [],
  );
  // Where the runtime names what was forgotten, the others are free after all.
  const unmet = unmetRequests(view).filter((finding) => {
    const { given } = view.containerOf(podOfHolder(finding), finding.container);
    const found = given.filter((use) => use.resource === finding.resource && isIdentified(use) && isUnrecorded(use));
    return found.length < (finding.count ?? 1);
  });
  const unidentified = view.given.filter(
    (use) => use.kind === 'devices' && !isIdentified(use) && use.state !== 'recorded',
  );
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
    return groupsOf(uses, ({ resource }) => resource).map(
      (group): InventoryDevice => ({
        ...entryOf(device, node, 'unrecorded', witnessedHolders(group.map(asWitnessed))),
        resource: group[0].resource,
      }),
    );
  });
}

export function pluginDevices(view: NodeView): InventoryDevice[] {
  const knowsFree = showsEveryHolder(view, 'devices');
  const uncertain = uncertainResources(view);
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
      if (holders.length === 0) return uncertain.has(resource) ? 'unknown' : 'free';
      const isGivenUp = own.length === 0 || given.some((use) => isUnrecorded(use) || use.state === 'ending');
      return isGivenUp && recorded.length === 0 ? 'unrecorded' : 'held';
    };
    return entryOf(device, view.node, stateOf(), holders);
  });
}

/** The machine's GPUs that nothing offers. Without the slices, a DRA driver may offer them. */
export function unofferedDevices(view: NodeView, kind: KubeletDevice['kind']): InventoryDevice[] {
  const isKnown = ({ isMeant, resource }: UnofferedGpu): boolean =>
    isMeant !== null || view.sources.slices || (view.pluginResources().has(resource) && !view.usesDra);
  const gpus = view.unofferedGpus().filter((gpu) => gpu.kind === kind);
  return gpus.map((gpu) => {
    const { row, resource, id } = gpu;
    const holders = witnessedHolders(holdersOfRow(row));
    const state = isKnown(gpu) ? 'unavailable' : 'unknown';
    return { node: view.node, resource, id, names: sortedText([...row.names]), numaNodes: [], state, holders };
  });
}

// HAMi gives a pod whichever GPU its scheduler chose, whatever the kubelet's ID says. So each GPU gets an entry of
// its own, with the holders that the runtime or the plugin's answer in the checkpoint names.

function parentsOf(ids: string[]): string[] {
  return sortedText(ids.flatMap((id) => parentOf(id) ?? []));
}

type RealUse = Witnessed & DeviceName;

/** The devices that the holders of tokens really have, and the resources of which that is not all known. */
function realUse(
  view: NodeView,
  resources: Set<string>,
): { used: RealUse[]; unidentified: string[]; misleading: string[] } {
  const seen = view.given.filter(({ isNamed, resource }) => isNamed && resources.has(resource));

  const uses = view.containers.flatMap((container) =>
    (container.pod.isFinished ? [] : container.listed)
      .filter(({ resource }) => resources.has(resource))
      .map((allocation) => {
        const { resource } = allocation;
        const names = container.responses.find((each) => each.resource === resource)?.deviceNames ?? [];
        const byRuntime = container.given.flatMap((use) => (use.isNamed && use.resource === resource ? use.id : []));
        const byCheckpoint = byRuntime.length > 0 ? [] : names.filter((name) => name.startsWith('GPU-'));
        const more = byCheckpoint.map((id): RealUse => ({ container, resource, id, witness: 'checkpoints' }));
        return { allocation, real: [...byRuntime, ...byCheckpoint], more };
      }),
  );
  const resourcesWhere = (test: (use: (typeof uses)[number]) => boolean): string[] =>
    sortedText(uses.filter(test).map(({ allocation }) => allocation.resource));
  return {
    used: [...seen.map((use) => ({ ...use, ...asWitnessed(use) })), ...uses.flatMap(({ more }) => more)],
    unidentified: resourcesWhere(({ real }) => real.length === 0),
    misleading: resourcesWhere(({ real, allocation }) => real.length > 0 && !areEqual(real, parentsOf(allocation.ids))),
  };
}

function gapsOn(unidentified: string[], misleading: string[]): Gap[] {
  const tokens = (resources: string[]): string => `The kubelet's IDs of ${someOf(resources)} are only tokens`;
  if (unidentified.length > 0) {
    const message = `${tokens(unidentified)}: without the container runtime or the device checkpoint, podres cannot tell which GPU is in use.`;
    return [cannotTell('ids-are-tokens', message)];
  }
  const message = `${tokens(misleading)}, and name other GPUs than their holders have. Go by the entries of the whole GPUs.`;
  return misleading.length > 0 ? [cannotTell('ids-are-tokens', message)] : [];
}

export function devicesBehindTokens(
  view: NodeView,
  all: InventoryDevice[],
): { devices: InventoryDevice[]; gaps: Gap[] } {
  const tokens = all.filter(({ id }) => isToken(id));
  if (tokens.length === 0) return { devices: [], gaps: [] };
  const { used, unidentified, misleading } = realUse(view, new Set(tokens.map(({ resource }) => resource)));
  const uses = groupBy(used, deviceKey);
  const knowsFree = showsEveryHolder(view, 'devices');
  const devices = groupsOf(tokens, ({ resource, id }) => keyOf(resource, parentOf(id))).map(
    (group): InventoryDevice => {
      const [first] = group;
      const id = parentOf(first.id) ?? first.id;
      const holders = witnessedHolders(uses.get(deviceKey({ resource: first.resource, id })) ?? []);
      const isUncertain =
        !knowsFree || unidentified.includes(first.resource) || group.some(({ state }) => state === 'unknown');
      const state = holders.length > 0 ? 'held' : isUncertain ? 'unknown' : 'free';
      return {
        ...first,
        id,
        names: sortedText([id, ...(view.devices().find(({ names }) => names.includes(id))?.names ?? [])]),
        state: group.every((each) => each.state === 'unavailable') ? 'unavailable' : state,
        holders,
      };
    },
  );
  return { devices, gaps: gapsOn(unidentified, misleading) };
}

/** A device of a claim that no container names is shown as held by the pod. */
function claimHolders(device: KubeletDevice, view: NodeView): WitnessedHolder[] {
  const witnessed = groupsOf(device.claimed, ({ container }) => container.pod).flatMap((uses) => {
    const own = uses.filter(({ isRequested }) => isRequested);
    return own.length > 0
      ? own.map(asWitnessed)
      : { ...asWitnessed(uses[0]), container: view.containerOf(uses[0].container.pod, null) };
  });
  const { namespace = null, pods = [] } = (device.claimed.every(isAdminUse) && usingClaims(device).at(-1)) || {};
  const reserved = pods.map((pod) => holderOf({ namespace, ...pod }));
  return [
    ...witnessedHolders(witnessed),
    ...reserved.map((holder): WitnessedHolder => ({ ...holder, witnesses: ['claims'], isAdmin: false, state: null })),
  ];
}

/** Without the claims that have only admin access to it. */
function usingClaims({ claims, resource, id }: KubeletDevice): ClaimStatus[] {
  return claims.filter(({ devices }) =>
    devices.some((each) => !each.isAdmin && each.driver === resource && pooledId(each) === id),
  );
}

/** The unfinished pods that ask for more claims than anything shows for them. */
function podsWithUnseenClaims(view: NodeView): PodRow[] {
  return view.pods.filter((pod) => {
    const { status, listEntry, containers, reservedClaims } = pod;
    if (!status || isTerminal(status.phase) || !status.containers.some(asksForClaims)) return false;
    const used = containers.flatMap(({ claimed }) => claimed.map(({ claim }) => claim));
    const seen = new Set([...used, ...[...claimsOf(listEntry ? [listEntry] : []), ...reservedClaims].map(claimLabel)]);
    return (
      seen.size === 0 ||
      status.claimNames.some(({ name }) => !seen.has(claimLabel({ namespace: status.namespace, name })))
    );
  });
}

/** A List without claims may come from behind a closed feature gate, so it does not show that nobody has one. */
function showsEveryClaim(view: NodeView): boolean {
  // A pod list of one namespace says nothing of what the other pods ask for.
  const hasEveryStatus = hasWholeList(view, 'pods') && livePods(view).every(({ status }) => status);
  if (hasWholeList(view, 'claims') || hasEveryStatus) return true;
  if (view.checkpoints.includes('claims')) return view.filters.length === 0;
  return showsEveryHolder(view, 'claims') && view.claimsReportedBy() !== null;
}

interface ClaimInventory {
  devices: InventoryDevice[];
  /** Whether every holder is known. */
  isComplete: boolean;
  knowsOffer(driver: string): boolean;
  knowsFree(driver: string): boolean;
  gaps: Gap[];
}

export function claimInventory(view: NodeView): ClaimInventory {
  const { sources } = view;
  const all = view.deviceIds().filter(({ kind, isNamed }) => kind === 'claims' && isNamed);
  const taken = all.filter((device) => !device.claimed.every(isAdminUse) || usingClaims(device).length > 0);
  const idle = without(all, taken).filter(
    ({ slice, unhealthyBy, isOffered, claims }) => slice || claims.length > 0 || (unhealthyBy && isOffered === null),
  );
  const unseen = podsWithUnseenClaims(view).map(podLabel);
  const hasEveryClaim = showsEveryClaim(view);
  const isComplete = hasEveryClaim && unseen.length === 0;
  const overlaps = overlapTest(
    view.counters,
    taken.flatMap(({ slice }) => slice ?? []),
  );
  const isBroken = ({ isOffered, unhealthyBy, row }: KubeletDevice): boolean =>
    isOffered === false || unhealthyBy !== null || row.isPresent === false;
  const isWithheld = (slice: OfferedDevice): boolean =>
    slice.isTainted ||
    overlaps(slice) ||
    view.unusablePools.some(({ resource, pool }) => resource === slice.resource && pool === slice.pool);
  const idleEntry = (device: KubeletDevice): InventoryDevice => {
    const entry = entryOf(device, view.node, 'unavailable', claimHolders(device, view));
    if (isBroken(device) || (device.slice && isWithheld(device.slice))) return entry;
    const others = witnessedHolders(otherNamesHolders(device));
    if (others.length > 0) return { ...entry, state: 'unrecorded', holders: [...others, ...entry.holders] };
    return { ...entry, state: isComplete && device.slice ? 'free' : 'unknown' };
  };
  const takenEntry = (device: KubeletDevice): InventoryDevice =>
    entryOf(device, view.node, isBroken(device) ? 'unavailable' : 'held', claimHolders(device, view));
  const drivers = new Set(all.flatMap(({ slice }) => slice?.resource ?? []));
  const message = `No DRA device is called free: nothing shows the devices of ${someOf(unseen, 3)}.`;
  return {
    devices: [...taken.map(takenEntry), ...idle.map(idleEntry)],
    isComplete,
    knowsOffer: (driver: string) => drivers.has(driver),
    knowsFree: (driver: string) => hasEveryClaim && drivers.has(driver),
    gaps: [
      ...(taken.length > 0 && !sources.slices ? [missingEvidence('slices', [])] : []),
      ...((idle.length > 0 || (unseen.length > 0 && !sources.list)) && !sources.claims
        ? [missingEvidence('claims', [])]
        : []),
      ...(idle.length > 0 && unseen.length > 0 ? [cannotTell('claims-unlisted', message)] : []),
    ],
  };
}
