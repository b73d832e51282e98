// Whether a pod runs, has finished or is gone. List cannot tell: the pod list and the runtime can.
import { type PodIdentity, podFinder } from '../model/identity.ts';
import { isHiddenByV1, isTerminal } from '../model/pod.ts';
import type { Pod, PodStatus, Snapshot } from '../model/snapshot.ts';

export interface Life {
  statusOf(pod: PodIdentity): PodStatus | undefined;
  isFinished(pod: Pod): boolean;
  /** Null where nothing tells. */
  isRunning(pod: Pod, container: string | null): boolean | null;
}

export function lifeOf(snapshot: Snapshot): Life {
  const statusOf = podFinder(snapshot.podList ?? []);
  const isFinished = (pod: Pod): boolean => isTerminal(pod.phase) || isHiddenByV1(pod, snapshot);
  return {
    statusOf,
    isFinished,
    isRunning(pod: Pod, container: string | null): boolean | null {
      if (isFinished(pod)) return false;
      const status = statusOf(pod)?.containers.find(({ name }) => name === container);
      if (status?.state) return status.state === 'running';
      return pod.phase === null ? null : pod.phase === 'Running' && status?.role !== 'init';
    },
  };
}

export function unfinishedPods(snapshot: Snapshot, { isFinished }: Life = lifeOf(snapshot)): Pod[] {
  return snapshot.pods.filter((pod) => !isFinished(pod));
}
