// Whether a pod runs, has finished or is gone. List cannot tell: the pod list and the runtime can.
import { groupBy, indexBy } from '../model/collections.ts';
import { type PodIdentity, podFinder } from '../model/identity.ts';
import { isHiddenByV1, isTerminal } from '../model/pod.ts';
import type { Pod } from '../model/schema/list.ts';
import type { ContainerStatus, PodStatus } from '../model/schema/pod-list.ts';
import type { RuntimeContainer } from '../model/schema/runtime.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';

/** The latest run of a container. */
export type Run = Pick<ContainerStatus, 'name' | 'startedAt' | 'finishedAt' | 'exitCode'>;

export interface Life {
  statusOf(pod: PodIdentity): PodStatus | undefined;
  isFinished(pod: Pod): boolean;
  /** A null container stands for any of the pod's. Null where nothing tells. */
  isRunning(pod: Pod, container: string | null): boolean | null;
  /** Whether a pod that the kubelet does not list is known not to come back. */
  isGone(pod: PodIdentity): boolean;
  /** By the runtime where it has the pod, and else by the pod list. */
  runsOf(pod: PodIdentity): Run[];
}

/** What a runtime gives a container that it finds dead after a reboot. */
export const EXIT_CODE_UNKNOWN = 255;

function latestRuns(containers: RuntimeContainer[]): RuntimeContainer[] {
  // A container that still runs counts, whatever has been created after it.
  const running = containers.filter(({ state }) => state === 'running');
  return [...indexBy([...containers, ...running], ({ name }) => name).values()];
}

/** A pod list may be of one namespace, or of some labels. It proves an absence only where it has all that List has. */
function absenceProver(
  { pods, podList, filters }: Snapshot,
  statusOf: Life['statusOf'],
): (pod: PodIdentity) => boolean {
  if (!podList || filters.length > 0) return () => false;
  const lacking = pods.filter((pod) => pod.name !== null && !statusOf(pod));
  const covered = new Set(podList.map(({ namespace }) => namespace));
  return (pod: PodIdentity): boolean => !statusOf(pod) && (lacking.length === 0 || covered.has(pod.namespace ?? ''));
}

export function lifeOf(snapshot: Snapshot): Life {
  const { runtime } = snapshot.evidence;
  const statusOf = podFinder(snapshot.podList ?? []);
  const sandboxOf = podFinder(runtime?.pods ?? []);
  const byUid = groupBy(runtime?.containers ?? [], ({ uid }) => uid);
  const inRuntime = (pod: PodIdentity): RuntimeContainer[] => latestRuns(byUid.get(sandboxOf(pod)?.uid ?? '') ?? []);
  const isAbsentFromPodList = absenceProver(snapshot, statusOf);
  // A sandbox that is older than the kubelet shows that no reboot has emptied the runtime.
  const hasKeptItsPods = runtime?.pods.some(
    ({ isReady, createdAt }) => isReady && Date.parse(createdAt ?? '') < Date.parse(snapshot.kubeletStartedAt ?? ''),
  );

  /** The kubelet stops a pod's sandbox when the pod ends. A reboot stops it too, but only until the kubelet is back. */
  function hasEndedInRuntime(pod: PodIdentity): boolean {
    if (!runtime?.isWhole || sandboxOf(pod)?.isReady !== false) return false;
    const status = statusOf(pod);
    if (status?.restartPolicy === 'Always' && !status.isDeleted) return false;
    const runs = inRuntime(pod);
    return runs.length > 0 && runs.every(({ state, exitCode }) => state === 'exited' && exitCode !== EXIT_CODE_UNKNOWN);
  }

  const isFinished = (pod: Pod): boolean =>
    isTerminal(pod.phase) || isHiddenByV1(pod, snapshot) || hasEndedInRuntime(pod);

  function isRunning(pod: Pod, container: string | null): boolean | null {
    if (isFinished(pod)) return false;
    const isMeant = ({ name }: { name: string }): boolean => container === null || name === container;
    const runs = inRuntime(pod).filter(isMeant);
    if (runs.some(({ state }) => state === 'running')) return true;
    if (runtime?.isWhole || (runs.length > 0 && container !== null)) return false;
    const statuses = statusOf(pod)?.containers.filter(isMeant) ?? [];
    if (statuses.some(({ state }) => state !== null)) return statuses.some(({ state }) => state === 'running');
    return pod.phase === null ? null : pod.phase === 'Running' && (container === null || statuses[0]?.role !== 'init');
  }

  return {
    statusOf,
    isFinished,
    isRunning,
    isGone: (pod: PodIdentity) =>
      isTerminal(statusOf(pod)?.phase ?? null) ||
      isAbsentFromPodList(pod) ||
      Boolean(runtime?.isWhole && hasKeptItsPods && !statusOf(pod) && !sandboxOf(pod)?.isReady),
    runsOf(pod: PodIdentity): Run[] {
      const runs = inRuntime(pod);
      return runs.length > 0 ? runs : (statusOf(pod)?.containers ?? []);
    },
  };
}

export function unfinishedPods(snapshot: Snapshot, { isFinished }: Life = lifeOf(snapshot)): Pod[] {
  return snapshot.pods.filter((pod) => !isFinished(pod));
}
