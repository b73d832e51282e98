// What a kubelet that has just started has yet to list again.
import { without } from '../model/collections.ts';
import { nameKey, ownerFinder, type PodIdentity } from '../model/identity.ts';
import { isHiddenByV1, isTerminal } from '../model/pod.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { kubeletAge, TRANSIT_MS } from '../model/snapshot.ts';
import { runningAttempt } from './pod-state.ts';
import { livePods, podTable } from './pods.ts';
import type { PodRow } from './rows.ts';

/** Without those that the pod list or the runtime shows to be finished or gone. */
export function worthWaitingFor<T extends PodIdentity>(pods: T[], snapshot: Snapshot): T[] {
  if (pods.length === 0) return [];
  const { podOf } = podTable(snapshot);
  return pods.filter((pod) => !podOf(pod).isGone);
}

export function hasRebooted(before: Snapshot | undefined, after: Snapshot): boolean {
  return Boolean(before?.bootId && after.bootId && before.bootId !== after.bootId);
}

/** A reboot stops every sandbox. Only time tells a pod that is about to start again from one that was refused. */
export function isDownSinceReboot(earlier: PodRow, later: PodRow, snapshot: Snapshot): boolean {
  const { record, status, sandbox, phase } = later;
  if (!snapshot.evidence.runtime?.isWhole || !earlier.sandbox?.isReady || sandbox?.isReady || !record) return false;
  return !isTerminal(phase) && !isHiddenByV1(record, snapshot) && !status?.isDeleted;
}

/** After a reboot: the kubelet is young, and has started no container yet. */
export function isStartingUp(snapshot: Snapshot): boolean {
  const { runtime } = snapshot.evidence;
  const isYoung = (kubeletAge(snapshot) ?? TRANSIT_MS) < TRANSIT_MS;
  return isYoung && runtime?.isWhole === true && runtime.containers.every(({ state }) => state !== 'running');
}

export function awaitedPods(snapshot: Snapshot, before: Snapshot): Pod[] {
  const listed = new Set(snapshot.pods.map(nameKey));
  const findOwner = ownerFinder(snapshot.pods);
  const isUnlisted = (pod: Pod): boolean => (pod.name === null ? !findOwner(pod) : !listed.has(nameKey(pod)));
  const earlier = livePods(podTable(before));
  const unlisted = worthWaitingFor(earlier.map(({ record }) => record).filter(isUnlisted), snapshot);
  if (!hasRebooted(before, snapshot)) return unlisted;
  const { podOf } = podTable(snapshot);
  const down = earlier.filter((pod) => isDownSinceReboot(pod, podOf(pod), snapshot));
  return [...unlisted, ...down.map(({ record }) => record)];
}

/** The pods that run, by the runtime or else by the pod list, and whose name the kubelet does not list. */
export function unlistedRunningPods(snapshot: Snapshot): PodRow[] {
  return podTable(snapshot).pods.filter(
    ({ record, isReplaced, isRunning, status, containers }) =>
      !record && !isReplaced && isRunning && (containers.some(runningAttempt) || !status?.isDeleted),
  );
}

export function resourcesIn(items: { resource: string }[]): string[] {
  const resources = new Set<string>();
  for (const { resource } of items) resources.add(resource);
  return [...resources];
}

/** Resources come back one by one, as each plugin registers again. One that the reply never had is not awaited. */
export function awaitedResources({ allocatable }: Snapshot, { allocatable: earlier }: Snapshot): string[] {
  return allocatable && earlier ? without(resourcesIn(earlier.devices), resourcesIn(allocatable.devices)) : [];
}
