// Detects a kubelet that has not reached the API server. It lists no pods, or only static pods, and does not say why.
import { podOfHolder } from './finding.ts';
import { newGap } from './gap.ts';
import type { KnownPod, PodIdentity } from './identity.ts';
import { isTerminal } from './pod.ts';
import type { Pod } from './schema/list.ts';
import type { Gap, Snapshot } from './schema/snapshot.ts';
import { isStarting, kubeletAge } from './snapshot.ts';

/** A static pod's UID is the hash of its manifest, and its name ends in the node's. */
export function isStatic({ name, uid }: PodIdentity, node: string | null): boolean {
  if (uid !== null) return /^[0-9a-f]{32}$/.test(uid);
  return node !== null && (name ?? '').endsWith(`-${node}`);
}

export function listsOnlyStaticPods({ pods, node }: Snapshot): boolean {
  return pods.every((pod) => isStatic(pod, node));
}

/** Whether the kubelet lists only static pods, or none, although more are `expected`. */
export function lacksApiServerPods(snapshot: Snapshot, expected: PodIdentity[]): boolean {
  const { pods, node } = snapshot;
  return listsOnlyStaticPods(snapshot) && expected.some((pod) => pods.length === 0 || !isStatic(pod, node));
}

/** The kubelet's Pods API lacks the same pods as List, so it does not replace the other sources. */
function expectedPods(snapshot: Snapshot): KnownPod[] {
  const { checkpoints, podList } = snapshot;
  const { runtime } = snapshot.evidence;
  if (podList && !podList.some(({ isFromKubelet }) => isFromKubelet)) return podList;
  const running = runtime?.containers.filter(({ state }) => state === 'running').map(podOfHolder) ?? [];
  // A checkpoint keeps deleted pods. The runtime drops them, but after a reboot it may have lost all its pods.
  const isRuntimeTrusted = runtime?.isWhole && kubeletAge(snapshot) !== null && !isStarting(snapshot, 'devices');
  const mayExist = ({ uid }: Pod): boolean => !isRuntimeTrusted || runtime.pods.some((pod) => pod.uid === uid);
  return [...(podList ?? []), ...checkpoints.flatMap(({ pods }) => pods.filter(mayExist)), ...running];
}

/** Like `lacksApiServerPods`, with the expected pods taken from the snapshot's other evidence. */
export function awaitsApiServer(snapshot: Snapshot): boolean {
  if (snapshot.apis.length === 0 || snapshot.filters.length > 0 || !listsOnlyStaticPods(snapshot)) return false;
  const unfinished = expectedPods(snapshot).filter(({ phase = null }) => !isTerminal(phase));
  return lacksApiServerPods(snapshot, unfinished);
}

export function apiServerGap({ pods }: Snapshot): Gap {
  const listed = pods.length === 0 ? 'no pods, though some' : 'only static pods, though others';
  const message = `The kubelet lists ${listed} are expected. It lists them only after it has reached the API server.`;
  return newGap('no-api-server', message);
}

/** The sources that were tried and failed. Without them a live node is never called healthy. */
export function failedReadsOf(snapshot: Snapshot): Gap[] {
  const { gaps, podList, evidence } = snapshot;
  const hasFailed = ({ code, evidence: name }: Gap): boolean =>
    code === 'no-api-server' ||
    name === 'runtime' ||
    // The kubelet's Pods API may lack pods, so it does not make up for the API server.
    (name === 'pods' && (podList ?? []).every(({ isFromKubelet }) => isFromKubelet)) ||
    (name === 'node' && !evidence.node);
  // A gap with a reason is not a failed read. For example, the file was read but is about another node.
  return [
    ...gaps.filter((gap) => gap.reason === null && hasFailed(gap)),
    ...(awaitsApiServer(snapshot) ? [apiServerGap(snapshot)] : []),
  ];
}
