// NVIDIA's plugin and DRA driver keep an Xid in memory only. A restart makes them offer the broken GPU as healthy.

import { unique } from '../../model/collections.ts';
import type { Finding } from '../../model/schema/report.ts';
import { gpuVendorOf } from '../../model/vendors.ts';
import type { Comparison } from '../../view/comparison.ts';
import { holderOfRow } from '../../view/containers.ts';
import { holdersOfRow, withAddress } from '../../view/holders.ts';
import { newFinding } from '../words.ts';

/** Turns the note that a GPU is back into a warning. No GPU can be reset while a container goes on running with it. */
export function asForgottenError(finding: Finding, { before, after, rebooted }: Comparison): Finding {
  const { severity, resource } = finding;
  if (severity !== 'note' || resource === null || rebooted !== false) return finding;
  const unreset = finding.ids.flatMap((id) => {
    const device = before.deviceIdOf({ resource, id });
    const wasUnhealthy =
      device?.unhealthyBy ||
      (device?.isOffered === false && before.resourceOf(resource).problem === 'device-unhealthy');
    if (!device || !wasUnhealthy || device.isOfferedAgain || gpuVendorOf(resource, id) !== 'nvidia') return [];
    const runsOn = (device.isExclusive ? [device.row] : (device.row.parent?.parts ?? []))
      .flatMap(holdersOfRow)
      .filter(({ container }) => {
        const now = after.containerOf(container.pod, container.name);
        return container.isRunning && now.isRunning && now.lastRun?.startedAt === container.lastRun?.startedAt;
      });
    return runsOn.map(({ container }) => ({ id, container, name: withAddress(id, device.row) }));
  });
  const hasRestarted =
    before.kubeletStartedAt !== after.kubeletStartedAt ||
    after.containers.some(
      ({ pod, lastRun }) =>
        pod.status?.provides && Date.parse(lastRun?.startedAt ?? '') > Date.parse(before.capturedAt ?? ''),
    );
  if (unreset.length === 0 || !hasRestarted) return finding;
  return newFinding('allocatable-changed/forgotten-error', {
    resource,
    ids: unique(unreset.map(({ id }) => id)),
    names: unique(unreset.map(({ name }) => name)),
    otherHolders: unique(unreset.map(({ container }) => container)).map(holderOfRow),
    witnesses: finding.witnesses,
  });
}
