// The Node object: the kubelet's version, and how much of each resource it has and offers.
import * as v from 'valibot';
import { isTree, objectsOf, type Tree } from '../formats/tree.ts';
import { mapOf, quantity, textOrNull, validated } from '../formats/validate.ts';
import { resourcesIn } from '../model/allocation.ts';
import { compareText, groupBy, groupsOf, indexBy } from '../model/collections.ts';
import type { NodeStatus } from '../model/schema/node.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { EvidenceKind } from './kind.ts';

/** For each resource. A queue can be of any length, and each node that should offer the resource gets a copy. */
const MOST_UNSCHEDULED = 3;

const counts = v.nullish(mapOf(quantity), {});

const objectSchema = v.object({
  metadata: v.object({
    name: v.string(),
    creationTimestamp: textOrNull,
    deletionTimestamp: textOrNull,
    labels: v.nullish(
      v.object({
        'nvidia.com/gpu.present': v.optional(v.unknown()),
        'nvidia.com/gpu.deploy.device-plugin': v.optional(v.unknown()),
      }),
      {},
    ),
  }),
  spec: v.nullish(
    v.object({
      unschedulable: v.nullish(v.boolean(), false),
      taints: v.nullish(v.array(v.object({ key: textOrNull })), []),
    }),
    {},
  ),
  status: v.nullish(
    v.object({
      capacity: counts,
      allocatable: counts,
      conditions: v.nullish(
        v.array(
          v.object({
            type: textOrNull,
            status: v.unknown(),
            message: textOrNull,
            lastHeartbeatTime: textOrNull,
            lastTransitionTime: textOrNull,
          }),
        ),
        [],
      ),
      nodeInfo: v.nullish(
        v.object({ kubeletVersion: textOrNull, bootID: textOrNull, operatingSystem: textOrNull }),
        {},
      ),
    }),
    {},
  ),
});

/** Of the cluster autoscaler, Karpenter, the cloud controller, AWS's termination handler and GKE. */
const LEAVING_TAINT =
  /^(ToBeDeletedByClusterAutoscaler|karpenter\.sh\/disrupt(ed|ion)|node\.cloudprovider\.kubernetes\.io\/shutdown|node\.kubernetes\.io\/out-of-service|aws-node-termination-handler\/.*|cloud\.google\.com\/impending-node-termination)$/;

function nodeObjects(document: unknown): unknown[] | null {
  return objectsOf('Node', document, ({ status }: Tree) => isTree(status) && 'nodeInfo' in status);
}

function statusOf({ metadata, spec, status }: v.InferOutput<typeof objectSchema>): NodeStatus {
  const resources = Object.entries(status.capacity)
    .filter(([resource]) => resource.includes('/'))
    .map(([resource, capacity]) => ({ resource, capacity, allocatable: status.allocatable[resource] ?? capacity }));
  const { labels } = metadata;
  const plugin = String(labels['nvidia.com/gpu.deploy.device-plugin'] ?? true);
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
    hasGpu: String(labels['nvidia.com/gpu.present']) === 'true' && plugin === 'true',
    isPluginPaused: plugin.startsWith('paused'),
    unscheduled: [],
    reportedAt: ready?.lastHeartbeatTime ?? null,
    resources: resources.sort((a, b) => compareText(a.resource, b.resource)),
  };
}

export function readNodes(document: unknown): NodeStatus[] {
  const items = nodeObjects(document) ?? [];
  return validated('Node', v.object({ items: v.array(objectSchema) }), { items }).items.map(statusOf);
}

/** A host name need not be the Node's name, and the nodes of kind share one boot ID: only a single match counts. */
function forNode(nodes: NodeStatus[], { node, bootId }: Snapshot): NodeStatus[] | null {
  const candidates = [
    nodes.filter(({ name }) => name === node),
    nodes.filter((each) => bootId !== null && each.bootId === bootId),
    node === null && bootId === null ? nodes : [],
  ];
  return candidates.find((matches) => matches.length === 1) ?? null;
}

/**
 * Gives the pods that wait for a resource which no node offers to the nodes that should offer it: those that name it,
 * or else those whose plugin's pod does not run, or else the first.
 */
export function withUnscheduled(nodes: NodeStatus[], pods: PodStatus[]): NodeStatus[] {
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
  const unmet = waiting.flatMap(({ namespace, name, containers }) =>
    resourcesIn(
      containers.flatMap(({ requests }) =>
        requests.filter(({ resource, count }) => count > 0 && !offered.has(resource)),
      ),
    ).map((resource) => ({ namespace, name, resource })),
  );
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

export const nodeEvidence: EvidenceKind<NodeStatus[]> = {
  scope: 'cluster',
  recognise: (document) => nodeObjects(document) !== null,
  parse: readNodes,
  merge: (values) => [...indexBy(values.flat(), ({ name }) => name).values()],
  forNode,
  select: (nodes, selects) =>
    nodes.map((node) => ({
      ...node,
      resources: node.resources.filter(({ resource }) => selects.resource(resource)),
      unscheduled: node.unscheduled.filter(
        ({ namespace, name, resource }) => selects.pod(namespace, name) && selects.resource(resource),
      ),
    })),
};
