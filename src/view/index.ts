// All the evidence of one node, joined once. The checks, the diff, `devices`, `get` and `wait` start from here.

import type { Allocation } from '../model/allocation.ts';
import { flatMapped } from '../model/collections.ts';
import { evidenceOf } from '../model/evidence.ts';
import type { Evidence, Snapshot } from '../model/schema/snapshot.ts';
import { momentOf } from './age.ts';
import { addClaimed } from './claims/claimed.ts';
import { addCpusets, unlistedAllocations } from './containers.ts';
import { type Pool, sharedPools, withoutPools } from './cpu-pool.ts';
import { deviceIdsOf } from './devices.ts';
import { type Sight, sightOf } from './given/devices.ts';
import { addGiven } from './given-cell.ts';
import { livePods, type PodTable, podTable } from './pods.ts';
import type { ContainerRow, DeviceId, GivenUse } from './rows.ts';

export interface NodeView extends PodTable {
  /** Without the shared CPU pool. */
  snapshot: Snapshot;
  evidence: Partial<Evidence>;
  /** What ages are measured against. */
  moment: number;
  pools: Pool[];
  containers: ContainerRow[];
  readonly devices: DeviceId[];
  /** All the `given` cells. */
  given: GivenUse[];
  /** What List, or the checkpoints in its place, has for the pods that have not finished. */
  allocations: Allocation[];
  /** A checkpoint knows pods by UID only, and List by name only. */
  hasNamelessPods: boolean;
  hasPodsWithoutUid: boolean;
  /** Null where the runtime was not read. */
  sight: Sight | null;
}

export function viewOf(listed: Snapshot, pools = sharedPools(listed)): NodeView {
  const snapshot = withoutPools(listed, pools);
  const table = podTable(snapshot);
  addClaimed(table, snapshot);
  const containers = flatMapped(table.pods, (pod) => pod.containers);
  addCpusets(containers, snapshot);
  const { runtime } = snapshot.evidence;
  const sight = runtime ? sightOf(runtime, snapshot) : null;
  const given = sight ? addGiven(sight.devices, containers, snapshot) : [];
  let devices: DeviceId[] | undefined;
  return {
    ...table,
    snapshot,
    evidence: evidenceOf(snapshot),
    moment: momentOf(snapshot),
    pools,
    containers,
    // BEFORE's devices are seldom asked for, and a node can have 100,000.
    get devices(): DeviceId[] {
      devices ??= deviceIdsOf(snapshot, table.pods, given);
      return devices;
    },
    given,
    allocations: flatMapped(containers, ({ pod, listed }) => (pod.isFinished ? [] : listed)),
    hasNamelessPods: snapshot.pods.some((pod) => pod.name === null),
    hasPodsWithoutUid: snapshot.pods.some((pod) => pod.uid === null),
    sight,
  };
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
