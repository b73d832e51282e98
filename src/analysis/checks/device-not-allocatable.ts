import { describeResources } from '../../model/allocation.ts';
import { groupsOf, unique, without } from '../../model/collections.ts';
import { holderLabel, newFinding } from '../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/index.ts';
import { offeredDevices, unrepliedDevices } from '../../view/offered.ts';
import { isConfirmedLive } from '../../view/pods.ts';
import { defineCheck } from './check.ts';

function devicesNotAllocatable({ snapshot, devices }: NodeView): Finding[] {
  const uses = devices
    .flatMap(({ kind, isOffered, recorded }) => (kind === 'devices' && isOffered === false ? recorded : []))
    .filter(({ container }) => container.record !== null && isConfirmedLive(container.pod));
  if (uses.length === 0) return [];
  const offeredResources = new Set(devices.flatMap(({ resource, isOffered }) => (isOffered ? resource : [])));
  return groupsOf(uses, ({ allocation }) => allocation).map((group) => {
    const [{ container, allocation }] = group;
    const { resource } = allocation;
    const ids = group.map(({ id }) => id);
    const holder = holderOfRow(container);
    return newFinding({
      code: 'device-not-allocatable',
      ...holder,
      resource,
      ids,
      message: `${holderLabel(holder)} holds ${describeResources({ ...allocation, ids })}, which the node no longer offers.`,
      witnesses: unique([allocation.witness, snapshot.allocatable ? 'allocatable' : 'checkpoints']),
      ...(!offeredResources.has(resource) && {
        hint: 'No device of this resource is offered, so its plugin is probably down: check the plugin pod.',
      }),
    });
  });
}

export function unprovenOffers({ snapshot, allocations, evidence }: NodeView): Gap[] {
  const held = allocations.flatMap(({ kind, resource }) => (kind === 'devices' ? resource : []));
  if (!offeredDevices(snapshot))
    return held.length > 0 ? [missingEvidence('allocatable', ['device-not-allocatable'])] : [];
  const replied = snapshot.allocatable?.devices.map(({ resource }) => resource) ?? [];
  const unsure = without(unique(unrepliedDevices(snapshot).map(({ resource }) => resource)), replied);
  // The Node's allocatable says whether the plugin is there.
  if (unsure.length === 0 || 'node' in evidence) return [];
  const message = `Only the checkpoint offers ${someOf(unsure, 4)}. Its devices have an empty topology, or its plugin has just gone.`;
  return [cannotTell('offer-unconfirmed', message, { skipped: ['device-not-allocatable'] })];
}

export const deviceNotAllocatable = defineCheck({
  // The device checkpoint can stand in for the allocatable reply.
  needs: [],
  run: devicesNotAllocatable,
  gaps: unprovenOffers,
});
