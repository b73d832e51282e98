// Until a kubelet has reached the API server, it lists no pod or only the static ones, and gives no sign of why.
import { newGap } from './gap.ts';
import type { PodIdentity } from './identity.ts';
import { isTerminal } from './pod.ts';
import type { Gap, Snapshot } from './schema/snapshot.ts';

/** A static pod's UID is the hash of its manifest, and its name ends in the node's. */
function isStatic({ name, uid }: PodIdentity, node: string | null): boolean {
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

/** The same, judged by the snapshot's own evidence. */
export function awaitsApiServer(snapshot: Snapshot): boolean {
  const { apis, filters, checkpoints, podList } = snapshot;
  if (apis.length === 0 || filters.length > 0) return false;
  const known: (PodIdentity & { phase: string | null })[] = podList ?? checkpoints.flatMap(({ pods }) => pods);
  return lacksApiServerPods(
    snapshot,
    known.filter(({ phase }) => !isTerminal(phase)),
  );
}

export function apiServerGap({ pods }: Snapshot): Gap {
  const listed = pods.length === 0 ? 'no pod, though some' : 'only static pods, though others';
  const message = `The kubelet lists ${listed} are expected: it lists them only once it has reached the API server.`;
  return newGap('no-api-server', message);
}
