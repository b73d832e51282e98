// What each device plugin fails to offer, why, and who misses it.
import { resourcesIn } from '../model/allocation.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { flatMapped, groupBy, indexBy, NO_ITEMS, sortedText, sum, without } from '../model/collections.ts';
import { usesDra } from '../model/dra.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isStarting } from '../model/snapshot.ts';
import { gpuVendorOf, isCounter, isGpuUuid } from '../model/vendors.ts';
import { podDemandOf } from './demand.ts';
import { isWithdrawn } from './device-ids.ts';
import { isNvidiaGpu } from './devices.ts';
import { type KubeletFacts, lastPluginEvent } from './kubelet.ts';
import { hasWholeList, isJustReady, type NodeFacts } from './node-facts.ts';
import { knowsOffer } from './offered.ts';
import { isKnownToLive } from './pods.ts';
import type { DeviceRow, KubeletDevice, PodRow, ResourceRow } from './rows.ts';

export interface UnofferedGpu {
  row: DeviceRow;
  /** As its plugin or driver would call it. */
  kind: KubeletDevice['kind'];
  resource: string;
  id: string;
  /** Whether Kubernetes is meant to have it. Null if that is unknown. */
  isMeant: boolean | null;
}

/** A MIG device or a vGPU, whose ID does not say which GPU it is a part of. */
function isLoosePart(device: KubeletDevice): boolean {
  const { row, id, isNamed, isExclusive } = device;
  const whole = row.parent ?? row;
  const isGpu = isNamed && gpuVendorOf(device.resource, id) === 'nvidia' && (isExclusive || row.parent !== null);
  return isGpu && !whole.hardware && whole.isPresent !== false;
}

export function unofferedGpusOf(devices: DeviceRow[], deviceIds: KubeletDevice[], snapshot: Snapshot): UnofferedGpu[] {
  const { evidence } = snapshot;
  const gpus = devices.filter(({ hardware }) => hardware && isNvidiaGpu(hardware));
  const unnamed = gpus.filter(({ ids, parts }) => parts.length === 0 && !ids.some(({ isNamed }) => isNamed));
  if (unnamed.length === 0 || !knowsOffer(snapshot)) return [];
  // Such parts belong to the GPUs that have MIG instances. If none is known to have any, they could belong to any GPU.
  const hasLooseParts = deviceIds.some(isLoosePart);
  const unoffered = hasLooseParts ? unnamed.filter(({ hardware }) => !hardware?.hasMigInstances) : unnamed;
  if (hasLooseParts && unoffered.length === unnamed.length) return [];
  const siblings = gpus.flatMap(({ ids }) => ids.filter(({ isOffered }) => isOffered));
  const { kind, resource } = siblings[0] ?? { kind: 'devices', resource: 'nvidia.com/gpu' };
  const models = new Set(without(gpus, unoffered).flatMap(({ hardware }) => hardware?.model ?? []));
  const counted = evidence.node?.[0]?.resources.find((each) => each.resource === resource);

  const wasOffered = evidence.log?.starts.some(({ events }) =>
    events.some((each) => 'resource' in each && each.resource === resource),
  );
  function isMeant({ hardware }: DeviceRow): boolean | null {
    if (hardware?.model && models.size > 0 && !models.has(hardware.model)) return false;
    // A driver may offer it, in slices that were not read.
    if (usesDra(snapshot) && !evidence.slices) return null;
    if (counted && counted.capacity > siblings.length && !gpus.some(({ parts }) => parts.length > 0)) return true;
    if (siblings.length === 0) return counted?.capacity === 0 || wasOffered || null;
    // If the Node counts only the offered GPUs, the plugin never had this one. It is then meant if it is the same
    // model.
    return (counted || kind === 'claims' ? Boolean(hardware?.model) : true) || null;
  }
  return unoffered.map((row) => {
    const id = row.names.find(isGpuUuid) ?? row.hardware?.pciAddress ?? '';
    return { row, kind, resource, id, isMeant: isMeant(row) };
  });
}

/** Only for a plugin that offers nothing. */
function whyNone(resource: string, registered: number | null, kubelet: KubeletFacts): ResourceRow['problem'] {
  // The kubelet writes the checkpoint when a plugin calls its devices unhealthy, and not when a plugin goes away.
  if (registered) return 'plugin-down';
  const last = lastPluginEvent(kubelet, resource);
  if (last && last.event !== 'plugin-gone') return 'device-unhealthy';
  return last || kubelet.start?.isSeen ? 'plugin-down' : null;
}

interface Tables {
  deviceIds: KubeletDevice[];
  unofferedGpus: UnofferedGpu[];
  pods: PodRow[];
  ofPlugins: Set<string>;
}

type Counts = Omit<ResourceRow, 'asked' | 'peers' | 'wantedBy' | 'isAwaited'>;

/** Whether the node offers GPUs of the same maker under another name, as after a change of plugin or of MIG layout. */
function hasSuccessor(resource: string, rows: Counts[], { deviceIds, pods }: Tables, node: NodeFacts): boolean {
  const makerOf = (name: string): string | undefined => /nvidia|amd|intel/.exec(name)?.[0];
  const offered = resourcesIn([...rows.filter((row) => row.offered > 0), ...deviceIds.filter(({ slice }) => slice)]);
  const isAlike = (other: string): boolean =>
    other !== resource && gpuVendorOf(other) !== null && (makerOf(other) ?? makerOf(resource)) === makerOf(resource);
  return gpuVendorOf(resource) !== null && (mayUseUnreadDriver(pods, node) || offered.some(isAlike));
}

function mayUseUnreadDriver(pods: PodRow[], node: NodeFacts): boolean {
  return !node.sources.slices && (node.usesDra || pods.some(({ status }) => status?.provides === 'claims'));
}

/** Whether the machine has a device of this resource that nothing offers. */
function machineHas(
  { resource, offered, unavailable, problem }: Counts,
  isRenamed: boolean,
  tables: Tables,
  node: NodeFacts,
): boolean {
  if (offered > 0 || tables.unofferedGpus.some((gpu) => gpu.isMeant && gpu.resource === resource)) return true;
  const withdrawn = tables.deviceIds.filter((each) => each.resource === resource && isWithdrawn(each));

  if (isRenamed || (withdrawn.length > 0 && withdrawn.every(({ isOfferedAgain }) => isOfferedAgain))) return false;
  // A plugin on a machine without its hardware may report counters as unhealthy, as KubeVirt does for kvm.
  if (unavailable === 0 || isCounter(resource, withdrawn[0]?.id))
    return gpuVendorOf(resource) === 'nvidia' && Boolean(node.nodeObject?.hasGpu);
  // The Node's count alone does not show a device, as its plugin may have been removed on purpose.
  return (
    withdrawn.length > 0 ||
    gpuVendorOf(resource) !== null ||
    problem === 'device-unhealthy' ||
    tables.pods.some(({ isFailingPlugin }) => isFailingPlugin)
  );
}

function withWants(rows: Counts[], tables: Tables, node: NodeFacts): ResourceRow[] {
  const demands = groupBy(
    flatMapped(tables.pods, (pod) =>
      pod.status?.containers.some(({ requests }) => requests.length > 0) && !pod.isFinished && !pod.status.isDeleted
        ? podDemandOf(pod.status).map((demand) => ({ ...demand, pod }))
        : NO_ITEMS,
    ),
    ({ resource }) => resource,
  );
  const isHeld = (resource: string): boolean =>
    tables.deviceIds.some(
      (each) => each.resource === resource && each.recorded.some(({ container }) => isKnownToLive(container.pod)),
    );
  const unscheduled = resourcesIn(node.nodeObject?.unscheduled ?? []);
  const offersGpus = rows.some(({ resource, offered }) => offered > 0 && gpuVendorOf(resource) !== null);
  return rows.map((row) => {
    const { resource, offered, problem } = row;
    const asking = demands.get(resource) ?? [];
    const asked = sum(asking.map(({ pod, amount }) => (pod.isRunning ? amount : 0)));
    const isShort = problem !== null || row.unavailable > 0;
    const isRenamed = isShort && hasSuccessor(resource, rows, tables, node);
    const mayBeDra = offered === 0 && mayUseUnreadDriver(tables.pods, node);
    const peers = (mayBeDra ? null : node.nodeObject?.peers.find((each) => each.resource === resource)) ?? null;
    const wantedBy = (): ResourceRow['wantedBy'] => {
      if (asking.length > 0 || (isShort && isHeld(resource))) return 'pod';
      if (unscheduled.includes(resource)) return 'unscheduled';
      if (peers) return 'peers';
      return isShort && machineHas(row, isRenamed, tables, node) ? 'hardware' : null;
    };
    const isByNode = row.counted !== null && row.counted.capacity > row.counted.allocatable;
    const isEarly = node.nodeState === 'joining' || (!isByNode && isStarting(node, 'devices'));
    // A new node waits longest for its GPU driver. Once GPUs are offered, a capacity of 0 is final.
    const hasAnswered = row.counted?.capacity === 0 && offersGpus && !isJustReady(node);
    const isDue = isRenamed || hasAnswered || asked > 0 || lastPluginEvent(node.kubelet, resource) !== undefined;
    const hasCome = isDue && !isStarting(node, 'registration');
    const isAwaited =
      isShort && offered === 0 && isEarly && !hasCome && !tables.pods.some(({ isFailingPlugin }) => isFailingPlugin);
    return { asked, peers, wantedBy: wantedBy(), isAwaited, ...row };
  });
}

export function resourceTable(tables: Tables, snapshot: Snapshot, node: NodeFacts): ResourceRow[] {
  const { deviceIds, unofferedGpus, ofPlugins } = tables;
  const counts = indexBy(snapshot.evidence.node?.[0]?.resources ?? [], ({ resource }) => resource);
  const checkpointed = indexBy(checkpointOf(snapshot, 'devices')?.registered ?? [], ({ resource }) => resource);
  const byResource = groupBy(
    deviceIds.filter(({ kind, isNamed }) => kind === 'devices' && isNamed),
    ({ resource }) => resource,
  );
  const unoffered = unofferedGpus.filter(({ isMeant }) => isMeant);
  const names = [
    ...counts.keys(),
    ...ofPlugins,
    ...byResource.keys(),
    ...resourcesIn(node.nodeObject?.unscheduled ?? []),
    ...resourcesIn(node.nodeObject?.peers ?? []).filter((resource) => resource.includes('/')),
  ];
  // Without the pods, a DRA driver may offer the GPU that a label shows.
  const isLabelledOnly = node.nodeObject?.hasGpu && !names.some((name) => /nvidia|gpu/i.test(name));
  if (isLabelledOnly && hasWholeList(node, 'pods')) names.push('nvidia.com/gpu');
  const rows = sortedText(names).map((resource): Counts => {
    const counted = counts.get(resource) ?? null;
    const registered = checkpointed.get(resource)?.ids.length ?? null;
    const all = byResource.get(resource) ?? [];
    const withdrawn = all.filter(isWithdrawn).map(({ id }) => id);
    const offeredIds = all.filter(({ isOffered }) => isOffered).length;
    // The Node lags behind the kubelet by some seconds, as after each restart.
    const byNode = counted
      ? counted.capacity - Math.max(counted.allocatable, node.sources.allocatable ? offeredIds : 0)
      : 0;
    const unavailable = Math.max(byNode, withdrawn.length);
    const gpus = unoffered.flatMap((gpu) => (gpu.resource === resource ? gpu.id : []));
    const ids = sortedText(withdrawn.length + gpus.length <= unavailable ? [...withdrawn, ...gpus] : withdrawn);
    // The reply leaves out devices with an empty topology, which NVIDIA's plugin never reports.
    const isComplete = node.checkpoints.includes('devices') || gpuVendorOf(resource) === 'nvidia';
    const isKnown = node.sources.allocatable && (all.length > 0 || (ofPlugins.has(resource) && isComplete));
    const offered = isKnown ? offeredIds : (counted?.allocatable ?? offeredIds);
    const isAbsent = offered === 0 && unavailable === 0 && (isKnown || counted !== null || !ofPlugins.has(resource));
    const why = (): ResourceRow['problem'] => {
      if (offered > 0) return 'device-unhealthy';
      return isAbsent && (counted || registered === null) ? 'plugin-down' : whyNone(resource, registered, node.kubelet);
    };
    const problem = isAbsent || unavailable > 0 ? why() : null;
    const unconfirmed = all.filter(({ isOfferUnconfirmed }) => isOfferUnconfirmed).length;
    return { resource, counted, registered, offered, unconfirmed, unavailable, ids, problem };
  });
  return withWants(rows, tables, node);
}
