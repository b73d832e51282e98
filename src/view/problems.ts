// The `problem` cell: the error that keeps a pod from starting or ending now. Events and the log also have old ones.

import { claimsOf } from '../model/allocation.ts';
import { compareText } from '../model/collections.ts';
import { asksForClaims } from '../model/dra.ts';
import { evidenceOf } from '../model/evidence.ts';
import { startsInQuestion } from '../model/kubelet-starts.ts';
import type { DeviceProblem } from '../model/schema/events.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { ageMs } from './age.ts';
import type { PodTable } from './pods.ts';
import type { ContainerRow, PodRow } from './rows.ts';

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
export function awaitsItsClaims(pod: PodRow, { evidence }: Snapshot): boolean {
  if (pod.isRunning !== false || pod.isFinished || pod.status?.isDeleted) return false;
  const claims = claimsOf(pod.record ? [pod.record] : []);
  if (claims.length === 0 && pod.status && !pod.status.containers.some(asksForClaims)) return false;
  if (evidence.runtime?.isWhole) return !pod.sandbox?.isReady;
  const isPrepared = claims.length > 0 && claims.every(({ devices }) => devices.length > 0);
  return !isPrepared && pod.containers.every((container) => container.name === null || isBeingCreated(container));
}

function stillHolds({ kind }: DeviceProblem, time: string | null, pod: PodRow, snapshot: Snapshot): boolean {
  const isGone = snapshot.podList ? !pod.status : evidenceOf(snapshot).list && !pod.record;
  if (isGone) return false;
  if (kind === 'unprepare-failed') return !pod.isRunning && pod.status?.isDeleted === true;
  if (kind === 'driver-unregistered' || kind === 'prepare-failed') return awaitsItsClaims(pod, snapshot);
  // The pod list has the present error of a container that waits, unless it only says that the kubelet backs off.
  return pod.containers.some(({ status, isRunning, attempts }) => {
    if (isRunning !== false || pod.isFinished) return false;
    if (!status) return !pod.status && pod.isRunning === false && attempts.every(({ startedAt }) => startedAt === null);
    const isOfLastRun = Date.parse(time ?? '') + 5000 >= Date.parse(status.lastFinishedAt ?? '');
    return status.waiting?.reason === 'CrashLoopBackOff' && isOfLastRun;
  });
}

export function addProblems(table: PodTable, snapshot: Snapshot, moment: number): void {
  const { events = [], log } = snapshot.evidence;
  const start = startsInQuestion(log?.starts ?? [], snapshot.kubeletStartedAt).at(-1);
  const logged = (start?.events ?? []).flatMap((each) => (each.event === 'pod-blocked' ? each : []));
  const recent = events
    .filter(({ time }) => (ageMs({ moment }, time) ?? 0) < EVENT_LASTS_MS)
    .sort((a, b) => compareText(a.time, b.time));
  const told = [
    ...logged.map((each) => ({ ...each, time: null, witness: 'log' as const })),
    ...recent.map((each) => ({ ...each, witness: 'events' as const })),
  ];
  for (const { problem, time, witness, ...identity } of told) {
    const pod = table.podOf(identity);
    if (problem && stillHolds(problem, time, pod, snapshot)) pod.problem = { ...problem, witness, container: null };
  }
  for (const pod of table.pods) {
    const blocked = pod.containers.find(({ status, isRunning }) => status?.waiting?.problem && !isRunning);
    const problem = blocked?.status?.waiting?.problem;
    if (problem && !pod.isFinished && !pod.status?.isDeleted)
      pod.problem = { ...problem, witness: 'pods', container: blocked.name };
  }
}
