// Whether a pod that went or ended did so by itself, or by a restart of the kubelet.
import { lacksApiServerPods } from '../../model/api-server.ts';
import { isTerminal } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import { TRANSIT_MS } from '../../model/snapshot.ts';
import { isDownSinceReboot, isStartingUp } from '../../view/awaited.ts';
import { endedAtStart, STOPPING_MS } from '../../view/kubelet.ts';
import { wasEndedOnPurpose, wasKilled } from '../../view/pod-state.ts';
import type { ContainerRow, PodRow, Run } from '../../view/rows.ts';
import { hadFinished } from '../checks/admission-failed/finished-job.ts';
import { ENDED_AT_START, probablyStopped, stopped, wasMeantToRun } from '../checks/pod-stopped.ts';
import type { Comparison } from './comparison.ts';

/** A shutdown tells every container to stop, so a clean exit counts only well before it, or by the pod's status. */
function endedBeforeReboot({ status }: PodRow, run: Run, comparison: Comparison): boolean {
  const isEarly = Date.parse(run.finishedAt ?? '') < comparison.ends().lastEndMs - TRANSIT_MS;
  return !wasKilled(run) && (isEarly || isTerminal(status?.phase ?? null));
}

/** The exit code alone does not tell: what counts is when it ended, and whether a restart could refuse its pod. */
function endedByItself({ pod, hasRestarted }: ContainerRow, run: Run, comparison: Comparison): boolean {
  const { before, after, rebooted, restart } = comparison;
  const start = Date.parse(after.snapshot.kubeletStartedAt ?? '');
  const end = Date.parse(run.finishedAt ?? '');
  if (Date.parse(run.startedAt ?? '') > start || (restart && end > restart.stoppedByMs)) return true;
  // The former kubelet was still there when it ended cleanly, and had not needed to start it again.
  const lastSeen = Date.parse((restart?.former ?? before.snapshot).capturedAt ?? '');
  const mayBeJob = !hasRestarted && pod.status?.restartPolicy !== 'Always';
  if (mayBeJob && run.exitCode === 0 && end < lastSeen && lastSeen < start) return true;
  if (rebooted) return endedBeforeReboot(pod, run, comparison);
  if (endedAtStart(run, after, restart ? restart.stoppedByMs - start : STOPPING_MS)) {
    const isExposed = comparison.ends().isExposed(pod);
    // A watch sees every kill, so it needs a reason to blame the restart.
    if (restart && !isExposed) return true;
    if (wasKilled(run) || pod.status?.restartPolicy === 'Always') return false;
    // A refused pod that is called Failed has a reason.
    return pod.phase === 'Failed' || !isExposed;
  }
  // A container that crashes and has restarted before would have been started again.
  const wasInBackOff = hasRestarted && pod.isFinished && run.exitCode !== 0 && run.exitCode !== 143;
  return end <= start ? !wasInBackOff : !wasKilled(run);
}

/** Of each container that has ended, whether it did so by itself. A sidecar is stopped when its pod's work is done. */
function ownEnds({ containers }: PodRow, comparison: Comparison): boolean[] {
  return containers.flatMap((container) => {
    const { lastRun, status } = container;
    const counts = lastRun && lastRun.exitCode !== null && status?.role !== 'sidecar';
    return counts ? endedByItself(container, lastRun, comparison) : [];
  });
}

/** A pod that fails admission stays in v1alpha1, and one that the kubelet has yet to hear of goes on running. */
function wasDeleted(pod: Pod, { after, rebooted }: Comparison): boolean {
  const { snapshot } = after;
  if (after.podOf(pod).isGone && snapshot.podList) return true;
  const isUnlisted = snapshot.apis.includes('v1alpha1') && (snapshot.settled !== false || after.podOf(pod).isGone);
  if (!isUnlisted || !snapshot.evidence.runtime?.isWhole) return false;
  // A deleted pod may run on for a while, and the runtime's own check reports it if that lasts.
  if (!lacksApiServerPods(snapshot, [pod])) return true;
  return rebooted === false && !after.podOf(pod).isRunning;
}

/** The new kubelet had listed it, as a watch can see, and it would be in v1alpha1 still had it failed admission. */
function wentAfterReturning({ before, after: { snapshot }, rebooted }: Comparison): boolean {
  const wasListedAnew = Date.parse(before.snapshot.capturedAt ?? '') > Date.parse(snapshot.kubeletStartedAt ?? '');
  return wasListedAnew && rebooted === false && snapshot.apis.includes('v1alpha1');
}

/** `pod` is BEFORE's, and `later` what AFTER lists of it. */
export function isHarmlessEnd(pod: Pod, later: Pod | undefined, comparison: Comparison): boolean {
  const { before, after, kubeletRestarted, rebooted, restart } = comparison;
  const row = after.podOf(pod);
  const { status } = row;
  if (kubeletRestarted === false || before.podOf(pod).isFinished || (status && wasEndedOnPurpose(status))) return true;
  if (comparison.ends().refused.has(row)) return hadFinished(row, after, before);
  if (wasMeantToRun(row)) return false;
  const wasSettled = restart !== null && Date.parse(before.snapshot.capturedAt ?? '') > restart.stoppedByMs;
  if ((wasSettled && !rebooted) || comparison.ends().wasOver(pod)) return true;
  if (!later && wentAfterReturning(comparison)) return true;
  if (!later && !status) return wasDeleted(pod, comparison);
  const ends = ownEnds(row, comparison);
  if (ends.length > 0) return (later !== undefined || isTerminal(row.phase)) && ends.every(Boolean);
  const wasEarlier = Date.parse(status?.finishedAt ?? '') <= Date.parse(after.snapshot.kubeletStartedAt ?? '');
  return row.phase === 'Succeeded' || (wasEarlier && !rebooted);
}

/** It ran before a reboot and has not since, and no pod list says what it waits for. */
export function isLeftDown(pod: Pod, { before, after, rebooted }: Comparison): boolean {
  if (!rebooted) return false;
  const row = after.podOf(pod);
  return isDownSinceReboot(before.podOf(pod), row, after.snapshot) && (!row.status || row.isFinished);
}

/** The kubelet has yet to get to it. */
export function awaitsItsTurn(pod: Pod, comparison: Comparison): boolean {
  const { before, after, rebooted } = comparison;
  const { snapshot } = after;
  if (!rebooted || !isDownSinceReboot(before.podOf(pod), after.podOf(pod), snapshot)) return false;
  return snapshot.settled === false || isStartingUp(snapshot);
}

/** Null if nothing shows that the kubelet ended the pod. Empty where a check says so already. */
export function stopOf(pod: Pod, later: Pod | undefined, comparison: Comparison): Finding[] | null {
  const { before, after, kubeletRestarted } = comparison;
  const row = after.podOf(pod);
  const { refused, stopped: known, isExposed } = comparison.ends();
  if (refused.has(row) || known.has(row)) return [];
  if (kubeletRestarted === false || isHarmlessEnd(pod, later, comparison)) return null;
  if (wasMeantToRun(row)) return [stopped(row, after)];
  if (before.podOf(pod).containers.every(({ recorded }) => recorded.length === 0) && !isExposed(pod)) return null;
  if (isLeftDown(pod, comparison)) return [probablyStopped(row, 'has not run since the reboot')];
  return ownEnds(row, comparison).length > 0 ? [probablyStopped(row, ENDED_AT_START)] : null;
}

/** Whether the container has started under the new kubelet, and so has what that one records. Null if unknown. */
export function hasStartedAnew(pod: Pod, container: string | null, { after }: Comparison): boolean | null {
  const startedAt = Date.parse(after.containerOf(pod, container).lastRun?.startedAt ?? '');
  const kubeletStartedAt = Date.parse(after.snapshot.kubeletStartedAt ?? '');
  // The pod list cuts its times to whole seconds.
  return Number.isNaN(startedAt + kubeletStartedAt) ? null : startedAt >= Math.floor(kubeletStartedAt / 1000) * 1000;
}
