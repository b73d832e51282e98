// Fires when a plugin has more devices than it offers, when the Node names a plugin that has none, and when a DRA
// device that nobody holds is tainted or unhealthy.

import { describeResources } from '../../model/allocation.ts';
import { groupsOf, keyOf } from '../../model/collections.ts';
import { newFinding } from '../../model/finding.ts';
import { missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isCounter } from '../../model/vendors.ts';
import { isRecent } from '../../view/age.ts';
import { isWithdrawn } from '../../view/device-ids.ts';
import type { NodeView } from '../../view/index.ts';
import type { Plugin } from '../../view/plugins.ts';
import type { DeviceId } from '../../view/rows.ts';
import { unofferedGpus } from '../../view/unoffered.ts';
import { defineCheck } from './check.ts';
import { placed } from './device-not-offered.ts';

const HINTS = {
  'plugin-down': 'Its plugin is down, or has not registered since the kubelet started: check the plugin pod.',
  'device-unhealthy': "The plugin calls them unhealthy: see the plugin's log and dmesg.",
  unknown: 'Its plugin is probably down, or calls all its devices unhealthy: check the plugin pod and its log.',
  none: 'Its plugin has been down for over five minutes, or finds no device: check the plugin pod. If it was removed on purpose, the Node keeps the name until that is deleted from its status.',
};

function vendorOfResource(resource: string): string {
  return resource.replace(/\/.*/, '').split('.').slice(-2).join('.');
}

/** The Node keeps the name of a resource for ever, also after its devices were split or pooled anew under another. */
function hasSuccessor({ resource }: Plugin, { plugins, evidence }: NodeView): boolean {
  const offered = [
    ...plugins.filter((each) => each.offered > 0),
    ...(evidence.slices ?? []).map(({ driver }) => ({ resource: driver })),
  ];
  return offered.some((each) => vendorOfResource(each.resource) === vendorOfResource(resource));
}

function ofPlugin(plugin: Plugin, view: NodeView): Finding[] {
  const { resource, counted, offered, unavailable, ids, problem } = plugin;
  if (problem === null && unavailable === 0) return [];
  const isByNode = counted !== null && counted.capacity > counted.allocatable;
  const devices = view.deviceIds.filter((each) => each.resource === resource && isWithdrawn(each));
  // A held device has a finding of its own, and the plugins of a kubelet that has just started have yet to register.
  const isTold = devices.length > 0 && devices.every(({ recorded }) => recorded.length > 0);
  if (!isByNode && (isTold || isRecent(view, view.snapshot.kubeletStartedAt))) return [];
  const isNone = unavailable === 0;
  const mayBeRenamed = isNone && hasSuccessor(plugin, view);
  // Each change of a GPU's partitions leaves such a name, and a GPU that nothing offers has a finding of its own.
  if (mayBeRenamed && /\/(gpu|mig-)/.test(resource)) return [];
  const rows = new Map([...devices, ...unofferedGpus(view)].map(({ id, row }) => [id, row]));
  const names =
    ids.length > 0
      ? ` Not offered: ${someOf(
          ids.map((id) => placed(id, rows.get(id))),
          4,
        )}.`
      : '';
  const counts = isNone
    ? `names ${resource} and has none`
    : `has ${offered + unavailable} of ${resource} and offers ${offered}`;
  // KubeVirt's plugin offers /dev/sev and /dev/kvm as unhealthy wherever the machine lacks them.
  const isAbsent = isCounter(resource) && offered === 0 && ids.length === 0;
  return [
    newFinding({
      code: 'unhealthy-devices',
      severity: isAbsent || mayBeRenamed ? 'note' : 'warning',
      certainty: isNone ? 'probable' : 'sure',
      resource,
      ids,
      count: isNone ? null : unavailable,
      cause: isAbsent ? null : problem,
      witnesses: isByNode || isNone ? ['node'] : ['allocatable', 'checkpoints'],
      message: `The Node ${counts}.${isAbsent ? '' : names}`,
      hint: isAbsent
        ? 'That is usual where the machine has no such device.'
        : HINTS[isNone ? 'none' : (problem ?? 'unknown')],
    }),
  ];
}

/** In words, what is wrong with a DRA device. */
export function ailmentOf({ slice, unhealthyBy }: DeviceId): string {
  if (unhealthyBy !== 'slices') return 'its driver calls unhealthy';
  const keys = slice?.taints.flatMap(({ key, effect }) => (effect === 'None' ? [] : key)) ?? [];
  return `its driver has tainted${keys.length > 0 ? ` (${someOf(keys, 2)})` : ''}`;
}

function ofDrivers({ deviceIds }: NodeView): Finding[] {
  const idle = deviceIds.filter(
    ({ unhealthyBy, claimed, isOffered }) => unhealthyBy && claimed.length === 0 && isOffered !== false,
  );
  return groupsOf(idle, (device) => keyOf(device.resource, ailmentOf(device))).map((group) => {
    const [device] = group;
    const ids = group.map(({ id }) => id);
    return newFinding({
      code: 'unhealthy-devices',
      resource: device.resource,
      ids,
      count: ids.length,
      cause: 'device-unhealthy',
      witnesses: [device.unhealthyBy ?? 'slices'],
      message: `The node has ${describeResources({ ...device, ids })}, which ${ailmentOf(device)}.`,
      hint: "See the DRA driver's log and dmesg.",
    });
  });
}

export const unhealthyDevices = defineCheck({
  needs: [],
  run: (view: NodeView) => [...view.plugins.flatMap((plugin) => ofPlugin(plugin, view)), ...ofDrivers(view)],
  // A plugin's unhealthy device is in no answer of the kubelet. Only the Node counts it.
  gaps: ({ evidence, pluginResources }: NodeView) =>
    pluginResources.size > 0 && !evidence.node ? [missingEvidence('node', ['unhealthy-devices'])] : [],
});
