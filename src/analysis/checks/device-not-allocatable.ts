// Fires when a device is recorded for a live pod, and is not offered or is unhealthy.

import { describeResources } from '../../model/allocation.ts';
import { groupsOf, unique, without } from '../../model/collections.ts';
import { holderLabel, newFinding } from '../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isRecent } from '../../view/age.ts';
import { resourcesIn } from '../../view/awaited.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/index.ts';
import { knowsOffer, unrepliedDevices } from '../../view/offered.ts';
import { pluginOf } from '../../view/plugins.ts';
import { isKnownToLive } from '../../view/pods.ts';
import type { DeviceId } from '../../view/rows.ts';
import { defineCheck } from './check.ts';
import { ailmentOf } from './unhealthy-devices.ts';

function hintOf({ kind, resource, unhealthyBy }: DeviceId, view: NodeView): Partial<Finding> {
  if (kind === 'claims') {
    const hint = "The device is unhealthy or gone, or its driver is down: see the DRA driver's pod and log, and dmesg.";
    return { hint, cause: unhealthyBy ? 'device-unhealthy' : null };
  }
  const { offered, problem } = pluginOf(view, resource);
  const isDown = offered === 0 && problem !== 'device-unhealthy';
  const hint = `No device of this resource is offered, so its plugin is ${problem ? '' : 'probably '}down: check the plugin pod.`;
  return { cause: problem, ...(isDown && { hint }) };
}

function devicesNotAllocatable(view: NodeView): Finding[] {
  // The kubelet deletes a node's slices when it starts, and each driver then writes its own again.
  const awaitsSlices = isRecent(view, view.snapshot.kubeletStartedAt);
  const uses = view.deviceIds
    .filter(
      ({ kind, isOffered, unhealthyBy }) =>
        unhealthyBy || (isOffered === false && !(kind === 'claims' && awaitsSlices)),
    )
    .flatMap((device) => {
      const listed = device.recorded.filter(({ container }) => container.record !== null);
      return [...listed, ...device.claimed.filter(({ isRequested }) => isRequested)].map((use) => ({ ...use, device }));
    })
    .filter(({ container }) => isKnownToLive(container.pod));
  return groupsOf(uses, ({ allocation }) => allocation).map((group) => {
    const [{ container, allocation, device }] = group;
    const ids = group.map(({ id }) => id);
    const holder = holderOfRow(container);
    const offer = device.kind === 'claims' ? 'slices' : view.snapshot.allocatable ? 'allocatable' : 'checkpoints';
    return newFinding({
      code: 'device-not-allocatable',
      ...holder,
      resource: allocation.resource,
      ids,
      message: `${holderLabel(holder)} holds ${describeResources({ ...allocation, ids })}, which ${device.unhealthyBy ? ailmentOf(device) : 'the node no longer offers'}.`,
      witnesses: unique([allocation.witness, device.unhealthyBy ?? offer]),
      ...hintOf(device, view),
    });
  });
}

export function unprovenOffers({ snapshot, allocations, evidence }: NodeView): Gap[] {
  const held = allocations.flatMap(({ kind, resource }) => (kind === 'devices' ? resource : []));
  if (!knowsOffer(snapshot)) return held.length > 0 ? [missingEvidence('allocatable', ['device-not-allocatable'])] : [];
  const unreplied = resourcesIn(unrepliedDevices(snapshot));
  const unsure = unreplied.length > 0 ? without(unreplied, resourcesIn(snapshot.allocatable?.devices ?? [])) : [];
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
