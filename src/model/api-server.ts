// Until a kubelet has reached the API server, it lists no pod or only the static ones, and gives no sign of why.
import { newGap } from './gap.ts';
import type { KnownPod, PodIdentity } from './identity.ts';
import { isTerminal, podOf } from './pod.ts';
import type { Gap, Snapshot } from './schema/snapshot.ts';

/** A static pod's UID is the hash of its manifest, and its name ends in the node's. */
export function isStatic({ name, uid }: PodIdentity, node: string | null): boolean {
  if (uid !== null) return /^[0-9a-f]{32}$/.test(uid);
  return node !== null && (name ?? '').endsWith(`-${node}`);
}

export function listsOnlyStaticPods({ pods, node }: Snapshot): boolean {
  return pods.every((pod) => isStatic(pod, node));
}

/** Whether the answer is that of a kubelet without its API server, given the pods that should be there. */
export function lacksApiServerPods(snapshot: Snapshot, expected: PodIdentity[]): boolean {
  const { pods, node } = snapshot;
  return listsOnlyStaticPods(snapshot) && expected.some((pod) => pods.length === 0 || !isStatic(pod, node));
}

/** The Pods API has only the pods that List has heard of, so it does not replace the other witnesses. */
function expectedPods({ checkpoints, podList, evidence: { runtime } }: Snapshot): KnownPod[] {
  if (podList && !podList.some(({ isFromKubelet }) => isFromKubelet)) return podList;
  const running = runtime?.containers.filter(({ state }) => state === 'running').map(podOf) ?? [];
  return [...(podList ?? []), ...checkpoints.flatMap(({ pods }) => pods), ...running];
}

/** The same, judged by the snapshot's own evidence. */
export function awaitsApiServer(snapshot: Snapshot): boolean {
  if (snapshot.apis.length === 0 || snapshot.filters.length > 0 || !listsOnlyStaticPods(snapshot)) return false;
  return lacksApiServerPods(
    snapshot,
    expectedPods(snapshot).filter(({ phase = null }) => !isTerminal(phase)),
  );
}

export function apiServerGap({ pods }: Snapshot): Gap {
  const listed = pods.length === 0 ? 'no pod, though some' : 'only static pods, though others';
  const message = `The kubelet lists ${listed} are expected: it lists them only once it has reached the API server.`;
  return newGap('no-api-server', message);
}
