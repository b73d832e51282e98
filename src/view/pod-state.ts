// Whether a pod runs, has finished or is gone. List does not show that: the runtime does, and else the pod list.
import { msOf } from '../model/clock.ts';
import { isHiddenByV1, isTerminal } from '../model/pod.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { RuntimeContainer } from '../model/schema/runtime.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isStarting } from '../model/snapshot.ts';
import { runningAttempt } from './containers.ts';
import type { ContainerRow, PodRow, Run } from './rows.ts';

/** What a runtime gives a container that it finds dead after a reboot. */
export const EXIT_CODE_UNKNOWN = 255;

/** A container that still runs counts, whatever has been created after it. */
function latestAttempt(container: ContainerRow): RuntimeContainer | undefined {
  return runningAttempt(container) ?? container.attempts.at(-1);
}

/** A shutdown ends all containers within this time of each other. */
const SHUTDOWN_MS = 10_000;

/** How long the last of the other pods' containers ran on after it. Negative if they had all ended before. */
export function outlivedByMs(run: Run, uid: string | null, all: RuntimeContainer[]): number {
  const end = msOf(run.finishedAt);
  const ends = all
    .filter((each) => each.uid !== uid && each.exitCode !== EXIT_CODE_UNKNOWN && msOf(each.startedAt) < end)
    .map(({ finishedAt }) => (finishedAt ? Date.parse(finishedAt) : Number.POSITIVE_INFINITY));
  return ends.reduce((last, each) => Math.max(last, each), Number.NEGATIVE_INFINITY) - end;
}

/** Whether the other pods' containers ended with it. A kill for want of memory leaves them running. */
export function endedInShutdown(run: Run, uid: string | null, all: RuntimeContainer[]): boolean {
  return run.exitCode === EXIT_CODE_UNKNOWN || Math.abs(outlivedByMs(run, uid, all)) < SHUTDOWN_MS;
}

/** The kubelet stops a pod's sandbox when the pod ends. A reboot stops it too, and the pod has then not finished. */
function hasEndedInRuntime(
  { sandbox, status, containers }: PodRow,
  { evidence: { runtime }, kubeletStartedAt }: Snapshot,
): boolean {
  if (!runtime?.isWhole || sandbox?.isReady !== false) return false;
  if (status?.restartPolicy === 'Always' && !status.isDeleted) return false;
  const runs = containers.flatMap((container) => latestAttempt(container) ?? []);
  const wasCutOff = (run: RuntimeContainer): boolean =>
    run.exitCode === EXIT_CODE_UNKNOWN ||
    (wasKilled(run) &&
      msOf(run.finishedAt) < msOf(kubeletStartedAt) &&
      endedInShutdown(run, run.uid, runtime.containers));
  return runs.length > 0 && runs.every((run) => run.state === 'exited' && !wasCutOff(run));
}

/**
 * The runtime has no trace of a container that the API server calls running. Except after a reboot, it is believed to
 * run.
 */
function isUntraced({ pod, status, attempts }: ContainerRow, snapshot: Snapshot): boolean {
  if (attempts.length > 0 || status?.state !== 'running' || !pod.listEntry?.listedBy.length) return false;
  return !isStarting(snapshot, 'devices');
}

/** Of one container or, if that is null, of any. */
function isRunning(pod: PodRow, container: ContainerRow | null, snapshot: Snapshot): boolean | null {
  if (pod.isFinished) return false;
  const meant = container ? [container] : pod.containers;
  if (meant.some((each) => runningAttempt(each) || isUntraced(each, snapshot))) return true;
  if (snapshot.evidence.runtime?.isWhole || container?.attempts.length) return false;
  if (meant.some(({ status }) => status?.state)) return meant.some(({ status }) => status?.state === 'running');
  return pod.phase === null ? null : pod.phase === 'Running' && container?.status?.role !== 'init';
}

function isFinishedInit({ pod, name, listEntry, status, isRunning }: ContainerRow): boolean {
  if (isRunning || name === null) return false;
  // Without a pod list, a container that v1 does not list is taken to be an init container.
  if (!status) return listEntry === null && (pod.listEntry?.listedBy.includes('v1') ?? false);
  return status.role === 'init' && (status.state ? status.state === 'terminated' : pod.phase === 'Running');
}

/** The pod's own state must have been filled in first. */
export function addContainerState(container: ContainerRow, snapshot: Snapshot): ContainerRow {
  const { pod, name, status, attempts } = container;
  container.isRunning = name === null ? pod.isRunning : isRunning(pod, container, snapshot);
  container.isFinishedInit = isFinishedInit(container);
  container.hasRestarted = Boolean(status?.restarts) || attempts.some(({ attempt }) => attempt > 0);
  container.lastRun = latestAttempt(container) ?? (pod.containers.some(latestAttempt) ? null : status);
  return container;
}

export function setFinished(pod: PodRow, snapshot: Snapshot): void {
  pod.isFinished = true;
  pod.isRunning = false;
  for (const container of pod.containers) addContainerState(container, snapshot);
}

/**
 * A pod list may cover only some namespaces or labels. So a pod counts as deleted only if the list has every other pod,
 * or covers its namespace. The Pods API comes from the kubelet, and so proves no deletion.
 */
function absenceProver({ podList, filters }: Snapshot, pods: PodRow[]): (pod: PodRow) => boolean {
  if (!podList || filters.length > 0 || podList.some(({ isFromKubelet }) => isFromKubelet)) return () => false;
  const hasAll = pods.every(({ listEntry, name, status }) => !listEntry || name === null || status);
  const covered = new Set(podList.map(({ namespace }) => namespace));
  return (pod: PodRow): boolean => !pod.status && (hasAll || covered.has(pod.namespace ?? ''));
}

/** Gives a function that fills in the state of a pod and of its containers. */
export function stateAdder(snapshot: Snapshot, pods: PodRow[]): (pod: PodRow) => PodRow {
  const isAbsentFromPodList = absenceProver(snapshot, pods);

  return (pod: PodRow): PodRow => {
    const { listEntry, status, entries, containers } = pod;
    pod.phase = listEntry?.phase ?? status?.phase ?? Object.values(entries)[0]?.phase ?? null;
    pod.isFinished =
      isTerminal(pod.phase) ||
      (listEntry !== null && isHiddenByV1(listEntry, snapshot)) ||
      hasEndedInRuntime(pod, snapshot);
    pod.isRunning = isRunning(pod, null, snapshot);
    pod.goneBy = isAbsentFromPodList(pod) ? 'pods' : null;
    for (const container of containers) addContainerState(container, snapshot);
    return pod;
  };
}

/** In one word, as kubectl's STATUS column has it. */
export function statusWord({ status, phase, isFinished, isRunning }: PodRow): string | null {
  if (isTerminal(phase)) return status?.reason ?? phase;
  // The API server can take seconds to learn that the kubelet has ended a pod.
  if (isFinished) return 'Finished';
  if (phase !== null) return status?.isDeleted ? 'Terminating' : (status?.reason ?? phase);
  return isRunning === null ? null : isRunning ? 'Running' : 'NotRunning';
}

/** Whether the pod was deleted, evicted, preempted or shut down. */
export function wasEndedOnPurpose({ isDeleted, reason }: PodStatus): boolean {
  return isDeleted || /^(Evicted|Preempting|DeadlineExceeded|Terminated|Shutdown|NodeShutdown)$/.test(reason ?? '');
}

/** SIGKILL, SIGTERM or a reboot ended it. A server that is told to stop may as well exit with 0. */
export function wasKilled({ exitCode }: Pick<Run, 'exitCode'>): boolean {
  return exitCode === 137 || exitCode === 143 || exitCode === EXIT_CODE_UNKNOWN;
}
