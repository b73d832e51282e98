// The Node object, and what only the whole cluster shows about a node: its peers, and the pods that wait for it.

import * as v from 'valibot';
import { isTree, type Tree } from '../formats/tree.ts';
import { listOf, mapOf, objectReader, optionalObject, quantity, textOrNull } from '../formats/validate.ts';
import { resourcesIn } from '../model/allocation.ts';
import { msOf } from '../model/clock.ts';
import { compareText, groupBy, groupsOf, indexBy, keyOf, oncePer, sortedText, without } from '../model/collections.ts';
import { wholeDeviceCount } from '../model/dra.ts';
import type { Slice } from '../model/schema/dra.ts';
import { JOINING_MS, type NodeStatus } from '../model/schema/node.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { gpuVendorOf, isCounter, isDeviceResource, withdrawsHeldDevices } from '../model/vendors.ts';
import type { EvidenceKind } from './kind.ts';

const counts = v.nullish(mapOf(quantity), {});
const times = { lastHeartbeatTime: textOrNull, lastTransitionTime: textOrNull };
const conditions = listOf(v.object({ type: textOrNull, status: v.unknown(), message: textOrNull, ...times }));
const nodeInfo = optionalObject({ kubeletVersion: textOrNull, bootID: textOrNull, operatingSystem: textOrNull });
const taints = listOf(v.object({ key: textOrNull }));
const labels = v.nullish(v.custom<Tree>(isTree), {});

const nodeObject = v.object({
  metadata: v.object({ name: v.string(), creationTimestamp: textOrNull, deletionTimestamp: textOrNull, labels }),
  spec: optionalObject({ unschedulable: v.nullish(v.boolean(), false), taints }),
  status: optionalObject({ capacity: counts, allocatable: counts, conditions, nodeInfo }),
});

/** Set by the cluster autoscaler, Karpenter, the cloud controller, AWS's termination handler and GKE. */
const LEAVING_TAINT =
  /^(ToBeDeletedByClusterAutoscaler|karpenter\.sh\/disrupt(ed|ion)|node\.cloudprovider\.kubernetes\.io\/shutdown|node\.kubernetes\.io\/out-of-service|aws-node-termination-handler\/.*|cloud\.google\.com\/impending-node-termination)$/;

/** The labels that choose how a node's GPUs are partitioned, shared or used, each with the values that change nothing. */
const GPU_SETTINGS: Record<string, string[]> = {
  'nvidia.com/mig.config': ['all-disabled'],
  'nvidia.com/device-plugin.config': [],
  'nvidia.com/gpu.replicas': ['0', '1'],
  'nvidia.com/gpu.workload.config': ['container'],
  'nvidia.com/gpu.deploy.device-plugin': ['true'],
  'nvidia.com/gpu.deploy.operands': ['true'],
  'cloud.google.com/gke-gpu-partition-size': [],
  'cloud.google.com/gke-max-shared-clients-per-gpu': [],
};

export const INSTANCE_TYPE = 'node.kubernetes.io/instance-type';

function factsOfLabels(labels: Tree): Pick<NodeStatus, 'instanceType' | 'gpuSettings' | 'hasGpu' | 'isPluginPaused'> {
  const label = (name: string): string => String(labels[name] ?? '');
  const type = label(INSTANCE_TYPE) || label('beta.kubernetes.io/instance-type');
  const plugin = label('nvidia.com/gpu.deploy.device-plugin') || 'true';
  const settings = [
    ...Object.entries(GPU_SETTINGS).flatMap(([name, neutral]) => without([label(name)], neutral)),
    /MIG-.*|SHARED$/.exec(label('nvidia.com/gpu.product'))?.[0],
    // On GKE, these machine types get their GPUs from the node pool.
    /^(n1|custom)-/.test(type) && label('cloud.google.com/gke-nodepool'),
  ];
  const isGkeGpu =
    label('cloud.google.com/gke-accelerator').startsWith('nvidia') && !label('gke-no-default-nvidia-gpu-device-plugin');
  return {
    // k3s and RKE2 give their own name to every node, whatever its hardware.
    instanceType: /^(k3s|rke2|)$/.test(type) ? null : type,
    gpuSettings: settings.filter(Boolean).join() || null,
    hasGpu:
      (label('nvidia.com/gpu.present') === 'true' || isGkeGpu) &&
      plugin === 'true' &&
      label('nvidia.com/gpu.deploy.operands') !== 'false' &&
      !label('nvidia.com/gpu.workload.config').startsWith('vm-'),
    isPluginPaused: plugin.startsWith('paused'),
  };
}

function statusOf({ metadata, spec, status }: v.InferOutput<typeof nodeObject>): NodeStatus {
  const resources = Object.entries(status.capacity)
    .filter(([resource]) => resource.includes('/'))
    .map(([resource, capacity]) => ({ resource, capacity, allocatable: status.allocatable[resource] ?? capacity }));

  // Other programs add conditions with heartbeats of their own.
  const ready = status.conditions.find(({ type }) => type === 'Ready');
  return {
    name: metadata.name,
    kubeletVersion: status.nodeInfo.kubeletVersion || null,
    bootId: status.nodeInfo.bootID || null,
    operatingSystem: status.nodeInfo.operatingSystem || null,
    isReady: ready ? String(ready.status).toLowerCase() === 'true' : null,
    readyChangedAt: ready?.lastTransitionTime ?? null,
    createdAt: metadata.creationTimestamp,
    isCordoned: spec.unschedulable,
    isLeaving:
      metadata.deletionTimestamp !== null ||
      spec.taints.some(({ key }) => LEAVING_TAINT.test(key ?? '')) ||
      /node is shutting down/.test(ready?.message ?? ''),
    ...factsOfLabels(metadata.labels),
    unscheduled: [],
    peers: [],
    listedAt: null,
    reportedAt: ready?.lastHeartbeatTime ?? null,
    resources: resources.sort((a, b) => compareText(a.resource, b.resource)),
  };
}

/** The host name may differ from the Node's name, and kind's nodes share one boot ID. So only a single match counts. */
function forNode(nodes: NodeStatus[], { node, bootId }: Snapshot): NodeStatus[] | null {
  const candidates = [
    nodes.filter(({ name }) => name === node),
    nodes.filter((each) => bootId !== null && each.bootId === bootId),
    node === null && bootId === null ? nodes : [],
  ];
  return candidates.find((matches) => matches.length === 1) ?? null;
}

/** The limit for each resource. A queue can be of any length, and each node that should offer it gets a copy. */
const MOST_UNSCHEDULED = 3;

/**
 * Finds the pods that wait for a resource which no node offers. Each is added to the nodes that name the resource, or
 * else to the nodes whose plugin's pod does not run, or else to the first node.
 */
function withUnscheduled(nodes: NodeStatus[], pods: PodStatus[]): NodeStatus[] {
  const waiting = pods.filter(
    ({ node, phase, reason, isDeleted }) => node === null && phase === 'Pending' && !reason && !isDeleted,
  );
  const names = new Set(nodes.map(({ name }) => name));
  // A Node that was not read may offer it.
  if (waiting.length === 0 || pods.some(({ node }) => node !== null && !names.has(node))) return nodes;
  const offered = new Set([
    ...nodes.flatMap(({ resources }) => resourcesIn(resources.filter(({ allocatable }) => allocatable > 0))),
    // DRA can provide a resource that is on no Node. Where a plugin has stopped, its running pods show that.
    ...pods.flatMap(({ containers, phase }) =>
      containers.flatMap(({ claimedResources, requests }) =>
        phase === 'Running' ? [...claimedResources, ...resourcesIn(requests)] : [],
      ),
    ),
  ]);
  const unmet = waiting.flatMap(({ namespace, name, containers }) => {
    const asked = containers.flatMap(({ requests }) => requests.filter(({ count }) => count > 0));
    return resourcesIn(asked).flatMap((resource) => (offered.has(resource) ? [] : { namespace, name, resource }));
  });
  const failing = new Set(
    pods.flatMap(({ provides, node, containers }) =>
      provides && !containers.some(({ state }) => state === 'running') ? node : [],
    ),
  );
  const added = groupsOf(unmet, ({ resource }) => resource).flatMap((group) => {
    const naming = nodes.filter(({ resources }) => resourcesIn(resources).includes(group[0].resource));
    const homes =
      [naming, nodes.filter(({ name }) => failing.has(name))].find((each) => each.length > 0) ?? nodes.slice(0, 1);
    return homes.map((node) => ({ node, pods: group.slice(0, MOST_UNSCHEDULED) }));
  });
  const byNode = groupBy(added, ({ node }) => node);
  return nodes.map((node) => ({ ...node, unscheduled: byNode.get(node)?.flatMap((each) => each.pods) ?? [] }));
}

const FEWEST_PEERS = 3;
const SHARE_OF_PEERS = 3 / 4;

/** Each resource or DRA driver of which the node offers any, with the number of its devices. */
function deviceCounts({ resources }: NodeStatus, slices: Slice[]): [string, number][] {
  const ofPlugins = resources.filter(({ resource, allocatable }) => allocatable > 0 && isDeviceResource(resource));
  const ofDrivers = [...groupBy(slices, ({ driver }) => driver)]
    .map(([resource, group]) => ({ resource, capacity: wholeDeviceCount(group.flatMap(({ devices }) => devices)) }))
    .filter(({ resource, capacity }) => capacity > 0 && !withdrawsHeldDevices(resource));
  return [...ofPlugins, ...ofDrivers].map(({ resource, capacity }) => [resource, capacity]);
}

interface Usual {
  /** The median. */
  count: number;
  /** Whether half of the nodes have exactly that count. Some counts follow the load of a node, and differ on every node. */
  isShared: boolean;
  nodesAbove: Map<number, number>;
}

/** `holders` leaves out the nodes that have none. */
function usualOf(holders: [string, number][], nodeCount: number): Usual {
  const sorted = holders.map(([, count]) => count).sort((a, b) => a - b);
  const count = sorted.at(-Math.ceil(nodeCount / 2)) ?? 0;
  const isShared = count === 0 || sorted.filter((each) => each === count).length * 2 >= nodeCount - 1;
  return { count, isShared, nodesAbove: new Map([0, ...sorted].map((each, index) => [each, sorted.length - index])) };
}

/** Whether a different count is more likely a setting than a device. */
function isSetting(resource: string, own: number, usual: number, { gpuSettings }: NodeStatus): boolean {
  if (own === 0 || usual === 0) return false;
  // A count this large is units of memory, or a limit on the users of one device.
  if (usual >= 1000 || isCounter(resource)) return true;
  // Time slicing multiplies the count, and not every installation labels it.
  return gpuVendorOf(resource) !== null && gpuSettings === null && usual % own === 0 && usual > Math.min(8, 2 * own);
}

/** Adds to `peers` what each node of a group lacks. `counts` has either the GPUs of each, or its other devices. */
function compareGroup(counts: Map<NodeStatus, [string, number][]>): void {
  const byResource = groupBy([...counts.values()].flat(), ([resource]) => resource);
  const usual = new Map([...byResource].map(([resource, holders]) => [resource, usualOf(holders, counts.size)]));
  const expected = [...usual].filter(([, { count, isShared }]) => count > 0 && isShared);
  const total = counts.size - 1;
  for (const [node, own] of counts) {
    const hasSubstitute = own.some(([resource, has]) => {
      const { count = 0, isShared } = usual.get(resource) ?? {};
      return isShared && has > count && !isSetting(resource, has, count, node);
    });
    for (const [resource, { count, nodesAbove }] of hasSubstitute ? [] : expected) {
      const has = own.find(([name]) => name === resource)?.[1] ?? 0;
      const withMore = nodesAbove.get(has) ?? 0;
      const isOdd = has < count && withMore >= Math.max(FEWEST_PEERS, total * SHARE_OF_PEERS);
      if (isOdd && !isSetting(resource, has, count, node)) node.peers.push({ resource, count, withMore, total });
    }
  }
}

/** Peers have the same instance type. For GPUs they also have the same settings. */
function withPeers(all: NodeStatus[], slices: Slice[]): NodeStatus[] {
  const slicesByNode = groupBy(slices, ({ node }) => node);
  const nodes = all.map((node): NodeStatus => ({ ...node, peers: [] }));
  const typed = nodes.filter(({ instanceType }) => instanceType !== null);
  const allCountsOf = oncePer((node: NodeStatus) => deviceCounts(node, slicesByNode.get(node.name) ?? []));
  const isGpu = oncePer((resource: string) => gpuVendorOf(resource) !== null);
  for (const areGpus of [true, false]) {
    const countsOf = (node: NodeStatus): [string, number][] =>
      allCountsOf(node).filter(([name]) => isGpu(name) === areGpus);
    for (const group of groupsOf(typed, (node) => keyOf(node.instanceType, areGpus ? node.gpuSettings : null)))
      compareGroup(new Map(group.map((node) => [node, countsOf(node)])));
  }
  return nodes;
}

/** A saved list has no date, and a node's own heartbeat can be five minutes old. That matters only for a new node. */
function withListTime(nodes: NodeStatus[]): NodeStatus[] {
  const listedAt = sortedText(nodes.flatMap(({ reportedAt }) => reportedAt ?? [])).at(-1) ?? null;
  const isNew = ({ reportedAt, readyChangedAt, createdAt }: NodeStatus): boolean =>
    [readyChangedAt, createdAt].some((time) => msOf(reportedAt) - msOf(time) < JOINING_MS);
  return nodes.map((node) => (isNew(node) ? { ...node, listedAt } : node));
}

export function withOtherNodes(nodes: NodeStatus[], pods: PodStatus[] = [], slices: Slice[] = []): NodeStatus[] {
  return withListTime(withPeers(withUnscheduled(nodes, pods), slices));
}

export const nodeEvidence: EvidenceKind<NodeStatus[]> = {
  scope: 'cluster',
  ...objectReader('Node', nodeObject, statusOf, ({ status }) => isTree(status) && 'nodeInfo' in status),
  merge: (values) => [...indexBy(values.flat(), ({ name }) => name).values()],
  forNode,
  select: (nodes, selects) =>
    nodes.map((node) => ({
      ...node,
      resources: node.resources.filter(({ resource }) => selects.resource(resource)),
      peers: node.peers.filter(({ resource }) => selects.resource(resource)),
      unscheduled: node.unscheduled.filter(
        ({ namespace, name, resource }) => selects.pod(namespace, name) && selects.resource(resource),
      ),
    })),
};
