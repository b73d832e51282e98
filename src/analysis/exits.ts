// Why a container exited: by itself, or because a kubelet started or the node shut down.
import { msOf } from '../model/clock.ts';
import { startsInQuestion } from '../model/kubelet-starts.ts';
import { isTerminal } from '../model/pod.ts';
import type { RuntimeContainer } from '../model/schema/runtime.ts';
import { STARTUP_MS, TRANSIT_MS } from '../model/snapshot.ts';
import type { NodeView } from '../view/node-view.ts';
import { EXIT_CODE_UNKNOWN, endedInShutdown, outlivedByMs, wasKilled } from '../view/pod-state.ts';
import type { ContainerRow, PodRow, Run } from '../view/rows.ts';
import type { DiffContext } from './checks/check.ts';

/** Without an earlier snapshot, a kubelet restart is blamed only for containers that ended within this time of it. */
export const RIGHT_AFTER_MS = 10_000;
/** A shutdown sends SIGKILL last, to all remaining containers within this time. */
const SIGKILL_MS = 2000;
/** The API server's default. */
const EVENT_TTL_MS = 3_600_000;

/** Whether it was running when a kubelet started, and ended soon after. Only the log has the earlier starts. */
export function endedAtStart({ startedAt, finishedAt }: Run, view: NodeView, withinMs = STARTUP_MS.pods): boolean {
  const [end, start] = [msOf(finishedAt), msOf(view.kubeletStartedAt)];
  if (Number.isNaN(end + start)) return false;
  const from = Math.max(msOf(startedAt) || 0, end - withinMs);
  const startsAfter = (time: number): number =>
    startsInQuestion(view.kubelet.starts, view.kubeletStartedAt, new Date(time).toISOString()).length;
  return start < end ? from < start : startsAfter(from) > startsAfter(end);
}

/** Each rejection makes an Event. So no rejection caused an exit under an earlier kubelet, before any such Event. */
function isClearedByEvents({ rejection }: PodRow, run: Run, view: NodeView): boolean {
  const end = msOf(run.finishedAt);
  const wouldShow = view.sources.events && end < msOf(view.kubeletStartedAt) && view.moment - end < EVENT_TTL_MS;
  return Boolean(wouldShow) && (!rejection || end < msOf(rejection.firstEventAt));
}

/** Whether a rejection may have ended it. The pod's first Event decides that, and without one the time of the exit. */
function mayHaveBeenStopped(pod: PodRow, run: Run, view: NodeView): boolean {
  // An Event's time is rounded down to the second, in which a job may also have finished.
  const rejectedAt = msOf(pod.rejection?.firstEventAt) + (wasKilled(run) ? 0 : 1000);
  if (rejectedAt <= msOf(run.finishedAt)) return true;
  return !isClearedByEvents(pod, run, view) && endedAtStart(run, view, wasKilled(run) ? undefined : RIGHT_AFTER_MS);
}

/** Whether it was not due to be started again. Without the pod list, only a crash loop shows that it was. */
function isFinalRun({ pod: { status }, hasRestarted }: ContainerRow, { exitCode }: Run): boolean {
  if (!status?.restartPolicy) return !hasRestarted || exitCode === 0 || exitCode === 143;
  return status.restartPolicy === 'Never' || (status.restartPolicy === 'OnFailure' && exitCode === 0);
}

/** Whether this kubelet has made a container of the pod again, and will go on doing so. It has then admitted the pod. */
export function isInCrashLoop({ sandbox, status, containers }: PodRow, { kubeletStartedAt }: NodeView): boolean {
  const loops = (container: ContainerRow): boolean => {
    const run = container.attempts.at(-1);
    if (!run || container.isFinishedInit) return false;
    return msOf(run.createdAt) > msOf(kubeletStartedAt) && !isFinalRun(container, run);
  };
  return sandbox?.isReady === true && !status?.isDeleted && containers.some(loops);
}

/** Whether an earlier kubelet started other containers after its end, and did not reject its pod. */
function wasFollowedByStarts({ rejection }: PodRow, run: Run, view: NodeView, all: RuntimeContainer[]): boolean {
  const [from, start] = [msOf(run.finishedAt) + SIGKILL_MS, msOf(view.kubeletStartedAt)];
  const to = Math.min(start, msOf(rejection?.firstEventAt) - STARTUP_MS.cleanUp || start);
  return all.some(({ startedAt }) => from < msOf(startedAt) && msOf(startedAt) < to);
}

/**
 * Whether the shutdown before the start in question may have ended it. A shutdown ends all containers, and a server may
 * then exit with 0. So the other pods must have run on for a time.
 */
function mayBeByShutdown(pod: PodRow, run: Run, view: NodeView, diff: DiffContext | null): boolean {
  if (!wasKilled(run) && isTerminal(pod.status?.phase ?? null)) return false;
  // If it ran in BEFORE, only a reboot since then can have ended it. A watch may have seen it complete before that.
  const ranInBefore = diff !== null && diff.rebooted !== null && diff.before.podOf(pod).isRunning !== false;
  const lastAnswer = msOf(diff?.former.capturedAt);
  if (ranInBefore && (!diff.rebooted || (run.exitCode === 0 && msOf(run.finishedAt) < lastAnswer))) return false;
  const all = view.containers.flatMap(({ attempts }) => attempts);
  if (!ranInBefore && wasFollowedByStarts(pod, run, view, all)) return false;
  if (run.exitCode === EXIT_CODE_UNKNOWN) return true;
  if (outlivedByMs(run, pod.uid, all) > (pod.status && run.exitCode === 137 ? SIGKILL_MS : TRANSIT_MS)) return false;
  return ranInBefore || !view.hasAllContainers || endedInShutdown(run, pod.uid, all);
}

/** Whether it ended for good before this kubelet started, and neither an earlier start nor a shutdown ended it. */
export function endedEarlier(container: ContainerRow, view: NodeView, diff: DiffContext | null): boolean {
  const { pod, lastRun: run } = container;
  if (!run || !isFinalRun(container, run)) return false;
  // Without the time of the kubelet's start, only a clean exit shows it.
  if (!view.kubeletStartedAt) return run.exitCode === 0;
  const isEarlier = msOf(run.finishedAt) < msOf(view.kubeletStartedAt);
  return isEarlier && !mayHaveBeenStopped(pod, run, view) && !mayBeByShutdown(pod, run, view, diff);
}

/** Decided by when the container ended and by whether its pod was at risk. A stopped container can exit with 0 too. */
export function endedByItself(container: ContainerRow, run: Run, diff: DiffContext): boolean {
  const { pod } = container;
  const { before, after, rebooted, watched } = diff;
  const [start, end] = [msOf(after.kubeletStartedAt), msOf(run.finishedAt)];
  if (msOf(run.startedAt) > start || (watched && end > watched.stoppedByMs)) return true;
  if (endedEarlier(container, after, diff)) return true;
  if (rebooted) return false;
  // A container that was due to start again did not end its pod, so the kubelet did.
  if (!endedAtStart(run, after, watched ? watched.stoppedByMs - start : undefined))
    return end < start ? !pod.isFinished : !wasKilled(run);
  const runsForEver = pod.status?.restartPolicy === 'Always';
  const exposure = diff.exposureOf(pod);
  // A watch also sees kills that have other causes, so it blames the restart only for a pod that was exposed to it.
  if (watched && exposure === null) return true;
  // A rejection leaves a reason and an Event. But an upgrade, which can change a container's hash, leaves neither.
  const isCleared = (exposure === null || after.sources.events) && before.kubelet.minor === after.kubelet.minor;
  if (pod.phase === 'Failed' && !runsForEver) return !wasKilled(run) || Boolean(isCleared);
  return !wasKilled(run) && !runsForEver && exposure !== 'at-risk' && before.podOf(pod).listEntry !== null;
}
