// Which pods the kubelet has rejected, by their status, the Events and the log, and what has replaced them.
import { msOf } from '../model/clock.ts';
import { compareText, groupsOf, indexBy, once } from '../model/collections.ts';
import type { PodIdentity } from '../model/identity.ts';
import { logClock } from '../model/kubelet-starts.ts';
import { isAdmissionFailure, OF_REPLICA_SET, podLabel, replicaKey } from '../model/pod.ts';
import { refusalOf } from '../model/refusal.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { TRANSIT_MS } from '../model/snapshot.ts';
import { ageMs, listsEveryPod, type NodeFacts } from './node-facts.ts';
import { setFinished } from './pod-state.ts';
import { controllerOf } from './pods.ts';
import type { PodRow, PodTable, Rejection } from './rows.ts';

/** By the Events and then the log, oldest first. */
function reportedRejections(
  { evidence: { events = [] } }: Snapshot,
  node: NodeFacts,
): (Rejection & { pod: PodIdentity })[] {
  const { starts, start: current } = node.kubelet;
  const inUtc = logClock(starts, node.kubeletStartedAt);
  const logged = starts.flatMap((start) =>
    start.events.flatMap((each) =>
      each.event === 'pod-refused'
        ? { ...each, time: inUtc(each.time), firstTime: null, isCurrent: start === current, witness: 'log' as const }
        : [],
    ),
  );
  const reported = events.map((each) => ({ ...each, isCurrent: true, witness: 'events' as const }));
  return [...reported, ...logged].flatMap(({ refusal, reason, time, firstTime, isCurrent, witness, ...pod }) =>
    refusal ? { ...refusal, pod, reason, message: null, time, firstEventAt: firstTime, isCurrent, witness } : [],
  );
}

/** Whether no kubelet has admitted the pod since its rejection. A status can come late, or never. */
function isStillRejected(pod: PodRow, { time, isCurrent }: Rejection): boolean {
  const { status, containers, isRunning } = pod;
  if (containers.some(({ lastRun }) => msOf(lastRun?.startedAt) > msOf(time) + 1000)) return false;
  if (status) return isRunning === false;
  // 1.25 can leave a rejected pod running. A static pod then stays Running, and each start admits it again.
  if (controllerOf(pod) === 'Node') return isRunning === null ? isCurrent : !isRunning;
  return !isRunning || isCurrent;
}

/** A report may have only a name, which a replacement can have too. The age of the sandbox tells the two apart. */
function appliesTo(pod: PodRow, uid: string | null, rejection: Rejection, { sources }: NodeFacts): boolean {
  const { listEntry, status, sandbox, containers, isFinished, isRunning } = pod;
  const sandboxAgeMs = msOf(rejection.time) - msOf(sandbox?.createdAt);
  if ((uid !== null && uid === pod.uid) || sandboxAgeMs > 0) return isStillRejected(pod, rejection);
  if (status) return isFinished;
  if (!listEntry) return true;
  if (isRunning || sandboxAgeMs < 0 || !rejection.isCurrent) return false;
  const wasGivenNothing = Boolean(sources.runtime) && containers.every(({ listed }) => listed.length === 0);
  return isFinished || sandbox !== null || wasGivenNothing;
}

/** A rejected pod that no other source has any more gets a row of its own. */
export function addRejections(table: PodTable, snapshot: Snapshot, node: NodeFacts): void {
  // From 1.34, v1 hides a rejected pod.
  const listsRejected = listsEveryPod(node) && (node.apis.includes('v1alpha1') || (node.kubelet.minor ?? 34) < 34);
  const known = once(() => new Set(table.pods));
  const added = new Map<string, PodRow>();
  for (const { pod: identity, ...rejection } of reportedRejections(snapshot, node)) {
    const key = identity.uid ?? podLabel(identity);
    const pod = added.get(key) ?? table.podOf(identity);
    if (!appliesTo(pod, identity.uid, rejection, node)) continue;
    const [firstEventAt = null] = [pod.rejection ?? rejection, rejection]
      .map((each) => each.firstEventAt)
      .sort(compareText);
    pod.rejection = { ...rejection, firstEventAt };
    if (!pod.listEntry && !pod.status && (listsRejected || pod.isReplaced)) pod.goneBy ??= 'list';
    if (!known().has(pod)) added.set(key, pod);
  }
  for (const pod of added.values()) table.add(pod);
  for (const pod of table.pods) {
    // The kubelet is done with a pod that it has rejected, whatever the pod's status and containers still show.
    if (pod.rejection) setFinished(pod, snapshot);
    const { reason, rejection: message, finishedAt, createdAt } = pod.status ?? {};
    if (!reason || !isAdmissionFailure(reason)) continue;
    const time = pod.rejection?.time ?? finishedAt ?? createdAt ?? null;
    pod.rejection = {
      ...refusalOf(reason, message ?? ''),
      reason,
      message: message ?? null,
      time,
      firstEventAt: pod.rejection?.firstEventAt ?? null,
      isCurrent: true,
      witness: 'pods',
    };
  }
}

/** A ReplicaSet replaces a failed pod at once. After this time, a replacement that is not here is assumed elsewhere. */
const REPLACED_AFTER_MS = 600_000;

export function addSuccessors({ pods }: PodTable, node: NodeFacts): void {
  const ended = pods.filter(({ rejection, status }) => rejection || status?.replacedBy);
  const isOfOneNode = node.sources.list && node.capturedAt !== null;
  const keyOfPod = (pod: PodRow): string => replicaKey(pod.status ?? pod);
  const running = indexBy(ended.length > 0 ? pods.filter((pod) => pod.isRunning && !pod.rejection) : [], keyOfPod);
  for (const group of groupsOf(ended, keyOfPod)) {
    const ages = group.flatMap(({ rejection }) => ageMs(node, rejection?.time) ?? []).sort((a, b) => a - b);
    const [latest = 0, , third = 0] = ages;
    // A restart rejects all replicas at once. A rejection that keeps coming back is not over.
    if (third > 0 && third < REPLACED_AFTER_MS && (ages.at(-1) ?? 0) - latest > TRANSIT_MS) continue;
    for (const pod of group) {
      const { status, rejection, name } = pod;
      const local = running.get(keyOfPod(pod));
      const isLater = msOf(local?.sandbox?.createdAt) >= msOf(rejection?.time);
      const successor = status ? status.replacedBy : isLater ? (local?.name ?? null) : null;
      const isReplica = status ? status.controller === 'ReplicaSet' : OF_REPLICA_SET.test(name ?? '');
      const isElsewhere = isReplica && isOfOneNode && (ageMs(node, rejection?.time) ?? 0) > REPLACED_AFTER_MS;
      if (successor || isElsewhere) pod.successor = { name: successor };
    }
  }
}
