// Joining what List cannot say to a snapshot: pod lists, checkpoints and UIDs.
import { compareText, groupsOf, indexBy } from './collections.ts';
import { assignmentKey, holdingsOf } from './holding.ts';
import { normalisePods } from './normalise.ts';
import { nameKey, type PodIdentity } from './pod.ts';
import {
  type Allocatable,
  type Checkpoint,
  type Pod,
  type PodStatus,
  RESOURCE_KINDS,
  type ResourceKind,
  type Snapshot,
  withCaveats,
} from './snapshot.ts';

type KnownPod = PodIdentity & { phase?: string | null };

/** Finds a pod by UID, or else by name unless the UIDs show that it is another pod of that name. */
export function podFinder<T extends PodIdentity>(candidates: T[]): (pod: PodIdentity) => T | undefined {
  const byUid = indexBy(candidates, (candidate) => candidate.uid);
  const byName = indexBy(candidates, nameKey);
  return (pod: PodIdentity): T | undefined => {
    const sameUid = pod.uid === null ? undefined : byUid.get(pod.uid);
    if (sameUid || pod.name === null) return sameUid;
    const sameName = byName.get(nameKey(pod));
    return pod.uid === null || sameName?.uid === null ? sameName : undefined;
  };
}

function mapPods(snapshot: Snapshot, change: (pod: Pod) => Pod): Snapshot {
  const checkpoints = snapshot.checkpoints.map((each) => ({ ...each, pods: normalisePods(each.pods.map(change)) }));
  const pods = snapshot.pods.map(change);
  return { ...snapshot, checkpoints, pods: snapshot.apis.length > 0 ? pods : normalisePods(pods) };
}

/** Fills in the names, UIDs and phases that are missing. Of two known pods with one name, the later counts. */
export function withIdentities(snapshot: Snapshot, known: KnownPod[]): Snapshot {
  if (known.length === 0) return snapshot;
  const find = podFinder(known);
  return mapPods(snapshot, (pod) => {
    const match = find(pod);
    if (!match) return pod;
    const { namespace, name } = pod.name === null ? match : pod;
    return { ...pod, namespace, name, uid: pod.uid ?? match.uid, phase: match.phase ?? pod.phase };
  });
}

/** Names the pods that have only a UID. It never gives a name a UID: the pod may have been recreated since. */
export function withNames(snapshot: Snapshot, known: PodIdentity[]): Snapshot {
  const names = indexBy(
    known.filter((pod) => pod.name !== null && pod.uid !== null),
    (pod) => pod.uid,
  );
  return mapPods(snapshot, (pod) => {
    const match = pod.name === null ? names.get(pod.uid) : undefined;
    return match ? { ...pod, namespace: match.namespace, name: match.name } : pod;
  });
}

/** A host name need not be the node's name, so the node is also told by where the listed pods run. */
function podsOfThisNode(snapshot: Snapshot, statuses: PodStatus[]): PodStatus[] | null {
  const find = podFinder(snapshot.pods.map((pod) => (pod.name === null ? pod : { ...pod, uid: null })));
  const nodes = groupsOf(statuses, (status) => status.node).map((pods) => ({
    pods,
    isNamed: snapshot.node !== null && pods[0].node === snapshot.node,
    matches: pods.filter(find).length,
  }));
  const best = nodes.find((node) => node.isNamed) ?? nodes.sort((a, b) => b.matches - a.matches)[0];
  if (!best) return snapshot.pods.length === 0 ? [] : null;
  const isOnlyCandidate = nodes.length === 1 && snapshot.pods.length === 0;
  return best.isNamed || best.matches > 0 || isOnlyCandidate ? best.pods : null;
}

export function withPodList(snapshot: Snapshot, statuses: PodStatus[]): Snapshot {
  const own = podsOfThisNode(snapshot, statuses);
  if (!own) return withCaveats(snapshot, ['The pod list has no pod of this node, so it was not used.']);
  const podList = [...indexBy([...(snapshot.podList ?? []), ...own], nameKey).values()].sort(
    (a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name),
  );
  return withIdentities({ ...snapshot, node: snapshot.node ?? own[0]?.node ?? null, podList }, podList);
}

/** Without a listing, the checkpoints are the source: their entries are the pods. */
export function withCheckpoints(snapshot: Snapshot, added: Checkpoint[]): Snapshot {
  const byKind = indexBy([...snapshot.checkpoints, ...added], (checkpoint) => checkpoint.kind);
  const merged = { ...snapshot, checkpoints: RESOURCE_KINDS.flatMap((kind) => byKind.get(kind) ?? []) };
  const known = [...snapshot.pods.filter((pod) => pod.uid !== null), ...(snapshot.podList ?? [])];
  const named = withIdentities(merged, known);
  if (snapshot.apis.length > 0) return named;
  const { checkpoints } = named;
  return {
    ...named,
    reports: checkpoints.map((checkpoint) => checkpoint.kind),
    pods: normalisePods(checkpoints.flatMap((checkpoint) => checkpoint.pods)),
  };
}

export function checkpointOf(snapshot: Snapshot, kind: ResourceKind): Checkpoint | undefined {
  return snapshot.checkpoints.find((checkpoint) => checkpoint.kind === kind);
}

/** The allocatable devices, with the device checkpoint standing in for a missing reply. */
export function offeredDevices(snapshot: Snapshot): Allocatable['devices'] | null {
  if (snapshot.allocatable) return snapshot.allocatable.devices;
  const registered = checkpointOf(snapshot, 'devices')?.registered;
  return registered?.flatMap(({ resource, ids }) => ids.map((id) => ({ resource, id, numaNodes: [] }))) ?? null;
}

/** The device and CPU assignments of a pod, as keys that are equal in List and in a checkpoint. */
function fingerprints(pod: Pod): string[] {
  return holdingsOf(pod)
    .filter(({ kind }) => kind === 'devices' || kind === 'cpus')
    .map(assignmentKey);
}

/** Finds the pod that a checkpoint entry belongs to: by UID or, where that is unknown, by an equal assignment. */
export function ownerFinder(pods: Pod[]): (entry: Pod) => Pod | undefined {
  const byUid = indexBy(pods, (pod) => pod.uid);
  const byFingerprint = new Map(
    pods.filter((pod) => pod.uid === null).flatMap((pod) => fingerprints(pod).map((key) => [key, pod] as const)),
  );
  return (entry: Pod): Pod | undefined =>
    (entry.uid === null ? undefined : byUid.get(entry.uid)) ??
    fingerprints(entry)
      .map((key) => byFingerprint.get(key))
      .find((pod) => pod !== undefined);
}
