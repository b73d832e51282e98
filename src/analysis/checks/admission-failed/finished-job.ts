// A starting kubelet can admit a job again that has finished, and refuse it. Only its status is harmed.

import { holderOf, newFinding } from '../../../model/finding.ts';
import { isTerminal, podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { hasRebooted } from '../../../view/awaited.ts';
import type { NodeView } from '../../../view/index.ts';
import { endedAtStart } from '../../../view/kubelet.ts';
import { EXIT_CODE_UNKNOWN, wasKilled } from '../../../view/pod-state.ts';
import type { ContainerRow, PodRow, Run } from '../../../view/rows.ts';
import { hasOldWording } from './explanation.ts';
import type { Refused } from './finding.ts';

/** The containers that a shutdown kills end within this time of each other. */
const SHUTDOWN_MS = 10_000;

/** A kill for want of memory looks the same, but leaves the node's other containers running. */
function mayBeByShutdown(pod: PodRow, run: Run, { evidence: { runtime } }: NodeView): boolean {
  if (!runtime?.isWhole || run.exitCode === EXIT_CODE_UNKNOWN) return true;
  const end = Date.parse(run.finishedAt ?? '');
  const endsAfter = (time: number): boolean =>
    runtime.containers.some(
      ({ uid, startedAt, finishedAt, exitCode }) =>
        uid !== pod.uid &&
        exitCode !== EXIT_CODE_UNKNOWN &&
        Date.parse(startedAt ?? '') < end &&
        (!finishedAt || Date.parse(finishedAt) >= time),
    );
  return !endsAfter(end + SHUTDOWN_MS) && endsAfter(end - SHUTDOWN_MS);
}

/** Without the time of the kubelet's start, only a clean exit shows that a container ended by itself. */
function endedByItself({ pod, lastRun: run }: ContainerRow, view: NodeView): boolean {
  const { kubeletStartedAt } = view.snapshot;
  if (!run || (run.exitCode && pod.status?.restartPolicy === 'OnFailure')) return false;
  if (!kubeletStartedAt) return run.exitCode === 0;
  const isEarlier = Date.parse(run.finishedAt ?? '') < Date.parse(kubeletStartedAt) && !endedAtStart(run, view);
  return isEarlier && !(wasKilled(run) && mayBeByShutdown(pod, run, view));
}

function appsOf({ containers }: PodRow): ContainerRow[] {
  return containers.filter(({ status }) => status?.role === 'app');
}

function hasKilledApp(pod: PodRow): boolean {
  return appsOf(pod).some(({ lastRun }) => lastRun && wasKilled(lastRun));
}

export function hadFinished(pod: PodRow, view: NodeView, earlier: NodeView | null): boolean {
  if (!pod.status || pod.status.restartPolicy === 'Always') return false;
  const then = earlier?.podOf(pod);
  const apps = appsOf(pod);
  if (then?.status && isTerminal(then.status.phase) && !then.status.reason && pod.phase === 'Failed') return true;
  const wasCutOff = then?.isRunning && hasRebooted(earlier?.snapshot, view.snapshot) && hasKilledApp(pod);
  return !wasCutOff && apps.length > 0 && apps.every((app) => endedByItself(app, view));
}

/** Whether the pod is a job that is older than the kubelet, and nothing shows how it ended. */
export function mayHaveFinished(pod: PodRow, view: NodeView, earlier: NodeView | null): boolean {
  const { status } = pod;
  if (!status || status.restartPolicy === 'Always') return false;
  if (earlier?.podOf(pod).isRunning && hasKilledApp(pod)) return false;
  const start = Date.parse(view.snapshot.kubeletStartedAt ?? '');
  // An end soon after an earlier start may be the job's own.
  const wasStopped = (run: Run): boolean => endedAtStart(run, view) && Date.parse(run.finishedAt ?? '') > start;
  if (appsOf(pod).some(({ lastRun }) => lastRun && wasStopped(lastRun))) return false;
  const age = start - Date.parse(status.createdAt ?? '');
  return Number.isNaN(age) ? hasOldWording(status) : age > 0;
}

export function finishedJob({ pod, words, witness }: Refused): Finding {
  return newFinding({
    code: 'admission-failed',
    severity: 'note',
    ...holderOf(pod),
    witnesses: [witness],
    message: `${podLabel(pod)} had finished already when it failed admission (${words}).`,
    hint: 'A kubelet that starts can admit a finished pod again. Only the status of the pod is harmed.',
  });
}
