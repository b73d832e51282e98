// Whether a pod that went or ended did so by itself, or by a restart of the kubelet.

import { lacksApiServerPods } from '../../model/api-server.ts';
import { isAdmissionFailure, isTerminal } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import { EXIT_CODE_UNKNOWN } from '../../view/pod-state.ts';
import type { Run } from '../../view/rows.ts';
import type { Comparison } from './comparison.ts';

/** Ended by SIGKILL or SIGTERM, which is what the kubelet sends to a pod that it does not admit again. */
const KILLED = [137, 143, EXIT_CODE_UNKNOWN];

/** Reasons that the kubelet gives for ending a pod on purpose. */
const MEANT = /^(Evicted|Preempting|DeadlineExceeded|Terminated|Shutdown|NodeShutdown)$/;

function wasEndedOnPurpose({ isDeleted, reason }: PodStatus): boolean {
  return isDeleted || MEANT.test(reason ?? '');
}

function endedByItself({ exitCode, finishedAt }: Omit<Run, 'startedAt'>, { after, rebooted }: Comparison): boolean {
  const wasBeforeRestart =
    !rebooted && Date.parse(finishedAt ?? '') <= Date.parse(after.snapshot.kubeletStartedAt ?? '');
  return wasBeforeRestart || (exitCode !== null && !KILLED.includes(exitCode));
}

/** A pod that fails admission stays in v1alpha1, and one that the kubelet has yet to hear of goes on running. */
function wasDeleted(pod: Pod, { after, rebooted }: Comparison): boolean {
  const { snapshot } = after;
  if (after.podOf(pod).isGone && snapshot.podList) return true;
  const isUnlisted = snapshot.apis.includes('v1alpha1') && snapshot.settled !== false;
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
  const { before, after, kubeletRestarted } = comparison;
  const { status, containers } = after.podOf(pod);
  if (kubeletRestarted === false || before.podOf(pod).isFinished || (status ?? later)?.phase === 'Succeeded')
    return true;
  if (status && (wasEndedOnPurpose(status) || isAdmissionFailure(status.reason))) return wasEndedOnPurpose(status);
  if (!later && wentAfterReturning(comparison)) return true;
  if (!later && !status) return wasDeleted(pod, comparison);
  const ends = containers.flatMap(({ lastRun }) => (lastRun && lastRun.exitCode !== null ? lastRun : []));
  if (ends.length > 0)
    return (
      (later !== undefined || isTerminal(status?.phase ?? null)) && ends.every((run) => endedByItself(run, comparison))
    );
  return endedByItself({ exitCode: null, finishedAt: status?.finishedAt ?? null }, comparison);
}

/** Such a pod's containers are started again whenever they exit, so only the kubelet can have ended it. */
export function wasStopped(pod: Pod, { after, kubeletRestarted }: Comparison): boolean {
  const { status } = after.podOf(pod);
  if (kubeletRestarted === false || status?.restartPolicy !== 'Always' || !isTerminal(status.phase)) return false;
  return !wasEndedOnPurpose(status) && !isAdmissionFailure(status.reason);
}

/** Whether the container has started under the new kubelet, and so has what that one records. Null if unknown. */
export function hasStartedAnew(pod: Pod, container: string | null, { after }: Comparison): boolean | null {
  const startedAt = Date.parse(after.containerOf(pod, container).lastRun?.startedAt ?? '');
  const kubeletStartedAt = Date.parse(after.snapshot.kubeletStartedAt ?? '');
  // The pod list cuts its times to whole seconds.
  return Number.isNaN(startedAt + kubeletStartedAt) ? null : startedAt >= Math.floor(kubeletStartedAt / 1000) * 1000;
}
