// The table of devices: each with who offers it, for whom it is recorded, and who was given it.

import { type Allocation, deviceKey, devicesIn, pooledId } from '../model/allocation.ts';
import { flatMapped, keyOf } from '../model/collections.ts';
import { normaliseDevices } from '../model/normalise.ts';
import { recordedPods } from '../model/pod.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { sliceDevices } from './claims/offered.ts';
import { unlistedAllocations } from './containers.ts';
import { offeredDevices } from './offered.ts';
import type { ContainerRow, DeviceId, GivenUse, PodRow, Use } from './rows.ts';

function usesOf(container: ContainerRow, allocation: Allocation): Use[] {
  return allocation.kind === 'devices' ? allocation.ids.map((id) => ({ container, allocation, id })) : [];
}

export function deviceIdsOf(snapshot: Snapshot, pods: PodRow[], given: GivenUse[]): DeviceId[] {
  const offered = offeredDevices(snapshot);
  const rows = new Map<string, DeviceId>();
  const rowOf = (kind: DeviceId['kind'], resource: string, id: string, key = deviceKey({ resource, id })): DeviceId => {
    let row = rows.get(key);
    if (row) return row;
    const isOffered = (kind === 'devices' ? offered : snapshot.evidence.slices) ? false : null;
    row = {
      kind,
      resource,
      id,
      numaNodes: [],
      isNamed: true,
      isOffered,
      slice: null,
      recorded: [],
      stale: [],
      claimed: [],
      claims: [],
      given: [],
    };
    rows.set(key, row);
    return row;
  };

  for (const { resource, id } of offered ?? []) rowOf('devices', resource, id).isOffered = true;
  for (const { resource, id, numaNodes } of normaliseDevices(devicesIn(recordedPods(snapshot))))
    rowOf('devices', resource, id).numaNodes = numaNodes;
  // Old kubelets put devices without topology on node 0 in List, so the allocatable reply is believed first.
  for (const { resource, id, numaNodes } of snapshot.allocatable?.devices ?? [])
    rowOf('devices', resource, id).numaNodes = numaNodes;
  for (const slice of sliceDevices(snapshot).values())
    Object.assign(rowOf('claims', slice.resource, slice.id), { slice, isOffered: true, numaNodes: slice.numaNodes });
  for (const claim of snapshot.evidence.claims ?? [])
    for (const device of claim.devices) rowOf('claims', device.driver, pooledId(device)).claims.push(claim);

  for (const pod of pods) {
    const listed = flatMapped(pod.containers, (each) =>
      flatMapped(each.listed, (allocation) => usesOf(each, allocation)),
    );
    const unlisted = pod.record && !pod.isFinished ? unlistedAllocations(pod).flatMap((pair) => usesOf(...pair)) : [];
    for (const use of [...listed, ...unlisted])
      rowOf('devices', use.allocation.resource, use.id)[pod.isFinished ? 'stale' : 'recorded'].push(use);
    for (const { claimed } of pod.containers)
      for (const use of claimed) rowOf('claims', use.allocation.resource, use.id).claimed.push(use);
  }
  // The runtime names a share by its device, so it cannot tell one share from another.
  for (const use of given.filter(({ isExclusive, isNamed }) => isExclusive !== false || !isNamed)) {
    // A device node is one device, whichever resource it was taken to be of.
    const row = rowOf(use.kind, use.resource, use.id, use.isNamed ? undefined : keyOf(null, use.id));
    row.isNamed = use.isNamed;
    row.given.push(use);
  }
  return [...rows.values()];
}
