// Who has one device, under whichever of its names.
import { deviceKey, type Resources } from '../model/allocation.ts';
import { common, type Group, groupsOf, NO_ITEMS, sortedText } from '../model/collections.ts';
import type { EvidenceName } from '../model/enums.ts';
import { isTerminal } from '../model/pod.ts';
import { TRANSIT_MS } from '../model/snapshot.ts';
import { isToken } from '../model/vendors.ts';
import { isAdminUse } from './claims.ts';
import { runningAttempt } from './containers.ts';
import { ageMs, type NodeFacts } from './node-facts.ts';
import { isKnownToLive } from './pods.ts';
import type { ContainerRow, DeviceRow, KubeletDevice, PodRow } from './rows.ts';

export interface DeviceHolder {
  container: ContainerRow;
  device: KubeletDevice;
  witness: EvidenceName;
}

/** Without admin access, and without the checkpoint entries of pods that may be gone. */
export function recordedHolders(device: KubeletDevice): DeviceHolder[] {
  return [...device.recorded, ...device.claimed.filter((use) => !isAdminUse(use))]
    .filter(({ container }) => isKnownToLive(container.pod))
    .map(({ container, allocation: { witness } }) => ({ container, device, witness }));
}

/** By the records, and then by the runtime. */
export function holdersOfId(device: KubeletDevice): DeviceHolder[] {
  const given = device.given.filter(({ state }) => state !== 'ending');
  return recordedHolders(device).concat(given.map(({ container }) => ({ container, device, witness: 'runtime' })));
}

export function holdersOfRow({ ids }: DeviceRow): DeviceHolder[] {
  return ids.flatMap(holdersOfId);
}

/** The IDs under which the holder was given the device. Two pods with the same ID are for another check. */
function idsBehind({ container, device }: DeviceHolder): string[] {
  if (device.kind === 'devices' || device.isNamed) return [deviceKey(device)];
  return container.claimed.map(({ allocation: { resource }, id }) => deviceKey({ resource, id }));
}

/** The pods that hold the device, or its parent, under different IDs. Empty unless there are at least two. */
export function podsInConflict(row: DeviceRow): DeviceHolder[] {
  if (!row.parent && row.ids.length < 2) return NO_ITEMS;
  const whole = row.parent && !row.ids.some(({ id }) => isToken(id)) ? row.parent.ids : [];
  if (row.ids.length + whole.length < 2) return [];
  const byPod = (holders: DeviceHolder[]): Group<DeviceHolder>[] => groupsOf(holders, ({ container }) => container.pod);
  const [first, ...others] = byPod(holdersOfRow(row));
  if (!first) return [];
  const own = first.flatMap(idsBehind);
  // The runtime shows a replica under the name of its parent, so only the kubelet's record proves who holds the parent.
  const ofWhole = whole.flatMap(recordedHolders);
  const rivals = [...others, ...byPod(ofWhole)].filter(
    (group) => group[0].container.pod !== first[0].container.pod && common(group.flatMap(idsBehind), own).length === 0,
  );
  return rivals.length > 0 ? [first, ...rivals].map(([holder]) => holder) : [];
}

/** One ID of each plugin or driver that offers it. */
export function offersOfRow({ ids }: DeviceRow): KubeletDevice[] {
  const offered = ids.filter(({ isOffered }) => isOffered);
  return offered.length < 2 ? offered : groupsOf(offered, ({ resource }) => resource).map(([first]) => first);
}

/** What a pod keeps although it is past its deletion deadline and runs nothing. */
export function keptPastDeadline(pod: PodRow, view: NodeFacts): Resources[] {
  const age = ageMs(view, pod.status?.deletionDeadline);
  const isOverdue = age !== null && age >= (pod.problem?.kind === 'unprepare-failed' ? 0 : TRANSIT_MS);
  if (!isOverdue || pod.isRunning !== false || pod.containers.some(runningAttempt)) return [];
  // The scheduler counts a pod until its phase ends, and the kubelet keeps its claims until they are unprepared.
  const isByCheckpoint = isTerminal(pod.phase) && (!pod.problem || view.checkpoints.includes('claims'));
  const kept = pod.containers.flatMap(({ recorded, checkpointed, claimed }): Resources[] =>
    isByCheckpoint
      ? checkpointed.filter(({ kind }) => kind === 'claims')
      : [
          ...recorded.filter(({ kind }) => kind === 'devices' || kind === 'claims'),
          ...claimed.map(({ allocation, id }) => ({ ...allocation, ids: [id] })),
        ],
  );
  return groupsOf(kept, ({ resource }) => resource).map((group) => ({
    kind: group[0].kind,
    resource: group[0].resource,
    ids: sortedText(group.flatMap(({ ids }) => ids)),
  }));
}

/** The evidence that says whether the device is offered. */
export function offerSource({ kind }: Pick<KubeletDevice, 'kind'>, { sources }: NodeFacts): EvidenceName {
  return kind === 'claims' ? 'slices' : sources.allocatable ? 'allocatable' : 'checkpoints';
}

/** The keys of the taints that keep new claims away from a DRA device. */
export function taintsOf({ slice }: KubeletDevice): string[] {
  return slice?.taints.map(({ key }) => key).slice(0, 2) ?? [];
}

/** `GPU-1234 at 0000:3b:00.0`, since dmesg and lspci go by the address. */
export function withAddress(id: string, row: DeviceRow | undefined): string {
  const address = (row?.parent ?? row)?.hardware?.pciAddress;
  return address && address !== id ? `${id} at ${address}` : id;
}
