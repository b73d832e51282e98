// How a pod ended: by itself, on purpose, or by a restart of the kubelet. `exits.ts` judges its containers.

import { isPinned } from '../model/allocation.ts';
import { msOf } from '../model/clock.ts';
import { asksForClaims } from '../model/dra.ts';
import { podOfHolder } from '../model/finding.ts';
import { isTerminal } from '../model/pod.ts';
import { formatAge } from '../model/quantity.ts';
import type { ContainerStatus } from '../model/schema/pod-list.ts';
import type { Finding } from '../model/schema/report.ts';
import { isBooting, isDownSinceReboot } from '../view/awaited.ts';
import type { Comparison } from '../view/comparison.ts';
import { pinnedDemandsOf } from '../view/demand.ts';
import { ageMs, listsEveryPod } from '../view/node-facts.ts';
import { mayHaveDevices, type NodeView } from '../view/node-view.ts';
import { EXIT_CODE_UNKNOWN, wasEndedOnPurpose, wasKilled } from '../view/pod-state.ts';
import type { ContainerRow, PodRow, Run } from '../view/rows.ts';
import type { DiffContext } from './checks/check.ts';
import { endedAtStart, endedByItself, endedEarlier, RIGHT_AFTER_MS } from './exits.ts';
import type { FindingData } from './words.ts';

/**
 * `finished` and `deleted` are harmless. `stopped`: a pod that always restarts has ended. `at-start`: it ended right
 * after the kubelet started. `at-reboot`: it has not run since a reboot. `replaced`: it was at risk, and is gone.
 */
export type Ending =
  'finished' | 'deleted' | 'rejected' | 'stopped' | 'at-start' | 'at-reboot' | 'replaced' | 'unknown';

/** A pod that was deleted leaves List within this time of its end. */
const REMOVAL_MS = 2000;
/** From this version the kubelet logs every pod that it rejects. */
const LOGS_REJECTIONS_FROM = 31;

/** From this version a starting kubelet never admits a finished pod again (kubernetes/kubernetes#126343). */
export const SKIPS_FINISHED_FROM = 32;

function appsOf({ containers }: PodRow): ContainerRow[] {
  return containers.filter(({ status }) => status?.role === 'app');
}

/** A former kubelet admitted it, and its containers are removed already. Those of a killed pod stay for a minute. */
export function hasNoContainerLeft(pod: PodRow, view: NodeView, diff: DiffContext | null): boolean {
  return (
    view.hasAllContainers &&
    (view.kubelet.minor ?? 0) < SKIPS_FINISHED_FROM &&
    msOf(pod.status?.admittedAt) < msOf(view.kubeletStartedAt) - 1000 &&
    pod.containers.every(({ lastRun }) => !lastRun?.finishedAt) &&
    (!diff || diff.before.podOf(pod).isFinished)
  );
}

/** A watch can see a pod stop some polls before it learns of the rejection. It then goes by the node before the restart. */
function beforeRejection(pod: PodRow, { before, former }: DiffContext): NodeView {
  return before.podOf(pod).rejection ? before : former;
}

/** A starting kubelet can admit a job again that has finished, and reject it. Only its status is harmed. */
function hadFinished(pod: PodRow, view: NodeView, diff: DiffContext | null): boolean {
  if (!pod.status) return diff !== null && !pod.listEntry && beforeRejection(pod, diff).podOf(pod).isFinished;
  if (pod.status.restartPolicy === 'Always') return false;
  const earlier = diff?.before.podOf(pod).status;
  if (earlier && isTerminal(earlier.phase) && !earlier.reason && pod.phase === 'Failed') return true;
  if (hasNoContainerLeft(pod, view, diff)) return true;
  return appsOf(pod).length > 0 && appsOf(pod).every((each) => endedEarlier(each, view, diff));
}

/** Kubelets up to 1.25 word a rejection without "was rejected". */
export function hasOldWording({ rejection }: PodRow): boolean {
  return rejection?.message?.startsWith('Pod Allocate failed') ?? false;
}

/** Whether a rejected pod is a job that is older than the kubelet, and nothing shows how it ended. */
export function mayHaveFinished(pod: PodRow, view: NodeView, diff: DiffContext | null): boolean {
  const start = msOf(view.kubeletStartedAt);
  const wasStopped = (container: ContainerRow): boolean => {
    const run = container.lastRun;
    if (!run || endedEarlier(container, view, diff)) return false;
    const wasCutOff = wasKilled(run) && diff?.before.podOf(pod).isRunning;
    return wasCutOff || (endedAtStart(run, view) && msOf(run.finishedAt) > start);
  };
  if (!pod.status || pod.status.restartPolicy === 'Always' || appsOf(pod).some(wasStopped)) return false;
  const age = start - msOf(pod.status.createdAt);
  return Number.isNaN(age) ? hasOldWording(pod) : age > 0;
}

/** Pods without devices or pinning also end when a node shuts down, and podres does not report those. */
function mayHaveHeld({ status }: PodRow, { kubelet }: NodeView): boolean {
  const policies = { cpuPolicy: kubelet.cpuPolicy ?? 'static', memoryPolicy: kubelet.memoryPolicy };
  const asks = (container: ContainerStatus): boolean =>
    container.requests.length > 0 ||
    asksForClaims(container) ||
    (status?.qosClass === 'Guaranteed' && pinnedDemandsOf(status, container, policies).length > 0);
  return status?.containers.some(asks) ?? false;
}

/** Without an earlier snapshot: the pod has been down since just after the kubelet started, and is probably no job. */
function seemsStopped(pod: PodRow, view: NodeView): boolean {
  const { listEntry, status, sandbox, containers } = pod;
  const isDownFor = ({ lastRun: run }: ContainerRow, ms: number): boolean =>
    run !== null && endedAtStart(run, view, RIGHT_AFTER_MS) && (ageMs(view, run.finishedAt) ?? 0) > ms;
  if (!listEntry) return false;
  // A container that has restarted is seldom a job's, and a starting kubelet can mistake it for a dead one.
  if (!status)
    return (
      pod.isFinished &&
      containers.some((each) => each.hasRestarted && isDownFor(each, REMOVAL_MS)) &&
      mayHaveDevices(view)
    );
  // The status of a static pod stays Running when the kubelet rejects it. A sandbox that is recreated is back at once.
  const isStaticAndDown =
    status.controller === 'Node' &&
    status.restartPolicy === 'Always' &&
    sandbox?.isReady === false &&
    pod.isRunning === false;
  return (
    isStaticAndDown &&
    mayHaveHeld(pod, view) &&
    containers.some((each) => each.lastRun?.exitCode !== EXIT_CODE_UNKNOWN && isDownFor(each, RIGHT_AFTER_MS))
  );
}

/** It ran before a reboot and has not since, and no pod list says what it waits for. */
export function isLeftDown(pod: PodRow, { before, after, rebooted }: Comparison): boolean {
  return Boolean(rebooted) && isDownSinceReboot(before.podOf(pod), pod, after) && (!pod.status || pod.isFinished);
}

/** After a reboot, the kubelet has not yet started this pod. */
export function awaitsItsTurn(pod: PodRow, { before, after, rebooted }: Comparison): boolean {
  return (
    Boolean(rebooted) &&
    isDownSinceReboot(before.podOf(pod), pod, after) &&
    (after.settled === false || isBooting(after))
  );
}

/** v1alpha1 keeps listing a rejected pod, and a pod that the kubelet has not yet received keeps running. */
function wasDeleted(pod: PodRow, { after, rebooted }: DiffContext): boolean {
  if (pod.goneBy || pod.isReplaced) return true;
  if (!after.apis.includes('v1alpha1') || !after.hasAllContainers) return false;
  return listsEveryPod(after) || (rebooted === false && !pod.isRunning);
}

/** The runtime still shows that a removed pod's running containers exited with 0 before the kubelet started. */
function hadCompleted(pod: PodRow, diff: DiffContext): boolean {
  const { status, containers } = diff.before.podOf(pod);
  const ran = containers.filter(({ isRunning, listEntry }) => isRunning && listEntry);
  const isDone = ({ name }: ContainerRow): boolean => {
    const container = diff.after.containerOf(pod, name);
    return container.lastRun?.exitCode === 0 && !container.hasRestarted && endedEarlier(container, diff.after, diff);
  };
  const knowsStart = diff.after.kubeletStartedAt !== null;
  return knowsStart && status?.restartPolicy !== 'Always' && ran.length > 0 && ran.every(isDone);
}

/**
 * Without the pod list: the runtime has had no trace of it since before the restart. An old kubelet pins CPUs and memory
 * for a finished pod again, so only a device suggests that it was waiting to start.
 */
function hadEndedLongBefore(pod: PodRow, { former }: DiffContext): boolean {
  const { listEntry, status, sandbox, isRunning, containers } = former.podOf(pod);
  const hadDevice = containers.some(({ recorded }) => recorded.some(({ resource }) => !isPinned(resource)));
  return listEntry !== null && !status && isRunning === false && !sandbox && !pod.sandbox && !hadDevice;
}

function acrossRestart(pod: PodRow, diff: DiffContext): Ending {
  const { before, after, rebooted, watched } = diff;
  const { listEntry, status } = pod;
  // In a watch: the pod ran on after the restart.
  const seenAt = [before.capturedAt, pod.sandbox?.lastReadyAt];
  const ranOn = watched && !rebooted && seenAt.some((time) => msOf(time) > watched.stoppedByMs);
  if (ranOn || hadEndedLongBefore(pod, diff)) return 'finished';
  // The new kubelet had listed the pod. If it had rejected it, v1alpha1 would still list it.
  const wasListedAgain =
    !rebooted && msOf(before.capturedAt) > msOf(after.kubeletStartedAt) && after.apis.includes('v1alpha1');
  if (!listEntry && !status) {
    if (hadCompleted(pod, diff)) return 'finished';
    // A controller removes a rejected pod within seconds. A drain removes pods on purpose, but not a DaemonSet's.
    const isDrained = after.nodeObject?.isCordoned && before.podOf(pod).status?.controller !== 'DaemonSet';
    if (!isDrained && diff.exposureOf(pod) === 'at-risk' && (wasDeleted(pod, diff) || listsEveryPod(after)))
      return 'replaced';
    return wasListedAgain || wasDeleted(pod, diff) ? 'deleted' : 'unknown';
  }
  if (!listEntry && wasListedAgain) return 'deleted';
  // A sidecar is stopped when its pod's work is done.
  const ended = pod.containers.filter(
    ({ lastRun, status }) => lastRun && lastRun.exitCode !== null && status?.role !== 'sidecar',
  );
  const isHarmless =
    ended.length > 0
      ? (listEntry !== null || isTerminal(pod.phase)) &&
        ended.every((each) => endedByItself(each, each.lastRun as Run, diff))
      : pod.phase === 'Succeeded' || (!rebooted && msOf(status?.finishedAt) <= msOf(after.kubeletStartedAt));
  if (isHarmless) return 'finished';
  if (before.podOf(pod).containers.every(({ recorded }) => recorded.length === 0) && !diff.exposureOf(pod))
    return 'unknown';
  if (ended.length === 0 && !isLeftDown(pod, diff)) return 'unknown';
  return rebooted ? 'at-reboot' : 'at-start';
}

/** For a pod that no longer runs. `diff` is null in `check`. */
export function endingOf(pod: PodRow, view: NodeView, diff: DiffContext | null): Ending {
  const { status } = pod;
  if (pod.rejection) return hadFinished(pod, view, diff) ? 'finished' : 'rejected';
  if (status && wasEndedOnPurpose(status)) return 'deleted';
  const spansRestart = diff !== null && diff.kubeletRestarted !== false && !diff.before.podOf(pod).isFinished;
  // Such a pod's containers are started again whenever they exit, so only the kubelet can have ended it.
  const runsForEver =
    status?.restartPolicy === 'Always' &&
    isTerminal(status.phase) &&
    status.containers.every(({ restartPolicy }) => (restartPolicy ?? 'Always') === 'Always');
  if (runsForEver && (spansRestart || (!status.reason && mayHaveHeld(pod, view)))) return 'stopped';
  const isClearedByLog = view.kubelet.start?.isSeen && (view.kubelet.minor ?? 0) >= LOGS_REJECTIONS_FROM;
  if (isClearedByLog && !diff?.rebooted) return pod.listEntry || status ? 'finished' : 'deleted';
  if (seemsStopped(pod, view)) return 'at-start';
  const ending = spansRestart ? acrossRestart(pod, diff) : 'finished';
  // Every rejection makes an Event, and a watch sees it before it expires.
  const isCleared = isClearedByLog || (diff?.watched && view.sources.events);
  return isCleared && ending === 'replaced' ? 'deleted' : ending;
}

export function isHarmless(ending: Ending): boolean {
  return ending === 'finished' || ending === 'deleted';
}

/** Whether the pod had already ended in BEFORE. If its status was not final then, its failure is still new. */
export function hadEndedBefore(finding: Finding, { before, after }: Comparison): boolean {
  const pod = podOfHolder(finding);
  const { listEntry, status, isFinished } = before.podOf(pod);
  if (!status) return !before.sources.pods && listEntry !== null && isFinished;
  return isTerminal(status.phase) && status.reason === after.podOf(pod).status?.reason;
}

/** Whether BEFORE's pod is known to have ended or gone in AFTER. */
export function hasEnded(pod: PodRow, diff: Comparison): boolean {
  if (pod.listEntry) return !awaitsItsTurn(pod, diff) && (pod.isFinished || isLeftDown(pod, diff));
  return pod.status ? pod.isFinished : diff.after.reports.includes('pods') && !pod.isRunning;
}

/** The note for a failed pod whose controller has replaced it. Null where a diff spans its end. */
export function supersededData(pod: PodRow, view: NodeView, diff: DiffContext | null): FindingData | null {
  const time = pod.rejection?.time ?? pod.status?.finishedAt;
  const before = diff && beforeRejection(pod, diff);
  const isOld =
    !before || before.podOf(pod).isFinished || (msOf(time) < msOf(before.capturedAt) && !before.podOf(pod).isRunning);
  const age = ageMs(view, time);
  return pod.successor && isOld ? { before: age ? formatAge(age) : null, after: pod.successor.name } : null;
}
