// All the evidence of one node, joined once. The checks, the diff, `devices`, `get` and `wait` start from here.

import type { Allocation } from '../model/allocation.ts';
import { flatMapped, once } from '../model/collections.ts';
import { evidenceOf } from '../model/evidence.ts';
import type { Evidence, Snapshot } from '../model/schema/snapshot.ts';
import { momentOf } from './age.ts';
import { addClaimed } from './claims/claimed.ts';
import { givenByClaims } from './claims/nodes.ts';
import { addCpusets, unlistedAllocations } from './containers.ts';
import { type Pool, sharedPools, withoutPools } from './cpu-pool.ts';
import { type DeviceIds, deviceIdsOf } from './device-ids.ts';
import { deviceTable } from './devices.ts';
import { type RuntimeView, runtimeViewOf } from './given/devices.ts';
import { offersOf } from './given/offers.ts';
import { addGiven } from './given-cell.ts';
import { addMissing } from './missing.ts';
import { pluginResources } from './offered.ts';
import { type Plugin, pluginsOf } from './plugins.ts';
import { livePods, type PodTable, podTable } from './pods.ts';
import { addProblems } from './problems.ts';
import type { ContainerRow, DeviceId, DeviceRow, GivenUse } from './rows.ts';

export interface NodeView extends PodTable {
  /** Without the shared CPU pool. */
  snapshot: Snapshot;
  evidence: Partial<Evidence>;
  /** What ages are measured against. */
  moment: number;
  pools: Pool[];
  containers: ContainerRow[];
  readonly devices: DeviceRow[];
  /** The `ids` of all the devices. */
  readonly deviceIds: DeviceId[];
  deviceIdOf: DeviceIds['find'];
  readonly plugins: Plugin[];
  /** An extended resource that is not among these is a mere number on the Node, or comes from DRA. */
  readonly pluginResources: Set<string>;
  /** All the `given` cells. */
  given: GivenUse[];
  /** What List, or the checkpoints in its place, has for the pods that have not finished. */
  allocations: Allocation[];
  /** A checkpoint knows pods by UID only, and List by name only. */
  hasNamelessPods: boolean;
  hasPodsWithoutUid: boolean;
  /** Null where the runtime was not read. */
  runtimeView: RuntimeView | null;
}

interface DeviceJoin extends DeviceIds {
  rows: DeviceRow[];
}

/** What is made when it is first asked for: a node can have 100,000 devices. */
interface Lazy {
  deviceJoin(): DeviceJoin;
  plugins(): Plugin[];
  pluginResources(): Set<string>;
}

function getterOf(read: (lazy: Lazy) => object): PropertyDescriptor {
  return {
    get(this: { lazy: Lazy }): object {
      return read(this.lazy);
    },
  };
}

/** All views share these getters. With its own, each view would stay in memory until V8's next full collection. */
const LAZY_PARTS = {
  devices: getterOf((lazy) => lazy.deviceJoin().rows),
  deviceIds: getterOf((lazy) => lazy.deviceJoin().ids),
  plugins: getterOf((lazy) => lazy.plugins()),
  pluginResources: getterOf((lazy) => lazy.pluginResources()),
};

export function viewOf(listed: Snapshot, pools = sharedPools(listed)): NodeView {
  const snapshot = withoutPools(listed, pools);
  const table = podTable(snapshot);
  addClaimed(table, snapshot);
  const containers = flatMapped(table.pods, (pod) => pod.containers);
  addCpusets(containers, snapshot);
  const { runtime } = snapshot.evidence;
  const runtimeView = runtime ? runtimeViewOf(runtime, snapshot) : null;
  const given = runtimeView ? addGiven(runtimeView.devices, containers, snapshot) : [];
  addMissing(containers, runtimeView, snapshot);
  const moment = momentOf(snapshot);
  addProblems(table, snapshot, moment);
  const deviceJoin = once((): DeviceJoin => {
    const uses = [...given, ...givenByClaims(containers)];
    const { ids, find } = deviceIdsOf(snapshot, table.pods, uses, runtimeView?.offers ?? offersOf(snapshot));
    return { ids, find, rows: deviceTable(ids, snapshot) };
  });
  const lazy: Lazy = {
    deviceJoin,
    plugins: once(() => pluginsOf(view)),
    pluginResources: once(() => pluginResources(snapshot)),
  };
  const parts: Omit<NodeView, keyof typeof LAZY_PARTS> & { lazy: Lazy } = {
    ...table,
    lazy,
    deviceIdOf: (device) => deviceJoin().find(device),
    snapshot,
    evidence: evidenceOf(snapshot),
    moment,
    pools,
    containers,
    given,
    allocations: flatMapped(containers, ({ pod, listed }) => (pod.isFinished ? [] : listed)),
    hasNamelessPods: snapshot.pods.some((pod) => pod.name === null),
    hasPodsWithoutUid: snapshot.pods.some((pod) => pod.uid === null),
    runtimeView,
  };
  const view = Object.defineProperties<object>(parts, LAZY_PARTS) as NodeView;
  return view;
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
