// A device is healthy if it is present, offered once and unused, or if the kubelet records it for exactly the
// containers that run with it. Only a device that is shared by design may be in several pods.
import { indexBy, unique } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { holderLabel } from '../../model/finding.ts';
import { podLabel } from '../../model/pod.ts';
import { isStarting } from '../../model/snapshot.ts';
import { withdrawsHeldDevices } from '../../model/vendors.ts';
import { holderOfRow } from '../../view/containers.ts';
import { isWithdrawn } from '../../view/device-ids.ts';
import { isNvidiaGpu } from '../../view/devices.ts';
import { offerSource } from '../../view/holders.ts';
import { isOutOfService, showsEveryHolder } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { ContainerRow, DeviceRow, KubeletDevice } from '../../view/rows.ts';
import { broken, HEALTHY, type Health, inTransit, UNRECOGNISED, unknown, worseOf } from './health.ts';

const ONLY_IN_CHECKPOINT = unknown({
  reason: 'offer-unconfirmed',
  text: 'Only the checkpoint offers some of %s. Those have an empty topology, or their plugin has just stopped',
});

/** A dead pod's entry, or a driver's old report on health, does not show that there is such a device. */
export function accountableDevices({ devices }: NodeView): DeviceRow[] {
  const exists = (device: KubeletDevice): boolean =>
    Boolean(device.isOffered) ||
    device.isRegistered ||
    device.given.length + device.recorded.length + device.claimed.length + device.claims.length > 0;
  return devices().filter(({ ids, hardware }) => ids.some(exists) || (hardware !== null && isNvidiaGpu(hardware)));
}

/** Judges whether the device is offered as it should be. */
function offerHealth(device: KubeletDevice, view: NodeView): Health {
  const { kind, resource, isOffered } = device;
  if (isWithdrawn(device)) {
    if (kind === 'devices' && (!view.resourceOf(resource).wantedBy || isOutOfService(view))) return HEALTHY;
    if (isStarting(view, 'devices')) return inTransit('it is not offered');
    return broken('unaccounted/not-offered', { witnesses: [offerSource(device, view)] });
  }
  if (isOffered === null) {
    if (kind === 'devices') return unknown('allocatable');
    if (!view.sources.slices) return unknown('slices');
    return isStarting(view, 'devices') && !withdrawsHeldDevices(resource) ? inTransit('it is not offered') : HEALTHY;
  }
  if (!device.isOfferUnconfirmed) return HEALTHY;
  const { offered, unconfirmed } = view.resourceOf(resource);
  return unconfirmed < offered || !view.sources.node ? ONLY_IN_CHECKPOINT : HEALTHY;
}

/** Gives a function that judges who holds a device. */
function useJudge(view: NodeView, ofContainers: Map<ContainerRow, Health>): (device: KubeletDevice) => Health {
  const { sources, runtime } = view;
  const knowsHolders = { devices: showsEveryHolder(view, 'devices'), claims: view.filters.length === 0 };
  const mayBeClaimed = ({ pod, status, claimed }: ContainerRow): boolean =>
    !pod.isFinished && (claimed.length > 0 || (status !== null && asksForClaims(status)));
  const lacksClaims = !sources.claims && (!sources.pods || view.containers.some(mayBeClaimed));
  return (device: KubeletDevice): Health => {
    const { kind, resource, isExclusive, recorded, claimed, given } = device;
    const mayBeContested = recorded.length + given.length > 1;
    const pods = mayBeContested ? unique([...recorded, ...given].map(({ container }) => container.pod)) : [];
    if (kind === 'devices' && isExclusive && pods.length > 1 && given.every((use) => use.isExclusive))
      return broken('unaccounted/contested', { names: pods.map(podLabel), witnesses: ['list'] });
    const holders = claimed.length > 0 ? [...recorded, ...claimed] : recorded;

    if (!sources.list || !knowsHolders[kind]) return unknown(sources.list ? null : 'list');
    if (kind === 'claims' && lacksClaims) return unknown('claims');
    if (!runtime) return unknown('runtime');
    if (!runtime.recognises(resource)) return UNRECOGNISED;
    return holders.some(({ container }) => ofContainers.get(container)?.is === 'unknown') ? unknown(null) : HEALTHY;
  };
}

/** Broken if a container has the device through a claim, and the driver now offers it under another name. */
function renamed({ ids }: DeviceRow): Health {
  if (ids.length < 2) return HEALTHY;
  const offered = ids.filter(({ slice }) => slice);
  const stranger = ids
    .flatMap(({ kind, isNamed, given }) => (kind === 'claims' && !isNamed && offered.length > 0 ? given : []))
    .find(({ container }) => !offered.some(({ claimed }) => claimed.some((use) => use.container === container)));
  if (!stranger) return HEALTHY;
  const { container } = stranger;
  return broken('unaccounted/renamed', {
    value: holderLabel(holderOfRow(container)),
    names: container.claimed.map(({ id }) => id),
    witnesses: ['runtime', 'slices'],
  });
}

export function deviceJudge(view: NodeView, ofContainers: Map<ContainerRow, Health>): (row: DeviceRow) => Health {
  const useOf = useJudge(view, ofContainers);
  const unoffered = indexBy(view.unofferedGpus(), ({ row }) => row);
  return (row: DeviceRow): Health => {
    const gpu = unoffered.get(row);

    if (gpu && gpu.isMeant !== false)
      return unknown({
        reason: 'offer-unconfirmed',
        text: 'Nothing offers %s, and it is unknown whether Kubernetes is meant to have it',
      });

    let health = HEALTHY;
    // A device node that came with a claim is judged together with the claim's device.
    for (const id of row.ids) if (id.isNamed || id.kind === 'devices') health = worseOf(health, useOf(id));
    for (const id of row.ids) if (id.isNamed) health = worseOf(health, offerHealth(id, view));
    return worseOf(health, renamed(row));
  };
}
