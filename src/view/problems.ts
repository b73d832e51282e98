// The error that keeps a pod from starting or ending. The Events and the log also have errors that are over, which are
// left out.

import { problemOfKind } from '../evidence/device-problem.ts';
import { claimsOf } from '../model/allocation.ts';
import { msOf } from '../model/clock.ts';
import { compareText } from '../model/collections.ts';
import { asksForClaims } from '../model/dra.ts';
import { logClock } from '../model/kubelet-starts.ts';
import type { DeviceProblem } from '../model/schema/events.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isStarting } from '../model/snapshot.ts';
import { ageMs, isRecent, type NodeFacts } from './node-facts.ts';
import type { ContainerRow, PodRow, PodTable } from './rows.ts';

/** The kubelet tries again about once a minute, and an Event that repeats is written at least every five. */
const EVENT_LASTS_MS = 600_000;

const BEFORE_CONTAINERS = ['ContainerCreating', 'PodInitializing'];

/** Whether the container waits only for its sandbox or itself to be created. */
export function isBeingCreated({ status, attempts }: ContainerRow): boolean {
  const reason = status?.waiting?.reason;
  return reason
    ? BEFORE_CONTAINERS.includes(reason)
    : attempts.length === 0 && (status?.state ?? 'waiting') === 'waiting';
}

/** Claims are prepared after the volumes are mounted, and before the sandbox is made. */
export function awaitsItsClaims(pod: PodRow, { hasAllContainers }: NodeFacts): boolean {
  if (pod.isRunning !== false || pod.isFinished || pod.status?.isDeleted) return false;
  const claims = claimsOf(pod.listEntry ? [pod.listEntry] : []);
  if (claims.length === 0 && pod.status && !pod.status.containers.some(asksForClaims)) return false;
  if (hasAllContainers) return !pod.sandbox?.isReady;
  const isPrepared = claims.length > 0 && claims.every(({ devices }) => devices.length > 0);
  return !isPrepared && pod.containers.every((container) => container.name === null || isBeingCreated(container));
}

function stillHolds({ kind }: DeviceProblem, time: string | null, pod: PodRow, node: NodeFacts): boolean {
  if (pod.goneBy || (node.sources.list && !pod.listEntry && !pod.status)) return false;
  if (kind === 'unprepare-failed') return !pod.isRunning && pod.status?.isDeleted === true;
  // No container starts until the claims are prepared and the sandbox is made. A later stop brings no such error back.
  const isOfClaim = kind === 'driver-unregistered' || kind === 'prepare-failed';
  const ranSince = pod.containers.some(({ lastRun }) => msOf(lastRun?.startedAt) >= msOf(time));
  if (ranSince && (isOfClaim || kind === 'sandbox-failed')) return false;
  if (isOfClaim) return awaitsItsClaims(pod, node);
  if (kind === 'unrelated' || pod.isFinished || pod.status?.isDeleted) return false;
  // Where nothing says whether the pod runs, an error holds for as long as the kubelet repeats it.
  if (!pod.status && !pod.sandbox && !node.hasAllContainers) return isRecent(node, time);
  const startsSince = ({ attempts }: ContainerRow): boolean =>
    attempts.some(({ startedAt }) => startedAt !== null && !(Date.parse(startedAt) < msOf(time)));
  if (kind === 'sandbox-failed')
    return (
      !pod.isRunning &&
      !pod.sandbox?.isReady &&
      pod.containers.every((each) => !each.status?.waiting || isBeingCreated(each))
    );
  if (!pod.status) return !pod.containers.some(startsSince) && pod.containers.some(({ isRunning }) => !isRunning);
  // The pod list has the present error of a container that waits, unless it only says that the kubelet backs off.
  return pod.containers.some(({ status, isRunning }) => {
    const isOfLastRun = msOf(time) + 5000 >= msOf(status?.lastFinishedAt);
    return !isRunning && status?.waiting?.reason === 'CrashLoopBackOff' && isOfLastRun && !status.waiting.problem;
  });
}

/** A container waits with these reasons for an image, a ConfigMap or Secret, another container, or its next try. */
const NOT_THE_DEVICE =
  /^(ContainerCreating|PodInitializing|CrashLoopBackOff|CreateContainerConfigError|PostStartHookError|ContainerStatusUnknown|.*(Image|Registry|Signature|Restarting).*)$/;

/** By the pod list. Whatever is not known to be about something else may be about the device. */
function waitingProblem({ status, isRunning }: ContainerRow): DeviceProblem | null {
  const { reason = null, problem = null } = (!isRunning && status?.waiting) || {};
  if (problem) return problem.kind === 'unrelated' ? null : problem;
  return reason === null || NOT_THE_DEVICE.test(reason) ? null : problemOfKind('create-failed', []);
}

/** Waiting does not cure these, so they count at once, also on a node that is joining. */
const LASTING = /^(CreateContainerConfigError|InvalidImageName|ErrImageNeverPull)$/;

function isFailingPlugin({ status, isFinished, containers }: PodRow, node: NodeFacts): boolean {
  if (!status?.provides || isFinished || status.isDeleted) return false;
  const down = containers.filter((each) => each.status && each.isRunning === false && !each.isFinishedInit);
  const reasons = down.map((each) => each.status?.waiting?.reason ?? '');
  if (reasons.some((reason) => LASTING.test(reason))) return true;
  if (down.length === 0 || node.nodeState === 'joining' || isStarting(node, 'devices')) return false;
  // In a crash loop the last run is always recent.
  const since = reasons.includes('CrashLoopBackOff') ? null : down[0]?.lastRun?.finishedAt;
  return !isRecent(node, since ?? status.createdAt);
}

export function addProblems(table: PodTable, { evidence: { events = [] } }: Snapshot, node: NodeFacts): void {
  const inUtc = logClock(node.kubelet.starts, node.kubeletStartedAt);
  const logged = (node.kubelet.start?.events ?? []).flatMap((each) =>
    each.event === 'pod-blocked'
      ? { ...each, time: inUtc(each.time), firstTime: inUtc(each.firstTime), witness: 'log' as const }
      : [],
  );
  const recent = events.filter(({ time }) => (ageMs(node, time) ?? 0) < EVENT_LASTS_MS);
  const reports = [...logged, ...recent.map((each) => ({ ...each, witness: 'events' as const }))];
  // The latest counts, so that a pod which has got further is rid of its earlier error.
  for (const { problem, time, firstTime, witness, ...identity } of reports.sort((a, b) =>
    compareText(a.time ?? '', b.time ?? ''),
  )) {
    const pod = table.podOf(identity);
    if (problem?.kind === 'unrelated') pod.problem = null;
    else if (problem && stillHolds(problem, time, pod, node))
      pod.problem = { ...problem, witness, container: null, since: firstTime };
  }
  for (const pod of table.pods) {
    pod.isFailingPlugin = isFailingPlugin(pod, node);
    const blocked = pod.isFinished || pod.status?.isDeleted ? undefined : pod.containers.find(waitingProblem);
    const problem = blocked && waitingProblem(blocked);
    if (problem) pod.problem = { ...problem, witness: 'pods', container: blocked.name, since: null };
  }
}
