// What the runtime shows in each running container, held against the kubelet's record.

import { deviceKey } from '../model/allocation.ts';
import { awaitsApiServer, isStatic } from '../model/api-server.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { groupsOf, keyOf } from '../model/collections.ts';
import { asksForClaims } from '../model/dra.ts';
import { isTerminal } from '../model/pod.ts';
import type { ContainerStatus } from '../model/schema/pod-list.ts';
import type { RuntimeContainer } from '../model/schema/runtime.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { ResourceKind } from '../model/snapshot.ts';
import { kubeletAge } from '../model/snapshot.ts';
import { isShownByList } from './containers.ts';
import { type GivenDevice, isIdentified } from './given/devices.ts';
import { isConfirmedLive } from './pods.ts';
import type { ContainerRow, GivenUse, PodRow } from './rows.ts';

export function listsEveryPod(snapshot: Snapshot): boolean {
  return snapshot.reports.includes('pods') && snapshot.settled !== false && !awaitsApiServer(snapshot);
}

/** Whether a saved answer is probably about a container that came after List, so that List could not have it. */
export function cameAfterList({ status }: PodRow, { startedAt }: RuntimeContainer, snapshot: Snapshot): boolean {
  if (snapshot.evidence.runtime?.isWhole) return false;
  const isMeantToRun = status !== null && !status.isDeleted && !isTerminal(status.phase);
  return isMeantToRun || Date.parse(startedAt ?? '') > Date.parse(snapshot.capturedAt ?? '');
}

/** Whether the container's `recorded` cell is all that the kubelet has of that kind. */
export function knowsRecord(container: ContainerRow, kind: ResourceKind, snapshot: Snapshot): boolean {
  const isCheckpointComplete = checkpointOf(snapshot, kind) !== undefined && snapshot.filters.length === 0;
  return isShownByList(container, kind, snapshot) || isCheckpointComplete;
}

/** The containers of a pod may swap devices unharmed. What has no ID can be matched only by its resource. */
function recordTest(container: ContainerRow): (device: GivenDevice) => boolean {
  const all = container.pod.containers.flatMap(({ recorded }) => recorded);
  const ids = new Set(all.flatMap(({ resource, ids }) => ids.map((id) => deviceKey({ resource, id }))));
  return (device: GivenDevice): boolean =>
    isIdentified(device)
      ? ids.has(deviceKey(device))
      : container.recorded.some(({ resource }) => device.resources.includes(resource));
}

/** The kubelet gives a pod only what it asks for, so the pod or its image names this device by itself. */
function isSelfAssigned({ status }: PodRow, { kind, resources }: GivenDevice): boolean {
  const containers = kind === 'devices' ? (status?.containers ?? []) : [];
  const mayHaveAsked = (container: ContainerStatus): boolean =>
    asksForClaims(container) ||
    container.requests.some(({ resource, count }) => count > 0 && resources.includes(resource));
  return containers.length > 0 && !containers.some(mayHaveAsked);
}

/** A kubelet that starts has stopped by then the pods that were deleted while it was away. */
const CLEAN_UP_MS = 5000;

/** Fills the `given` cells, and gives them all in the order of `devices`. */
export function addGiven(devices: GivenDevice[], containers: ContainerRow[], snapshot: Snapshot): GivenUse[] {
  const rows = new Map(containers.flatMap((row) => row.attempts.map((attempt) => [attempt, row] as const)));
  const isListComplete = listsEveryPod(snapshot) && (kubeletAge(snapshot) ?? CLEAN_UP_MS) >= CLEAN_UP_MS;
  return groupsOf(devices, ({ container, kind }) => keyOf(container.id, kind)).flatMap((group) => {
    const [{ container: attempt, kind }] = group;
    const container = rows.get(attempt);
    if (!container) return [];
    const { pod } = container;
    const isRecorded = recordTest(container);
    // A static pod leaves List as soon as its manifest is removed, and that is how it ends in good order.
    const dropped = isStatic(pod, null) ? 'ending' : 'orphaned';
    const recordOf = (device: GivenDevice): GivenUse['record'] => {
      if (!pod.record && snapshot.apis.length > 0)
        return isListComplete && !cameAfterList(pod, attempt, snapshot) ? dropped : 'unknown';
      if (pod.record && pod.isFinished) return 'ending';
      if (isRecorded(device)) return 'recorded';
      if (isSelfAssigned(pod, device)) return 'self-assigned';
      return knowsRecord(container, kind, snapshot) ? 'forgotten' : 'unknown';
    };
    const uses = group
      .map((device): GivenUse => ({ ...device, container, attempt, record: recordOf(device) }))
      // A saved answer can be older than the pod's end.
      .filter(({ record }) => record !== 'ending' || snapshot.evidence.runtime?.isWhole);
    container.given = [...container.given, ...uses];
    return uses;
  });
}

/** A container can also have a shared device by a mount of its own, so only its pod's requests prove a loss. */
export function isForgottenShare({ record, isExclusive }: GivenUse): boolean {
  return record === 'forgotten' && isExclusive === false;
}

export function isUnrecorded({ record }: GivenUse): boolean {
  return record === 'forgotten' || record === 'self-assigned' || record === 'orphaned';
}

/** Whether it is just one of the kubelet's IDs. */
export function hasId({ isNamed, isExclusive }: GivenUse): boolean {
  return isNamed && isExclusive === true;
}

/** A container whose spec asks for no device has none that the kubelet could forget. */
export function mayBeGivenDevices({ status }: ContainerRow): boolean {
  return !status || status.requests.length > 0 || asksForClaims(status);
}

/** It may run, and the runtime's answers lack it. */
export function isUninspected({ pod, record, status, attempts, isRunning }: ContainerRow): boolean {
  return isConfirmedLive(pod) && (record ?? status) !== null && attempts.length === 0 && isRunning !== false;
}
