// Fires when a resource is not offered in full, and when a DRA device that nobody holds is tainted or unhealthy.
import { resourcesIn } from '../../model/allocation.ts';
import type { Code } from '../../model/catalogue.ts';
import { groupsOf, keyOf, unique } from '../../model/collections.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isAdminUse } from '../../view/claims.ts';
import { holderOfRow } from '../../view/containers.ts';
import { isWithdrawn } from '../../view/device-ids.ts';
import { holdersOfRow, taintsOf, withAddress } from '../../view/holders.ts';
import { isOutOfService, notReadyGaps } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { ResourceRow } from '../../view/rows.ts';
import { type FindingKey, newFinding } from '../words.ts';
import type { Check } from './check.ts';

function ofDrivers(view: NodeView): Finding[] {
  const idle = (view.usesDra || view.checkpoints.includes('health') ? view.deviceIds() : []).filter(
    ({ unhealthyBy, claimed, isOffered }) => unhealthyBy && claimed.every(isAdminUse) && isOffered !== false,
  );
  return groupsOf(idle, (device) => keyOf(device.resource, device.unhealthyBy, ...taintsOf(device))).map((group) => {
    const [device] = group;
    const ids = group.map(({ id }) => id);
    return newFinding('unhealthy-devices/claim', {
      resource: device.resource,
      ids,
      count: ids.length,
      names: taintsOf(device),
      witnesses: [device.unhealthyBy ?? 'slices'],
    });
  });
}

function ofPools({ unusablePools }: NodeView): Finding[] {
  return unusablePools.flatMap(({ resource, pool, duplicates: ids }) =>
    ids.length > 0
      ? newFinding('unhealthy-devices/invalid-pool', { resource, ids, value: pool, witnesses: ['slices'] })
      : [],
  );
}

function keyOfResource({ unavailable, problem, wantedBy }: ResourceRow, view: NodeView): FindingKey {
  if (isOutOfService(view)) return 'unhealthy-devices/out-of-service';
  if (wantedBy === null) return 'unhealthy-devices/unwanted';
  if (unavailable === 0) return 'unhealthy-devices/none';
  return problem ? `unhealthy-devices/${problem}` : 'unhealthy-devices';
}

function ofPlugin(row: ResourceRow, view: NodeView): Finding[] {
  const { resource, counted, offered, unavailable, ids, problem, wantedBy, isAwaited } = row;
  if ((problem === null && unavailable === 0) || isAwaited) return [];
  // `fewer-than-peers` reports this.
  if (wantedBy === 'peers' && unavailable === 0) return [];
  const isByNode = counted !== null && (counted.capacity > counted.allocatable || counted.capacity === 0);
  const devices = view.deviceIds().filter((each) => each.resource === resource && isWithdrawn(each));
  // A held device has a finding of its own.
  const held = devices.filter(({ recorded }) => recorded.length > 0);
  const isCovered =
    devices.every(({ isOfferedAgain }) => isOfferedAgain) || (!isByNode && held.length === devices.length);
  if (held.length > 0 && isCovered) return [];
  const sharers = (offered > 0 ? devices : []).flatMap(({ row: { parent }, isExclusive }) =>
    isExclusive ? [] : (parent?.parts.flatMap(holdersOfRow) ?? []),
  );
  // The Node keeps a removed resource at 0 for ever, which deserves a note. No other source shows it to users.
  if (!counted && unavailable === 0 && wantedBy === null) return [];
  const rows = new Map([...devices, ...view.unofferedGpus()].map(({ id, row }) => [id, row]));
  const waiting = view.nodeObject?.unscheduled.filter((each) => each.resource === resource) ?? [];
  return [
    newFinding(keyOfResource(row, view), {
      resource,
      ids,
      count: unavailable || null,
      asked: offered + unavailable,
      names: ids.map((id) => withAddress(id, rows.get(id))),
      otherNames: waiting.map((pod) => podLabel({ ...pod, uid: null })),
      otherHolders: unique(sharers.map(({ container }) => container)).map(holderOfRow),
      value: view.nodeState,
      witnesses: isByNode || waiting.length > 0 ? ['node'] : ['allocatable', 'checkpoints'],
    }),
  ];
}

function gaps(view: NodeView): Gap[] {
  const skipped: Code[] = ['unhealthy-devices'];
  const awaited = resourcesIn(view.resources().filter((row) => row.isAwaited && (row.counted || row.wantedBy)));
  const message = `The node has just started, and does not offer ${someOf(awaited, 3)} yet.`;

  return [
    // The kubelet's answer leaves out unhealthy devices. Only the Node's capacity counts them.
    ...(!view.sources.node && view.pluginResources().size > 0 ? [missingEvidence('node', skipped)] : []),
    ...(awaited.length > 0 ? [cannotTell('in-transit', message, { skipped })] : []),
    ...notReadyGaps(view),
  ];
}

export const unhealthyDevices: Check = {
  run: (view: NodeView) => [
    ...view.resources().flatMap((row) => ofPlugin(row, view)),
    ...ofDrivers(view),
    ...ofPools(view),
  ],
  gaps,
};
