import { keyOf } from '../../model/collections.ts';
import { offeredDevices } from '../../model/evidence.ts';
import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { describeResources } from '../../model/holding.ts';
import { isConfirmedLive } from '../../model/pod.ts';
import type { NodeView } from '../view.ts';

export function devicesNotAllocatable({ snapshot, holdings }: NodeView): Finding[] {
  const offered = offeredDevices(snapshot);
  if (!offered) return [];
  const offeredIds = new Set(offered.map(({ resource, id }) => keyOf(resource, id)));
  const offeredResources = new Set(offered.map(({ resource }) => resource));
  return holdings
    .filter(({ kind, pod }) => kind === 'devices' && isConfirmedLive(pod, snapshot))
    .flatMap((holding) => {
      const { resource } = holding;
      const ids = holding.ids.filter((id) => !offeredIds.has(keyOf(resource, id)));
      if (ids.length === 0) return [];
      const holder = holderOf(holding.pod, holding.container);
      return newFinding({
        code: 'device-not-allocatable',
        severity: 'warning',
        ...holder,
        resource,
        ids,
        message: `${holderLabel(holder)} holds ${describeResources({ ...holding, ids })}, which the node no longer offers.`,
        hint: offeredResources.has(resource)
          ? "The device is unhealthy or gone: see its plugin's log and dmesg. The pod can fail at the next restart."
          : 'No device of this resource is offered, so its plugin is probably down: check the plugin pod.',
      });
    });
}
