// ResourceClaim objects to the little that podres keeps of them. It is the same in v1, v1beta2 and v1beta1.
import * as v from 'valibot';
import { isTree, objectsOf, type Tree } from '../../formats/tree.ts';
import { textOrNull, validated } from '../../formats/validate.ts';
import type { ClaimStatus } from '../../model/schema/dra.ts';
import { text } from '../../model/schema/fields.ts';

const result = v.object({
  request: text,
  driver: text,
  pool: text,
  device: text,
  adminAccess: v.nullish(v.boolean(), false),
  shareID: textOrNull,
});

const field = v.object({ key: text, operator: text, values: v.nullish(v.array(text), []) });
const term = v.object({ matchFields: v.nullish(v.array(field), []) });
const consumer = v.object({ resource: text, name: text, uid: text });

const allocation = v.object({
  devices: v.nullish(v.object({ results: v.nullish(v.array(result), []) }), {}),
  nodeSelector: v.nullish(v.object({ nodeSelectorTerms: v.nullish(v.array(term), []) }), {}),
});

const claimObject = v.object({
  metadata: v.object({ name: text, namespace: v.nullish(text, 'default') }),
  status: v.nullish(
    v.object({
      allocation: v.nullish(allocation, {}),
      reservedFor: v.nullish(v.array(consumer), []),
    }),
    {},
  ),
});

function statusOf({ metadata, status }: v.InferOutput<typeof claimObject>): ClaimStatus {
  const { devices, nodeSelector } = status.allocation;
  const [node = null, ...others] = nodeSelector.nodeSelectorTerms
    .flatMap(({ matchFields }) => matchFields)
    .flatMap(({ key, operator, values }) => (key === 'metadata.name' && operator === 'In' ? values : []));
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    node: others.length > 0 ? null : node,
    pods: status.reservedFor.flatMap(({ resource, name, uid }) => (resource === 'pods' ? { name, uid } : [])),
    devices: devices.results.map(({ adminAccess, shareID, ...named }) => ({
      ...named,
      isAdmin: adminAccess,
      shareId: shareID || null,
    })),
  };
}

export function claimObjectsIn(document: unknown): unknown[] | null {
  const hasRequests = ({ spec }: Tree): boolean => isTree(spec) && isTree(spec.devices);
  return objectsOf('ResourceClaim', document, hasRequests);
}

export function readClaims(document: unknown): ClaimStatus[] {
  const items = claimObjectsIn(document) ?? [];
  return validated('list of claims', v.object({ items: v.array(claimObject) }), { items }).items.map(statusOf);
}
