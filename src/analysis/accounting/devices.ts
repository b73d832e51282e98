// A healthy device is free: present, offered once, and nobody has it. Or it is held: recorded for just the running
// containers that were given it, and for one pod unless it is shared by design. Or it is kept for one that does not run.

import { deviceKey } from '../../model/allocation.ts';
import { indexBy, unique } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { holderLabel } from '../../model/finding.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import { isRecent } from '../../view/age.ts';
import { resourcesIn } from '../../view/awaited.ts';
import { holderOfRow } from '../../view/containers.ts';
import { isWithdrawn } from '../../view/device-ids.ts';
import { isNvidiaGpu } from '../../view/devices.ts';
import { isUnrecorded } from '../../view/given-cell.ts';
import { offersOfRow, podsInConflict } from '../../view/holders.ts';
import type { NodeView } from '../../view/index.ts';
import { unrepliedDevices } from '../../view/offered.ts';
import type { ContainerRow, DeviceId, DeviceRow } from '../../view/rows.ts';
import { unofferedGpus } from '../../view/unoffered.ts';
import { showsEveryHolder } from '../inventory/holders.ts';
import { broken, HEALTHY, IN_TRANSIT, type Shape, UNRECOGNISED, unknown, worseOf } from './shape.ts';

const ONLY_IN_CHECKPOINT = unknown({
  reason: 'offer-unconfirmed',
  text: 'Only the checkpoint offers these, which have an empty topology or have just gone',
});

/** A dead pod's entry, or a driver's old report on health, does not show that there is such a device. */
export function accountableDevices({ devices }: NodeView): DeviceRow[] {
  const exists = (device: DeviceId): boolean =>
    Boolean(device.isOffered) ||
    device.isRegistered ||
    device.given.length + device.recorded.length + device.claimed.length + device.claims.length > 0;
  return devices.filter(({ ids, hardware }) => ids.some(exists) || (hardware !== null && isNvidiaGpu(hardware)));
}

/** Gives the shape of the `offered` cell. */
function offerJudge(view: NodeView): (device: DeviceId) => Shape {
  const { snapshot, evidence } = view;
  const unreplied = new Set(unrepliedDevices(snapshot).map(deviceKey));
  const replied = new Set(resourcesIn(snapshot.allocatable?.devices ?? []));
  return (device: DeviceId): Shape => {
    const { kind, resource, isOffered, unhealthyBy } = device;
    if (unhealthyBy) return broken('is unhealthy', [unhealthyBy], resource);
    if (isWithdrawn(device))
      return isRecent(view, snapshot.kubeletStartedAt)
        ? IN_TRANSIT
        : broken('is not offered', [kind === 'claims' ? 'slices' : 'allocatable'], resource);
    if (isOffered === null && kind === 'claims') return evidence.slices ? HEALTHY : unknown('slices');
    if (isOffered === null) return unknown('allocatable');
    const isUnconfirmed =
      unreplied.size > 0 && unreplied.has(deviceKey(device)) && (replied.has(resource) || !evidence.node);
    return isUnconfirmed ? ONLY_IN_CHECKPOINT : HEALTHY;
  };
}

/** Gives the shape of the `recorded` and `given` cells. */
function useJudge(
  view: NodeView,
  shapeOf: (container: ContainerRow) => Shape | undefined,
): (device: DeviceId) => Shape {
  const { snapshot, evidence, runtimeView } = view;
  const knowsHolders = { devices: showsEveryHolder(snapshot, 'devices'), claims: snapshot.filters.length === 0 };
  const mayBeClaimed = ({ pod, status, claimed }: ContainerRow): boolean =>
    !pod.isFinished && (claimed.length > 0 || (status !== null && asksForClaims(status)));
  const lacksClaims = !evidence.claims && (!evidence.pods || view.containers.some(mayBeClaimed));
  return (device: DeviceId): Shape => {
    const { kind, resource, id, isExclusive, recorded, claimed, given } = device;
    const mayBeContested = recorded.length + given.length > 1;
    const pods = mayBeContested ? unique([...recorded, ...given].map(({ container }) => container.pod)) : [];
    if (kind === 'devices' && isExclusive && pods.length > 1 && given.every((use) => use.isExclusive))
      return broken(`is held by ${someOf(pods.map(podLabel), 3)}`, ['list'], resource);
    const unrecorded = given.find((use) => isUnrecorded(use) && use.isExclusive !== false);
    if (unrecorded)
      return broken(
        `is in ${holderLabel(holderOfRow(unrecorded.container))}, for which it is not recorded`,
        ['list', 'runtime'],
        resource,
      );
    const holders = claimed.length > 0 ? [...recorded, ...claimed] : recorded;
    if (holders.some(({ container }) => container.missing.some(({ ids }) => ids.includes(id))))
      return broken('is missing from its holder', ['runtime'], resource);

    if (!evidence.list || !knowsHolders[kind]) return unknown(evidence.list ? null : 'list');
    if (kind === 'claims' && lacksClaims) return unknown('claims');
    if (!runtimeView) return unknown('runtime');
    if (!runtimeView.recognises(resource)) return UNRECOGNISED;
    return holders.some(({ container }) => shapeOf(container)?.is === 'unknown') ? unknown(null) : HEALTHY;
  };
}

/** A container has it by a claim, and its driver now offers it under a name that the claim lacks. */
function renamed({ ids }: DeviceRow): Shape {
  if (ids.length < 2) return HEALTHY;
  const offered = ids.filter(({ slice }) => slice);
  const stranger = ids
    .flatMap(({ kind, isNamed, given }) => (kind === 'claims' && !isNamed && offered.length > 0 ? given : []))
    .find(({ container }) => !offered.some(({ claimed }) => claimed.some((use) => use.container === container)));
  if (!stranger) return HEALTHY;
  const { container, resource } = stranger;
  const cells = `is in ${holderLabel(holderOfRow(container))}, whose claim is for ${someOf(container.claimed.map(({ id }) => id))}`;
  return broken(cells, ['runtime', 'slices'], resource);
}

export function deviceJudge(
  view: NodeView,
  shapeOf: (container: ContainerRow) => Shape | undefined,
): (row: DeviceRow) => Shape {
  const [offerOf, useOf] = [offerJudge(view), useJudge(view, shapeOf)];
  const unoffered = indexBy(unofferedGpus(view), ({ row }) => row);
  return (row: DeviceRow): Shape => {
    if (row.isPresent === false) return broken('is not in the machine', ['hardware']);
    const gpu = unoffered.get(row);
    if (gpu?.isMeant && !isRecent(view, view.snapshot.kubeletStartedAt))
      return broken('is not offered', ['hardware'], gpu.resource);
    if (gpu && gpu.isMeant !== false)
      return unknown({ reason: 'offer-unconfirmed', text: 'Nothing shows whether Kubernetes is meant to have these' });
    if (row.ids.length > 1 && offersOfRow(row).length > 1) return broken('is offered twice', ['allocatable']);
    if (podsInConflict(row).length > 0) return broken('is held under two names', ['list']);
    let shape = HEALTHY;
    // A node that came by a claim is judged with the claim's device.
    for (const id of row.ids) if (id.isNamed || id.kind === 'devices') shape = worseOf(shape, useOf(id));
    for (const id of row.ids) if (id.isNamed) shape = worseOf(shape, offerOf(id));
    return worseOf(shape, renamed(row));
  };
}
