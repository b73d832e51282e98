// The devices by the IDs under which the kubelet hands them out: whether each is offered, and who holds it.
import { type Allocation, deviceKey, devicesIn, pooledId } from '../model/allocation.ts';
import { registeredDevices, unhealthyClaimDevices } from '../model/checkpoint.ts';
import { groupBy, groupsOf, keyOf, NO_ITEMS, oncePer, withItem, without } from '../model/collections.ts';
import { clusterNameOf } from '../model/dra.ts';
import { normaliseDevices } from '../model/normalise.ts';
import { recordedPods } from '../model/pod.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isStarting } from '../model/snapshot.ts';
import { parentOf, withdrawsHeldDevices } from '../model/vendors.ts';
import { unlistedAllocations } from './containers.ts';
import { newDeviceRow } from './devices.ts';
import { healthTest, knowsOffer, offeredByCheckpoint } from './offered.ts';
import { isKnownToLive, isLive } from './pods.ts';
import type { ClaimUse, ContainerRow, DeviceName, GivenUse, KubeletDevice, PodRow } from './rows.ts';
import type { Offers } from './runtime/offers.ts';
import { sliceDevices, unusablePools } from './slices.ts';

function newId(kind: KubeletDevice['kind'], resource: string, id: string): KubeletDevice {
  return {
    kind,
    resource,
    id,
    numaNodes: NO_ITEMS,
    isNamed: true,
    row: newDeviceRow(),
    isExclusive: true,
    isOffered: null,
    isOfferUnconfirmed: false,
    isOfferedAgain: false,
    isRegistered: false,
    unhealthyBy: null,
    slice: null,
    recorded: NO_ITEMS,
    stale: NO_ITEMS,
    claimed: NO_ITEMS,
    claims: NO_ITEMS,
    given: NO_ITEMS,
  };
}

/** Whether the node's slices would have the device. Those of a pool that several nodes reach are not among them. */
function sliceCoverage(snapshot: Snapshot): (device: KubeletDevice) => boolean {
  const { slices } = snapshot.evidence;
  const pools = new Set(slices?.map(({ driver, pool }) => keyOf(driver, pool)));
  const incomplete = unusablePools(snapshot).filter(({ missingSlices }) => missingSlices > 0);
  return ({ resource, id, claimed }: KubeletDevice): boolean => {
    const pool = id.slice(0, id.lastIndexOf('/'));
    if (incomplete.some((each) => each.resource === resource && each.pool === pool)) return false;
    // A starting kubelet deletes the node's slices, and each driver then publishes its own again.
    const isOwnPool =
      pools.has(keyOf(resource, pool)) ||
      (pool === (clusterNameOf(snapshot) ?? snapshot.node) && !isStarting(snapshot, 'devices'));
    return (
      slices !== undefined && isOwnPool && !withdrawsHeldDevices(resource) && claimed.every(({ hasName }) => hasName)
    );
  };
}

/** A pod's status names an unhealthy device by its first CDI name, or else as DRIVER/POOL/DEVICE. */
function reportedUse({ claimed, pod }: ContainerRow, { name, id }: { name: string; id: string }): ClaimUse | undefined {
  // List repeats a claim's earlier CDI names on its later devices, so the first device that has a name owns it.
  const [owner] = claimed.filter(({ cdi }) => cdi.includes(id)).sort((a, b) => a.cdi.length - b.cdi.length);
  // Only the kubelet knows the CDI names. Drivers end them with the device's name.
  const alias = /^claim:([^/]+)/.exec(name)?.[1];
  const claimName = pod.status?.claimNames.find((each) => each.alias === alias)?.name;
  const candidates = claimed.filter(({ cdi, claim }) => cdi.length === 0 && claim === `${pod.namespace}/${claimName}`);
  const isNamed = (use: ClaimUse): boolean => [...'-='].some((mark) => id.endsWith(mark + use.id.replace(/.*\//, '')));
  return (
    claimed.find((use) => id === `${use.allocation.resource}/${use.id}`) ??
    owner ??
    (candidates.length === 1 ? candidates[0] : candidates.find(isNamed))
  );
}

function isReportedUnhealthy({ container, allocation, id }: ClaimUse): boolean {
  const uses = container.status?.unhealthy.flatMap((reported) => reportedUse(container, reported) ?? []) ?? [];
  return uses.some((use) => use.id === id && use.allocation.resource === allocation.resource);
}

function addDraHealth(ids: KubeletDevice[], snapshot: Snapshot): void {
  const isCovered = sliceCoverage(snapshot);
  const byKubelet = new Set(unhealthyClaimDevices(snapshot)?.map(({ driver, id }) => keyOf(driver, id)));
  for (const device of ids.filter(({ kind, isNamed }) => kind === 'claims' && isNamed)) {
    device.isExclusive = !device.slice?.isShareable;
    device.isOffered = device.slice ? true : isCovered(device) ? false : null;
    if (device.slice?.isTainted && !device.slice.isReserved) device.unhealthyBy = 'slices';
    else if (byKubelet.has(deviceKey(device))) device.unhealthyBy = 'checkpoints';
    else if (device.claimed.some(isReportedUnhealthy)) device.unhealthyBy = 'pods';
  }
}

interface IdTable {
  ids: KubeletDevice[];
  find(device: DeviceName): KubeletDevice | undefined;
  /** Adds it if it is new. `under` is the resource within which its ID is unique. */
  idOf(kind: KubeletDevice['kind'], resource: string, id: string, under?: string | null): KubeletDevice;
}

/** Two levels of maps, because joining resource and ID into one key would be the slowest step on a large node. */
function newIdTable(): IdTable {
  const ids: KubeletDevice[] = [];
  const byResource = oncePer((_: string | null) => new Map<string, KubeletDevice>());
  return {
    ids,
    find: ({ resource, id }: DeviceName) => byResource(resource).get(id),
    idOf(kind: KubeletDevice['kind'], resource: string, id: string, under: string | null = resource): KubeletDevice {
      const byId = byResource(under);
      const known = byId.get(id);
      if (known) return known;
      const device = newId(kind, resource, id);
      byId.set(id, device);
      ids.push(device);
      return device;
    },
  };
}

/** NVIDIA's plugin gives each GPU of a resource the same number of replicas, and withdraws just one of them for an Xid. */
function missingReplicas(ids: KubeletDevice[], { evidence }: Snapshot): DeviceName[] {
  const replicas = ids.filter(({ id, isOffered }) => isOffered && id.includes('::'));
  return groupsOf(replicas, ({ resource }) => resource).flatMap((group) => {
    const [{ resource }] = group;
    const gpus = groupBy(group, ({ id }) => parentOf(id));
    const counted = evidence.node?.[0]?.resources.find((each) => each.resource === resource);
    if (counted?.capacity === group.length) return [];
    const most = [...gpus.values()].reduce((count, { length }) => Math.max(count, length), 0);
    const count = counted?.capacity === gpus.size * (most + 1) ? most + 1 : most;
    const all = [...gpus].flatMap(([gpu, { length }]) =>
      length < count ? Array.from({ length: count }, (_, index) => `${gpu}::${index}`) : [],
    );
    const offered = group.map(({ id }) => id);
    return without(all, offered).map((id) => ({ resource, id }));
  });
}

function addPluginDevices({ ids, find, idOf }: IdTable, snapshot: Snapshot, offers: Offers): void {
  const isHealthy = healthTest(snapshot);
  for (const replied of snapshot.allocatable?.devices ?? []) {
    const device = idOf('devices', replied.resource, replied.id);
    device.numaNodes = replied.numaNodes;
    device.isRegistered = true;
    device.isOffered = isHealthy(replied);
  }
  // Old kubelets put devices without topology on node 0 in List, so the allocatable reply is believed first.
  const others = normaliseDevices(devicesIn(recordedPods(snapshot)).filter((held) => !find(held)));
  for (const { resource, id } of offeredByCheckpoint(snapshot))
    Object.assign(idOf('devices', resource, id), {
      isOffered: true,
      isOfferUnconfirmed: snapshot.allocatable !== null,
    });
  for (const { resource, id } of registeredDevices(snapshot)) idOf('devices', resource, id).isRegistered = true;
  for (const { resource, id } of missingReplicas(ids, snapshot)) idOf('devices', resource, id).isRegistered = true;
  for (const { resource, id, numaNodes } of others) idOf('devices', resource, id).numaNodes = numaNodes;
  const isOfferKnown = knowsOffer(snapshot);
  for (const device of ids) {
    device.isExclusive = offers.isExclusive(device);
    if (isOfferKnown) device.isOffered ??= false;
  }
}

function addUses({ idOf }: IdTable, pod: PodRow): void {
  const cell = pod.isFinished ? 'stale' : 'recorded';
  const record = (container: ContainerRow, allocation: Allocation): void => {
    if (allocation.kind !== 'devices') return;
    for (const id of allocation.ids) {
      const device = idOf('devices', allocation.resource, id);
      device[cell] = withItem(device[cell], { container, allocation, id });
    }
  };
  for (const container of pod.containers) for (const allocation of container.listed) record(container, allocation);
  if (isLive(pod)) for (const pair of unlistedAllocations(pod)) record(...pair);
  for (const { claimed } of pod.containers) {
    for (const use of claimed) {
      const device = idOf('claims', use.allocation.resource, use.id);
      device.claimed = withItem(device.claimed, use);
    }
  }
}

export function deviceIdsOf(snapshot: Snapshot, pods: PodRow[], given: GivenUse[], offers: Offers): IdTable {
  const table = newIdTable();
  const { ids, idOf } = table;
  addPluginDevices(table, snapshot, offers);
  for (const slice of sliceDevices(snapshot).values())
    Object.assign(idOf('claims', slice.resource, slice.id), { slice, numaNodes: slice.numaNodes });
  for (const { driver, id } of unhealthyClaimDevices(snapshot) ?? []) idOf('claims', driver, id);
  for (const claim of snapshot.evidence.claims ?? []) {
    for (const allocated of claim.devices) {
      const device = idOf('claims', allocated.driver, pooledId(allocated));
      device.claims = withItem(device.claims, claim);
    }
  }
  for (const pod of pods) addUses(table, pod);
  // The runtime names a share by its device, so it cannot tell one share from another.
  for (const use of given.filter(({ isExclusive, isNamed }) => isExclusive !== false || !isNamed)) {
    // A device node is one device, whichever resource it was taken to be of.
    const device = idOf(use.kind, use.resource, use.id, use.isNamed ? use.resource : null);
    device.isNamed = use.isNamed;
    device.given = withItem(device.given, use);
  }
  addDraHealth(ids, snapshot);
  return table;
}

/** Whether a device is no longer offered. The checkpoint entry of a dead pod alone does not show that it exists. */
export function isWithdrawn({ isOffered, isRegistered, recorded, claimed }: KubeletDevice): boolean {
  return (
    isOffered === false &&
    (isRegistered || [...recorded, ...claimed].some(({ container }) => isKnownToLive(container.pod)))
  );
}
