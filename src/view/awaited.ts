// What a kubelet that has just started does not list or offer yet.

import { claimsOf, resourcesIn } from '../model/allocation.ts';
import { msOf } from '../model/clock.ts';
import { groupBy, indexBy, sortedText, without } from '../model/collections.ts';
import { clusterNameOf } from '../model/dra.ts';
import { nameKey, ownerFinder, type PodIdentity } from '../model/identity.ts';
import { isHiddenByV1, isTerminal, podLabel } from '../model/pod.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isStarting } from '../model/snapshot.ts';
import { withdrawsHeldDevices } from '../model/vendors.ts';
import { runningAttempt } from './containers.ts';
import { type NodeFacts, nodeFactsOf } from './node-facts.ts';
import type { NodeView } from './node-view.ts';
import { livePods, podTable } from './pods.ts';
import type { PodRow, PodTable } from './rows.ts';

/** Without those that the pod list or the runtime shows to be finished or gone. */
export function worthWaitingFor<T extends PodIdentity>(pods: T[], snapshot: Snapshot): T[] {
  if (pods.length === 0) return [];
  const { podOf } = podTable(snapshot);
  const hasKeptItsPods = hasOutlivedKubelet(snapshot);
  return pods.filter((pod) => {
    const { status, sandbox, goneBy } = podOf(pod);
    return !(goneBy || (status ? isTerminal(status.phase) : hasKeptItsPods && !sandbox?.isReady));
  });
}

export function hasRebooted(before: Pick<Snapshot, 'bootId'> | undefined, after: Pick<Snapshot, 'bootId'>): boolean {
  return Boolean(before?.bootId && after.bootId && before.bootId !== after.bootId);
}

/** A reboot stops every sandbox. Only time shows whether a pod is about to start again, or was rejected. */
export function isDownSinceReboot(earlier: PodRow, later: PodRow, node: NodeFacts): boolean {
  const { listEntry, status, sandbox, phase } = later;
  if (!node.hasAllContainers || !earlier.sandbox?.isReady || sandbox?.isReady || !listEntry) return false;
  return !isTerminal(phase) && !isHiddenByV1(listEntry, node) && !status?.isDeleted;
}

/** After a reboot: the kubelet is young, and has started no container yet. */
export function isBooting(view: NodeView): boolean {
  return isStarting(view, 'devices') && view.hasAllContainers && !view.containers.some(runningAttempt);
}

export function awaitedPods(snapshot: Snapshot, before: Snapshot): Pod[] {
  const listed = new Set(snapshot.pods.map(nameKey));
  const findOwner = ownerFinder(snapshot.pods);
  const isUnlisted = (pod: Pod): boolean => (pod.name === null ? !findOwner(pod) : !listed.has(nameKey(pod)));
  const earlier = livePods(podTable(before));
  const unlisted = worthWaitingFor(earlier.map(({ listEntry }) => listEntry).filter(isUnlisted), snapshot);
  if (!hasRebooted(before, snapshot)) return unlisted;
  const { podOf } = podTable(snapshot);
  const down = earlier.filter((pod) => isDownSinceReboot(pod, podOf(pod), nodeFactsOf(snapshot)));
  return [...unlisted, ...down.map(({ listEntry }) => listEntry)];
}

/** The pods that run, by the runtime or else by the pod list, and whose name the kubelet does not list. */
export function unlistedRunningPods({ pods }: Pick<PodTable, 'pods'>): PodRow[] {
  return pods.filter(
    ({ listEntry, isReplaced, isRunning, status, containers }) =>
      !listEntry && !isReplaced && isRunning && (containers.some(runningAttempt) || !status?.isDeleted),
  );
}

/** Resources come back one by one, as each plugin registers again. One that the reply never had is not awaited. */
export function awaitedResources({ allocatable }: Snapshot, { allocatable: earlier }: Snapshot): string[] {
  return allocatable && earlier ? without(resourcesIn(earlier.devices), resourcesIn(allocatable.devices)) : [];
}

/** A container that has run for longer than the kubelet shows that no reboot has emptied the runtime. */
function hasOutlivedKubelet({ kubeletStartedAt, evidence: { runtime } }: Snapshot): boolean {
  if (!runtime?.isWhole) return false;
  const sandboxes = indexBy(runtime.pods, ({ uid }) => uid);
  return runtime.containers.some(
    ({ state, startedAt, uid }) =>
      state === 'running' && msOf(startedAt ?? sandboxes.get(uid)?.createdAt) < msOf(kubeletStartedAt),
  );
}

/** A starting kubelet deletes the node's ResourceSlices, and each driver then publishes its own again. */
export function awaitedDrivers(snapshot: Snapshot, before: Snapshot | null): string[] {
  const { slices } = snapshot.evidence;
  if (!slices) return [];
  const driversOf = (all: { driver: string | null }[]): string[] =>
    sortedText(all.flatMap(({ driver }) => driver ?? []));
  if (before?.evidence.slices) return without(driversOf(before.evidence.slices), driversOf(slices));
  const pools = [snapshot.node, clusterNameOf(snapshot)];
  const used = claimsOf(snapshot.pods).flatMap(({ devices }) => devices.filter(({ pool }) => pools.includes(pool)));
  // A driver publishes nothing on a machine without its hardware.
  const driverPods =
    slices.length > 0 || !isStarting(snapshot, 'devices')
      ? []
      : (snapshot.podList ?? []).filter(({ provides, phase }) => provides === 'claims' && phase === 'Running');
  const drivers = without(driversOf(used), driversOf(slices)).filter((driver) => !withdrawsHeldDevices(driver));
  return drivers.length > 0 ? drivers : driverPods.map(podLabel);
}

/** The Node has a plugin's devices up to ten seconds later than the kubelet. */
export function uncountedResources({ allocatable, evidence }: Snapshot): string[] {
  const offered = groupBy(allocatable?.devices ?? [], ({ resource }) => resource);
  return resourcesIn(
    evidence.node?.[0]?.resources.filter((each) => each.allocatable === 0 && offered.has(each.resource)) ?? [],
  );
}
