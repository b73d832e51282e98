// The cells that say what has gone wrong for a pod: its rejection, and the error that keeps it from starting or ending.
// The Events and the log also have errors that are over.
import { claimsOf } from '../model/allocation.ts';
import { compareText } from '../model/collections.ts';
import { asksForClaims } from '../model/dra.ts';
import type { PodIdentity } from '../model/identity.ts';
import { logClock } from '../model/kubelet-starts.ts';
import { isAdmissionFailure, podLabel } from '../model/pod.ts';
import { refusalOf } from '../model/refusal.ts';
import type { DeviceProblem } from '../model/schema/events.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { ageMs, listsEveryPod, type NodeFacts } from './node-facts.ts';
import type { ContainerRow, PodRow, PodTable, Rejection } from './rows.ts';

/** The kubelet tries again about once a minute, and an Event that repeats is written at least every five. */
const EVENT_LASTS_MS = 600_000;

const BEFORE_CONTAINERS = ['ContainerCreating', 'PodInitializing'];

/** Whether nothing but the creation of its sandbox or of itself holds the container up. */
export function isBeingCreated({ status, attempts }: ContainerRow): boolean {
  const reason = status?.waiting?.reason;
  return reason
    ? BEFORE_CONTAINERS.includes(reason)
    : attempts.length === 0 && (status?.state ?? 'waiting') === 'waiting';
}

/** Claims are prepared after the volumes are mounted, and before the sandbox is made. */
export function awaitsItsClaims(pod: PodRow, { hasAllContainers }: NodeFacts): boolean {
  if (pod.isRunning !== false || pod.isFinished || pod.status?.isDeleted) return false;
  const claims = claimsOf(pod.record ? [pod.record] : []);
  if (claims.length === 0 && pod.status && !pod.status.containers.some(asksForClaims)) return false;
  if (hasAllContainers) return !pod.sandbox?.isReady;
  const isPrepared = claims.length > 0 && claims.every(({ devices }) => devices.length > 0);
  return !isPrepared && pod.containers.every((container) => container.name === null || isBeingCreated(container));
}

function stillHolds({ kind }: DeviceProblem, time: string | null, pod: PodRow, node: NodeFacts): boolean {
  if (pod.goneBy || (node.sources.list && !pod.record && !pod.status)) return false;
  if (kind === 'unprepare-failed') return !pod.isRunning && pod.status?.isDeleted === true;
  if (kind === 'driver-unregistered' || kind === 'prepare-failed') return awaitsItsClaims(pod, node);
  // The pod list has the present error of a container that waits, unless it only says that the kubelet backs off.
  return pod.containers.some(({ status, isRunning, attempts }) => {
    if (isRunning !== false || pod.isFinished) return false;
    if (!status) return !pod.status && pod.isRunning === false && attempts.every(({ startedAt }) => startedAt === null);
    const isOfLastRun = Date.parse(time ?? '') + 5000 >= Date.parse(status.lastFinishedAt ?? '');
    return status.waiting?.reason === 'CrashLoopBackOff' && isOfLastRun;
  });
}

export function addProblems(table: PodTable, { evidence: { events = [] } }: Snapshot, node: NodeFacts): void {
  const logged = (node.kubelet.start?.events ?? []).flatMap((each) => (each.event === 'pod-blocked' ? each : []));
  const recent = events
    .filter(({ time }) => (ageMs(node, time) ?? 0) < EVENT_LASTS_MS)
    .sort((a, b) => compareText(a.time, b.time));
  const told = [
    ...logged.map((each) => ({ ...each, time: null, witness: 'log' as const })),
    ...recent.map((each) => ({ ...each, witness: 'events' as const })),
  ];
  for (const { problem, time, witness, ...identity } of told) {
    const pod = table.podOf(identity);
    if (problem && stillHolds(problem, time, pod, node)) pod.problem = { ...problem, witness, container: null };
  }
  for (const pod of table.pods) {
    const blocked = pod.containers.find(({ status, isRunning }) => status?.waiting?.problem && !isRunning);
    const problem = blocked?.status?.waiting?.problem;
    if (problem && !pod.isFinished && !pod.status?.isDeleted)
      pod.problem = { ...problem, witness: 'pods', container: blocked.name };
  }
}

/** By the log and then the Events, oldest first. */
function reportedRejections(
  { evidence: { events = [] } }: Snapshot,
  node: NodeFacts,
): (Rejection & { pod: PodIdentity })[] {
  const { starts, start: current } = node.kubelet;
  const inUtc = logClock(starts, node.kubeletStartedAt);
  const logged = starts.flatMap((start) =>
    start.events.flatMap((each) =>
      each.event === 'pod-refused'
        ? { ...each, time: inUtc(each.time), isCurrent: start === current, witness: 'log' as const }
        : [],
    ),
  );
  const reported = events.map((each) => ({ ...each, isCurrent: true, witness: 'events' as const }));
  return [...reported, ...logged].flatMap(({ namespace, name, uid, refusal, reason, time, isCurrent, witness }) =>
    refusal ? { ...refusal, pod: { namespace, name, uid }, reason, message: null, time, isCurrent, witness } : [],
  );
}

/** A rejected pod that no other source has any more gets a row of its own. */
export function addRejections(table: PodTable, snapshot: Snapshot, node: NodeFacts): void {
  // From 1.34, v1 hides a rejected pod.
  const listsRejected = listsEveryPod(node) && (node.apis.includes('v1alpha1') || (node.kubelet.minor ?? 34) < 34);
  const known = new Set(table.pods);
  const added = new Map<string, PodRow>();
  for (const { pod: identity, ...rejection } of reportedRejections(snapshot, node)) {
    const key = identity.uid ?? podLabel(identity);
    const pod = added.get(key) ?? table.podOf(identity);
    const { record, status, isFinished } = pod;
    // A pod that goes on under that name is a later one.
    const isSurelySame = identity.uid !== null && identity.uid === pod.uid;
    if (status ? !isFinished : record && !isFinished && !isSurelySame) continue;
    if (!status && record && !isSurelySame && !rejection.isCurrent) continue;
    pod.rejection = rejection;
    if (!record && !status && (listsRejected || pod.isReplaced)) pod.goneBy ??= 'list';
    if (!known.has(pod)) added.set(key, pod);
  }
  for (const pod of added.values()) table.add(pod);
  for (const pod of table.pods) {
    const { reason, rejection: message, finishedAt, createdAt } = pod.status ?? {};
    if (!reason || !isAdmissionFailure(reason)) continue;
    const time = pod.rejection?.time ?? finishedAt ?? createdAt ?? null;
    pod.rejection = {
      ...refusalOf(reason, message ?? ''),
      reason,
      message: message ?? null,
      time,
      isCurrent: true,
      witness: 'pods',
    };
  }
}
