// All the evidence of one node, joined. Every check, the diff and the inventory start from here.

import { type Allocation, allocationsOf } from '../model/allocation.ts';
import { flatMapped, groupBy, unique } from '../model/collections.ts';
import { evidenceOf } from '../model/evidence.ts';
import { ownerFinder, type PodIdentity } from '../model/identity.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Evidence, Snapshot } from '../model/schema/snapshot.ts';
import { addClaimed } from './claims/claimed.ts';
import { addCpusets, unlistedAllocations } from './containers.ts';
import { type Pool, sharedPools, withoutPools } from './cpu-pool.ts';
import { deviceIdsOf } from './devices.ts';
import { type Sight, sightOf } from './given/devices.ts';
import { addGiven } from './given-cell.ts';
import { type Life, lifeOf, unfinishedPods } from './life.ts';
import { livePods, type PodTable, podTable } from './pods.ts';
import type { ContainerRow, DeviceId, GivenUse } from './rows.ts';

export interface NodeView extends Life, PodTable {
  containers: ContainerRow[];
  readonly devices: DeviceId[];
  given: GivenUse[];
  /** Without the shared CPU pool. */
  snapshot: Snapshot;
  evidence: Partial<Evidence>;
  pools: Pool[];
  /** Those that are not known to be finished. */
  pods: Pod[];
  /** What the kubelet records for those pods. */
  allocations: Allocation[];
  /** A checkpoint knows pods by UID only, and List by name only. */
  hasNamelessPods: boolean;
  hasPodsWithoutUid: boolean;
  /** With the UID of the one checkpoint entry that has just what the pod holds, where nothing else gives it one. */
  identityOf(pod: Pod): PodIdentity;
  /** What the runtime shows in the running containers. Null where it was not read. */
  sight: Sight | null;
}

function identityGuesser({ pods, checkpoints }: Snapshot): NodeView['identityOf'] {
  let owned: Map<Pod | undefined, Pod[]> | undefined;
  return (pod: Pod): PodIdentity => {
    if (pod.uid !== null || checkpoints.length === 0) return pod;
    owned ??= groupBy(
      checkpoints.flatMap((checkpoint) => checkpoint.pods),
      ownerFinder(pods),
    );
    const uids = unique(owned.get(pod)?.map(({ uid }) => uid) ?? []);
    return uids.length === 1 ? { ...pod, uid: uids[0] ?? null } : pod;
  };
}

export function viewOf(listed: Snapshot, pools = sharedPools(listed)): NodeView {
  const snapshot = withoutPools(listed, pools);
  const life = lifeOf(snapshot);
  const pods = unfinishedPods(snapshot, life);
  const { runtime } = snapshot.evidence;
  const table = podTable(snapshot);
  addClaimed(table, snapshot);
  const containers = flatMapped(table.podRows, (pod) => pod.containers);
  addCpusets(containers, snapshot);
  const sight = runtime ? sightOf(runtime, snapshot) : null;
  const given = sight ? addGiven(sight.devices, containers, snapshot) : [];
  let devices: DeviceId[] | undefined;
  return {
    ...life,
    ...table,
    containers,
    get devices(): DeviceId[] {
      devices ??= deviceIdsOf(snapshot, table.podRows, given);
      return devices;
    },
    given,
    snapshot,
    evidence: evidenceOf(snapshot),
    pools,
    pods,
    allocations: flatMapped(pods, allocationsOf),
    identityOf: identityGuesser(snapshot),
    hasNamelessPods: snapshot.pods.some((pod) => pod.name === null),
    hasPodsWithoutUid: snapshot.pods.some((pod) => pod.uid === null),
    sight,
  };
}

/** A checkpoint keeps the entries of pods that are gone, so only a listing or a phase confirms a pod. */
export function isConfirmedLive(pod: Pod, view: NodeView): boolean {
  return (pod.listedBy.length > 0 || pod.phase !== null) && !view.isFinished(pod);
}

/** Whether the node has, or could have, devices. Where it has none, the evidence on devices is not missed. */
export function mayHaveDevices({ snapshot, allocations }: NodeView): boolean {
  const { allocatable, checkpoints, podList } = snapshot;
  return (
    allocatable?.devices.length !== 0 ||
    allocations.some(({ kind }) => kind === 'devices' || kind === 'claims') ||
    checkpoints.some(({ registered }) => registered.length > 0) ||
    (podList ?? []).some(({ containers }) => containers.some(({ requests }) => requests.length > 0))
  );
}

/** With what List does not show: the devices and CPUs of init containers, and before 1.30 of sidecars. */
export function allAllocations(view: NodeView): Allocation[] {
  const unlisted = livePods(view).flatMap(unlistedAllocations);
  return [...view.allocations, ...unlisted.map(([, allocation]) => allocation)];
}
