// What a kubelet that has just started has yet to list again.

import { resourcesIn } from '../model/allocation.ts';
import { indexBy, without } from '../model/collections.ts';
import { nameKey, ownerFinder, type PodIdentity } from '../model/identity.ts';
import { isHiddenByV1, isTerminal } from '../model/pod.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isStarting } from '../model/snapshot.ts';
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
  const { record, status, sandbox, phase } = later;
  if (!node.hasAllContainers || !earlier.sandbox?.isReady || sandbox?.isReady || !record) return false;
  return !isTerminal(phase) && !isHiddenByV1(record, node) && !status?.isDeleted;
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
  const unlisted = worthWaitingFor(earlier.map(({ record }) => record).filter(isUnlisted), snapshot);
  if (!hasRebooted(before, snapshot)) return unlisted;
  const { podOf } = podTable(snapshot);
  const down = earlier.filter((pod) => isDownSinceReboot(pod, podOf(pod), nodeFactsOf(snapshot)));
  return [...unlisted, ...down.map(({ record }) => record)];
}

/** The pods that run, by the runtime or else by the pod list, and whose name the kubelet does not list. */
export function unlistedRunningPods({ pods }: Pick<PodTable, 'pods'>): PodRow[] {
  return pods.filter(
    ({ record, isReplaced, isRunning, status, containers }) =>
      !record && !isReplaced && isRunning && (containers.some(runningAttempt) || !status?.isDeleted),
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
      state === 'running' &&
      Date.parse(startedAt ?? sandboxes.get(uid)?.createdAt ?? '') < Date.parse(kubeletStartedAt ?? ''),
  );
}
