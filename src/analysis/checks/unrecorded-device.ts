import { describeResources, deviceKey, usesByDevice } from '../../model/allocation.ts';
import { groupsOf, keyOf } from '../../model/collections.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { someOf } from '../../model/phrases.ts';
import { podOf } from '../../model/pod.ts';
import type { Finding, Holder } from '../../model/schema/report.ts';
import { mayHaveDevices, type NodeView } from '../../view/index.ts';
import { type SeenDevice, seenDevices } from '../../view/standing.ts';
import { defineCheck } from './check.ts';

function unrecordedDevices(view: NodeView): Finding[] {
  // A forgotten replica is one more sharer of a device that is shared anyway.
  const forgotten = seenDevices(view).filter(
    ({ standing, isExclusive }) => standing === 'forgotten' && isExclusive !== false,
  );
  if (forgotten.length === 0) return [];
  const recorded = usesByDevice(view.allocations);
  const recordedFor = ({ resource, id }: SeenDevice): Holder[] =>
    recorded
      .get(deviceKey({ resource, id }))
      ?.map(({ allocation }) => holderOf(allocation.pod, allocation.container)) ?? [];
  const story = (device: SeenDevice): string =>
    keyOf(device.container.id, device.resource, ...recordedFor(device).map(holderLabel));
  return groupsOf(forgotten, story).map((devices) => {
    const [{ container, kind, resource, resources }] = devices;
    const ids = devices.map(({ id }) => id);
    const holder = holderOf(podOf(container), container.name);
    const otherHolders = recordedFor(devices[0]);
    const what = resources.length > 1 ? someOf(ids) : describeResources({ kind, resource, ids });
    const record =
      otherHolders.length > 0 ? `records for ${someOf(otherHolders.map(holderLabel), 4)}` : 'does not record for it';
    return newFinding({
      code: 'unrecorded-device',
      ...holder,
      resource,
      ids,
      otherHolders,
      message: `${holderLabel(holder)} runs with ${what}, which the kubelet ${record}.`,
      hint: otherHolders.length > 0 ? 'Recreate this pod, so that it gets what the kubelet records.' : undefined,
    });
  });
}

export const unrecordedDevice = defineCheck({
  needs: ['runtime'],
  appliesTo: mayHaveDevices,
  run: unrecordedDevices,
});
