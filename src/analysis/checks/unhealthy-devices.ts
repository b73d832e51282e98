// Fires when a plugin has more devices than it offers, when the Node names a plugin that has none, and when a DRA
// device that nobody holds is tainted or unhealthy.
import { groupsOf, keyOf } from '../../model/collections.ts';
import { missingEvidence } from '../../model/gap.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isStarting } from '../../model/snapshot.ts';
import { isCounter } from '../../model/vendors.ts';
import { isWithdrawn } from '../../view/device-ids.ts';
import { taintsOf, withAddress } from '../../view/holders.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { ResourceRow } from '../../view/rows.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function vendorOfResource(resource: string): string {
  return resource.replace(/\/.*/, '').split('.').slice(-2).join('.');
}

/** The Node keeps the name of a resource for ever, also after its devices were split or pooled again under another. */
function hasSuccessor(resource: string, view: NodeView): boolean {
  const offered = [
    ...view.resources().filter((each) => each.offered > 0),
    ...view.deviceIds().filter(({ slice }) => slice),
  ];
  return offered.some((each) => vendorOfResource(each.resource) === vendorOfResource(resource));
}

function ofPlugin({ resource, counted, offered, unavailable, ids, problem }: ResourceRow, view: NodeView): Finding[] {
  if (problem === null && unavailable === 0) return [];
  const isByNode = counted !== null && counted.capacity > counted.allocatable;
  const devices = view.deviceIds().filter((each) => each.resource === resource && isWithdrawn(each));
  // A held device has a finding of its own, and the plugins of a kubelet that has just started have yet to register.
  const areHeld = devices.length > 0 && devices.every(({ recorded }) => recorded.length > 0);
  if (!isByNode && (areHeld || isStarting(view, 'devices'))) return [];
  const isNone = unavailable === 0;
  const mayBeRenamed = isNone && hasSuccessor(resource, view);
  if (mayBeRenamed && /\/(gpu|mig-)/.test(resource)) return [];
  const rows = new Map([...devices, ...view.unofferedGpus()].map(({ id, row }) => [id, row]));
  const isAbsent = isCounter(resource) && offered === 0 && ids.length === 0;
  const key = isAbsent
    ? 'unhealthy-devices/unwanted'
    : isNone
      ? 'unhealthy-devices/none'
      : problem
        ? (`unhealthy-devices/${problem}` as const)
        : 'unhealthy-devices';
  return [
    newFinding(key, {
      ...(mayBeRenamed && { severity: 'note' }),
      certainty: isNone ? 'probable' : 'sure',
      resource,
      ids,
      count: isNone ? null : unavailable,
      asked: offered + unavailable,
      names: ids.map((id) => withAddress(id, rows.get(id))),
      witnesses: isByNode || isNone ? ['node'] : ['allocatable', 'checkpoints'],
    }),
  ];
}

function ofDrivers(view: NodeView): Finding[] {
  const idle = (view.usesDra || view.checkpoints.includes('health') ? view.deviceIds() : []).filter(
    ({ unhealthyBy, claimed, isOffered }) => unhealthyBy && claimed.length === 0 && isOffered !== false,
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

export const unhealthyDevices: Check = {
  run: (view: NodeView) => [...view.resources().flatMap((row) => ofPlugin(row, view)), ...ofDrivers(view)],
  // A plugin's unhealthy device is in no answer of the kubelet. Only the Node counts it.
  gaps: (view: NodeView) =>
    !view.sources.node && view.pluginResources().size > 0 ? [missingEvidence('node', ['unhealthy-devices'])] : [],
};
