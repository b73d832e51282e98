// The devices under the IDs by which the kubelet hands them out: who offers each, for whom it is recorded, who has it.

import { type Allocation, deviceKey, devicesIn, pooledId } from '../model/allocation.ts';
import { unhealthyClaimDevices } from '../model/checkpoint.ts';
import { flatMapped, keyOf } from '../model/collections.ts';
import { clusterNameOf } from '../model/dra.ts';
import { normaliseDevices } from '../model/normalise.ts';
import { recordedPods } from '../model/pod.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { withdrawsHeldDevices } from '../model/vendors.ts';
import { sliceDevices } from './claims/offered.ts';
import { unlistedAllocations } from './containers.ts';
import { newDeviceRow } from './devices.ts';
import type { Offers } from './given/offers.ts';
import { offeredDevices, registeredDevices } from './offered.ts';
import { isKnownToLive, isLive } from './pods.ts';
import type { ClaimUse, ContainerRow, DeviceId, GivenUse, PodRow, Use } from './rows.ts';

function usesOf(container: ContainerRow, allocation: Allocation): Use[] {
  return allocation.kind === 'devices' ? allocation.ids.map((id) => ({ container, allocation, id })) : [];
}

function newId(kind: DeviceId['kind'], resource: string, id: string): DeviceId {
  return {
    kind,
    resource,
    id,
    numaNodes: [],
    isNamed: true,
    row: newDeviceRow(),
    isExclusive: true,
    isOffered: null,
    isRegistered: false,
    unhealthyBy: null,
    slice: null,
    recorded: [],
    stale: [],
    claimed: [],
    claims: [],
    given: [],
  };
}

/** Whether the node's slices would have the device. Those of a pool that several nodes reach are not among them. */
function sliceCoverage(snapshot: Snapshot): (device: DeviceId) => boolean {
  const { slices } = snapshot.evidence;
  const pools = new Set(slices?.map(({ driver, pool }) => keyOf(driver, pool)));
  return ({ resource, id, claimed }: DeviceId): boolean => {
    const pool = id.slice(0, id.lastIndexOf('/'));
    const isOwnPool = pools.has(keyOf(resource, pool)) || pool === (clusterNameOf(snapshot) ?? snapshot.node);
    return (
      slices !== undefined && isOwnPool && !withdrawsHeldDevices(resource) && claimed.every(({ hasName }) => hasName)
    );
  };
}

/** A pod's status names an unhealthy device by its first CDI name, or else as DRIVER/POOL/DEVICE. */
function isReportedUnhealthy({ container, cdi, allocation, id }: ClaimUse): boolean {
  const reported = container.status?.unhealthy ?? [];
  // List repeats a claim's earlier CDI names on its later devices, so the first device that has a name owns it.
  const ownerOf = (name: string): ClaimUse | undefined =>
    container.claimed.filter((use) => use.cdi.includes(name)).sort((a, b) => a.cdi.length - b.cdi.length)[0];
  return reported.some(
    (each) => each.id === `${allocation.resource}/${id}` || (cdi.includes(each.id) && ownerOf(each.id)?.id === id),
  );
}

function addDraHealth(devices: DeviceId[], snapshot: Snapshot): void {
  const isCovered = sliceCoverage(snapshot);
  const byKubelet = new Set(unhealthyClaimDevices(snapshot)?.map(({ driver, id }) => keyOf(driver, id)));
  for (const device of devices) {
    device.isExclusive = !device.slice?.isShareable;
    device.isOffered = device.slice ? true : isCovered(device) ? false : null;
    if (device.slice?.isTainted) device.unhealthyBy = 'slices';
    else if (byKubelet.has(deviceKey(device))) device.unhealthyBy = 'checkpoints';
    else if (device.claimed.some(isReportedUnhealthy)) device.unhealthyBy = 'pods';
  }
}

export function deviceIdsOf(snapshot: Snapshot, pods: PodRow[], given: GivenUse[], offers: Offers): DeviceId[] {
  const all = new Map<string, DeviceId>();
  const idOf = (kind: DeviceId['kind'], resource: string, id: string, key = deviceKey({ resource, id })): DeviceId =>
    all.get(key) ?? (all.set(key, newId(kind, resource, id)).get(key) as DeviceId);

  const offered = offeredDevices(snapshot);
  for (const { resource, id } of offered ?? []) idOf('devices', resource, id).isOffered = true;
  for (const { resource, id } of registeredDevices(snapshot) ?? []) idOf('devices', resource, id).isRegistered = true;
  for (const { resource, id, numaNodes } of normaliseDevices(devicesIn(recordedPods(snapshot))))
    idOf('devices', resource, id).numaNodes = numaNodes;
  // Old kubelets put devices without topology on node 0 in List, so the allocatable reply is believed first.
  for (const { resource, id, numaNodes } of snapshot.allocatable?.devices ?? [])
    Object.assign(idOf('devices', resource, id), { numaNodes, isRegistered: true });
  for (const device of all.values()) {
    device.isExclusive = offers.isExclusive(device);
    if (offered) device.isOffered ??= false;
  }
  for (const slice of sliceDevices(snapshot).values())
    Object.assign(idOf('claims', slice.resource, slice.id), { slice, numaNodes: slice.numaNodes });
  for (const { driver, id } of unhealthyClaimDevices(snapshot) ?? []) idOf('claims', driver, id);
  for (const claim of snapshot.evidence.claims ?? [])
    for (const device of claim.devices) idOf('claims', device.driver, pooledId(device)).claims.push(claim);

  for (const pod of pods) {
    const listed = flatMapped(pod.containers, (each) =>
      flatMapped(each.listed, (allocation) => usesOf(each, allocation)),
    );
    const unlisted = isLive(pod) ? unlistedAllocations(pod).flatMap((pair) => usesOf(...pair)) : [];
    for (const use of [...listed, ...unlisted])
      idOf('devices', use.allocation.resource, use.id)[pod.isFinished ? 'stale' : 'recorded'].push(use);
    for (const { claimed } of pod.containers)
      for (const use of claimed) idOf('claims', use.allocation.resource, use.id).claimed.push(use);
  }
  // The runtime names a share by its device, so it cannot tell one share from another.
  for (const use of given.filter(({ isExclusive, isNamed }) => isExclusive !== false || !isNamed)) {
    // A device node is one device, whichever resource it was taken to be of.
    const device = idOf(use.kind, use.resource, use.id, use.isNamed ? undefined : keyOf(null, use.id));
    device.isNamed = use.isNamed;
    device.given.push(use);
  }
  const ids = [...all.values()];
  addDraHealth(
    ids.filter(({ kind, isNamed }) => kind === 'claims' && isNamed),
    snapshot,
  );
  return ids;
}

/** The kubelet has it or a pod holds it, and it is not offered. A dead pod's entry alone shows no device. */
export function isWithdrawn({ isOffered, isRegistered, recorded, claimed }: DeviceId): boolean {
  return (
    isOffered === false &&
    (isRegistered || [...recorded, ...claimed].some(({ container }) => isKnownToLive(container.pod)))
  );
}
