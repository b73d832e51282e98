// Small facts about pods: their labels, whether they were rejected, and which pod replaced them.

import { msOf } from './clock.ts';
import { compareText, indexBy, keyOf } from './collections.ts';
import type { PodIdentity } from './identity.ts';
import type { Pod } from './schema/list.ts';
import type { PodStatus } from './schema/pod-list.ts';
import type { Snapshot } from './schema/snapshot.ts';

export function podLabel(pod: PodIdentity): string {
  if (pod.name !== null) return `${pod.namespace}/${pod.name}`;
  return pod.uid === null ? '<unknown>' : `uid:${pod.uid}`;
}

/** The listed pods, and then the entries of every checkpoint. */
export function recordedPods({ pods, checkpoints }: Snapshot): Pod[] {
  return [...pods, ...checkpoints.flatMap((checkpoint) => checkpoint.pods)];
}

export function isTerminal(phase: string | null): boolean {
  return phase === 'Succeeded' || phase === 'Failed';
}

/** From 1.34, v1 List hides the finished pods that v1alpha1 List and v1 Get still return. */
export function isHiddenByV1(pod: Pod, { apis }: Pick<Snapshot, 'apis'>): boolean {
  return apis.includes('v1') && !pod.listedBy.includes('v1');
}

const ADMISSION_FAILURE =
  /^((UnexpectedAdmission|TopologyAffinity|SMTAlignment|EmptyPodSharedPool)Error|OutOf(.+\/|hugepages-).+)$/;

/** Whether a pod's `status.reason` says that the kubelet could not give it its devices, CPUs, huge pages or topology. */
export function isAdmissionFailure(reason: string | null): boolean {
  return ADMISSION_FAILURE.test(reason ?? '');
}

/** Counts the kubelet's pods, or the pod list where the kubelet was not asked. */
export function podCountOf({ reports, pods, podList }: Snapshot): number {
  return (reports.length > 0 ? pods : (podList ?? [])).length;
}

/** As much of an ID as crictl prints. */
export function shortContainerId(id: string): string {
  return id.slice(0, 13);
}

/** The name of a Deployment's pod: the hash of its template, and five letters. Neither has a vowel. */
export const OF_REPLICA_SET = /-[b-df-hj-np-tv-z2-9]{6,10}-[b-df-hj-np-tv-z2-9]{5}$/;
/** The five random letters of a generated name. They follow a dash, unless the name was cut to 63 characters. */
const GENERATED_SUFFIX = /(?<=-|^.{58})[a-z0-9]{5}$/;

/** The same for pods that replace each other. Names decide where each pod has its own place, as in an indexed Job. */
export function replicaKey(pod: PodIdentity & Partial<Pick<PodStatus, 'node' | 'controller' | 'workload'>>): string {
  const { namespace, name, node = null, controller, workload } = pod;
  const stem = /^(Deployment|ReplicaSet|DaemonSet)$/.test(workload?.kind ?? '') ? null : name;
  const place = controller === 'DaemonSet' ? node : stem?.replace(GENERATED_SUFFIX, '');
  return keyOf(namespace, workload?.name ?? null, place ?? null);
}

/** Sets `replacedBy` on each rejected pod whose controller has a later pod that a kubelet admitted. */
export function withReplacements(pods: PodStatus[]): PodStatus[] {
  // A rejected pod that exits cleanly has no reason in its status.
  const isRejected = ({ controller, reason, phase, restartPolicy }: PodStatus): boolean =>
    Boolean(controller) && isTerminal(phase) && (isAdmissionFailure(reason) || restartPolicy === 'Always');
  if (!pods.some(isRejected)) return pods;
  const wasAdmitted = (pod: PodStatus): boolean =>
    isRejected(pod)
      ? pod.containers.some(({ role, startedAt }) => role === 'app' && startedAt)
      : /^(Running|Succeeded)$/.test(pod.phase ?? '') || (pod.phase === 'Pending' && pod.admittedAt !== null);
  const good = pods.filter((pod) => pod.controller && wasAdmitted(pod));
  const newest = indexBy(
    good.sort((a, b) => compareText(a.createdAt, b.createdAt)),
    replicaKey,
  );
  return pods.map((pod) => {
    const next = isRejected(pod) ? newest.get(replicaKey(pod)) : undefined;
    const isLater = msOf(next?.createdAt) >= msOf(pod.finishedAt ?? pod.createdAt);
    return next && next !== pod && isLater ? { ...pod, replacedBy: next.name } : pod;
  });
}
