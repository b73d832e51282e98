// The Node object: the kubelet's version, and how much of each resource it has and offers.
import * as v from 'valibot';
import { isTree, objectsOf, type Tree } from '../formats/tree.ts';
import { mapOf, quantity, textOrNull, validated } from '../formats/validate.ts';
import { compareText, indexBy } from '../model/collections.ts';
import type { NodeStatus } from '../model/schema/node.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { EvidenceKind } from './kind.ts';

const counts = v.nullish(mapOf(quantity), {});

const objectSchema = v.object({
  metadata: v.object({ name: v.string() }),
  spec: v.nullish(v.object({ unschedulable: v.nullish(v.boolean(), false) }), {}),
  status: v.nullish(
    v.object({
      capacity: counts,
      allocatable: counts,
      conditions: v.nullish(
        v.array(v.object({ type: textOrNull, status: v.unknown(), lastHeartbeatTime: textOrNull })),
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

function nodeObjects(document: unknown): unknown[] | null {
  return objectsOf('Node', document, ({ status }: Tree) => isTree(status) && 'nodeInfo' in status);
}

function statusOf({ metadata, spec, status }: v.InferOutput<typeof objectSchema>): NodeStatus {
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
    isCordoned: spec.unschedulable,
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

export const nodeEvidence: EvidenceKind<NodeStatus[]> = {
  scope: 'cluster',
  recognise: (document) => nodeObjects(document) !== null,
  parse: readNodes,
  merge: (values) => [...indexBy(values.flat(), ({ name }) => name).values()],
  forNode,
  select: (nodes, selects) =>
    nodes.map((node) => ({ ...node, resources: node.resources.filter(({ resource }) => selects.resource(resource)) })),
};
