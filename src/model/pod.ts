import { keyOf } from './collections.ts';
import type { Pod, Snapshot } from './snapshot.ts';

export type PodName = Pick<Pod, 'namespace' | 'name'>;
export type PodIdentity = Pick<Pod, 'namespace' | 'name' | 'uid'>;

export function nameKey(pod: PodName): string {
  return keyOf(pod.namespace, pod.name);
}

/** `namespace/name`, or what is known instead. */
export function podLabel(pod: PodIdentity): string {
  if (pod.name !== null) return `${pod.namespace}/${pod.name}`;
  return pod.uid === null ? '<unknown>' : `uid:${pod.uid}`;
}

export function isTerminal(phase: string | null): boolean {
  return phase === 'Succeeded' || phase === 'Failed';
}

/** From 1.34, v1 List hides the finished pods that v1alpha1 List and v1 Get still return. */
export function isHiddenByV1(pod: Pod, snapshot: Snapshot): boolean {
  return snapshot.apis.includes('v1') && !pod.listedBy.includes('v1');
}

export function isFinished(pod: Pod, snapshot: Snapshot): boolean {
  return isTerminal(pod.phase) || isHiddenByV1(pod, snapshot);
}

export function unfinishedPods(snapshot: Snapshot): Pod[] {
  return snapshot.pods.filter((pod) => !isFinished(pod, snapshot));
}

/** A checkpoint keeps the entries of pods that are gone, so only a listing or a phase confirms a pod. */
export function isConfirmedLive(pod: Pod, snapshot: Snapshot): boolean {
  return (pod.listedBy.length > 0 || pod.phase !== null) && !isFinished(pod, snapshot);
}

/** Whether a pod's `status.reason` says that the kubelet could not give it its devices, CPUs or topology. */
export function isAdmissionFailure(reason: string | null): boolean {
  return /^(UnexpectedAdmissionError|TopologyAffinityError|SMTAlignmentError|OutOf.+\/.+)$/.test(reason ?? '');
}
