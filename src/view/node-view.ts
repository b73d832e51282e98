// All the evidence of one node, joined once. The analysis gets this, and never the snapshot.
import type { Allocation } from '../model/allocation.ts';
import { flatMapped, once } from '../model/collections.ts';
import type { EvidenceName } from '../model/enums.ts';
import type { Counter } from '../model/schema/dra.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { addClaimed, claimsReporter, givenByClaims } from './claims.ts';
import { addCpusets, runningAttempt, unlistedAllocations } from './containers.ts';
import { type Pool, sharedPools, withoutPools } from './cpu-pool.ts';
import { deviceIdsOf } from './device-ids.ts';
import { deviceRows } from './devices.ts';
import { type NodeFacts, nodeFactsOf } from './node-facts.ts';
import { pluginResources } from './offered.ts';
import { livePods, podTable } from './pods.ts';
import { addProblems } from './problems.ts';
import { addRejections, addSuccessors } from './rejections.ts';
import { resourceTable, type UnofferedGpu, unofferedGpusOf } from './resources.ts';
import type { ContainerRow, DeviceName, DeviceRow, GivenUse, KubeletDevice, PodTable, ResourceRow } from './rows.ts';
import { addGiven, addMissing, addOtherGpus } from './runtime/cells.ts';
import { runtimeViewOf } from './runtime/devices.ts';
import { offersOf } from './runtime/offers.ts';
import { countersOf, type UnusablePool, unusablePools } from './slices.ts';

/** What the container runtime can show of the devices in a container. */
interface RuntimeVisibility {
  /** Whether the runtime shows the devices of this resource by their IDs. Also true if they have no IDs to show. */
  recognises(resource: string): boolean;
  /** Whether the container's `given` cell is sure to have all its devices of this resource. */
  showsAll(container: ContainerRow, resource: string): boolean;
}

/** The device tables are functions, and are built on first use, because a node can have 100,000 devices. */
export interface NodeView extends NodeFacts, Omit<PodTable, 'add'> {
  containers: ContainerRow[];
  /** All the `given` cells. */
  given: GivenUse[];
  /** What List, or the checkpoints in its place, has for the pods that have not finished. */
  allocations: Allocation[];
  /** The CPU sets of List that are the shared pool. No row has them. */
  pools: Pool[];
  /** What the partitions of DRA devices draw on. */
  counters: Counter[];
  unusablePools: UnusablePool[];
  /** The evidence that List reports claims. Null where its feature gate may be closed. */
  claimsReportedBy(): EvidenceName | null;
  /** Null where the runtime was not read. */
  runtime: RuntimeVisibility | null;
  devices(): DeviceRow[];
  /** The `ids` of all the devices. */
  deviceIds(): KubeletDevice[];
  deviceIdOf(device: DeviceName): KubeletDevice | undefined;
  unofferedGpus(): UnofferedGpu[];
  resources(): ResourceRow[];
  resourceOf(resource: string): ResourceRow;
  /** An extended resource that is not among these is a mere number on the Node, or comes from DRA. */
  pluginResources(): Set<string>;
  /** False if some IDs of the resource are replicas of a device, or counters such as kvm. */
  hasOnlyExclusive(resource: string): boolean;
}

export function viewOf(listed: Snapshot, pools = sharedPools(listed)): NodeView {
  const snapshot = withoutPools(listed, pools);
  const node = nodeFactsOf(snapshot);
  const table = podTable(snapshot);
  addClaimed(table, snapshot);
  addRejections(table, snapshot, node);
  const containers = flatMapped(table.pods, (pod) => pod.containers);
  addCpusets(containers, snapshot);
  const runtime = snapshot.evidence.runtime && runtimeViewOf(snapshot.evidence.runtime, snapshot, containers);
  const given = runtime ? addGiven(runtime.devices, containers, node) : [];
  if (runtime) addOtherGpus(containers, runtime, snapshot);
  addMissing(containers, runtime ?? null, snapshot);
  addProblems(table, snapshot, node);
  addSuccessors(table, node);

  const offers = once(() => runtime?.offers ?? offersOf(snapshot));
  const devices = once(() => {
    const { ids, find } = deviceIdsOf(snapshot, table.pods, [...given, ...givenByClaims(containers)], offers());
    return { ids, find, rows: deviceRows(ids, snapshot) };
  });
  const unofferedGpus = once(() => unofferedGpusOf(devices().rows, devices().ids, snapshot));
  const ofPlugins = once(() => pluginResources(snapshot, containers));
  const resources = once(() =>
    resourceTable(
      { deviceIds: devices().ids, unofferedGpus: unofferedGpus(), pods: table.pods, ofPlugins: ofPlugins() },
      snapshot,
      node,
    ),
  );
  const showsAll = (container: ContainerRow, resource: string): boolean => {
    const attempt = runningAttempt(container);
    return Boolean(attempt && runtime?.showsAll(attempt, resource));
  };
  return Object.assign(node, {
    pods: table.pods,
    podOf: table.podOf,
    containerOf: table.containerOf,
    containers,
    given,
    allocations: flatMapped(containers, ({ pod, listed }) => (pod.isFinished ? [] : listed)),
    pools,
    counters: countersOf(snapshot),
    unusablePools: unusablePools(snapshot),
    claimsReportedBy: () => claimsReporter(table, node),
    runtime: runtime ? { recognises: runtime.recognises, showsAll } : null,
    devices: () => devices().rows,
    deviceIds: () => devices().ids,
    deviceIdOf: (device: DeviceName) => devices().find(device),
    unofferedGpus,
    resources,
    resourceOf: (resource: string) =>
      resources().find((each) => each.resource === resource) ?? {
        resource,
        counted: null,
        registered: null,
        offered: 0,
        unconfirmed: 0,
        unavailable: 0,
        ids: [],
        problem: null,
        asked: 0,
        peers: null,
        wantedBy: null,
        isAwaited: false,
      },
    pluginResources: ofPlugins,
    hasOnlyExclusive: (resource: string) => offers().hasOnlyExclusive(resource),
  });
}

/** If the node surely has no devices, missing evidence about devices is no gap. */
export function mayHaveDevices(view: NodeView): boolean {
  return (
    !view.sources.allocatable ||
    view.pluginResources().size > 0 ||
    view.allocations.some(({ kind }) => kind === 'claims') ||
    view.containers.some(({ status }) => status?.requests.length)
  );
}

/** With what List does not show: the devices and CPUs of init containers, and before 1.30 of sidecars. */
export function allAllocations(view: NodeView): Allocation[] {
  const unlisted = livePods(view).flatMap(unlistedAllocations);
  return [...view.allocations, ...unlisted.map(([, allocation]) => allocation)];
}

/** The driver's slices then do not show which devices it has. */
export function hasIncompletePool({ unusablePools }: NodeView, driver: string): boolean {
  return unusablePools.some(({ resource, missingSlices }) => resource === driver && missingSlices > 0);
}
