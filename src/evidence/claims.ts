// ResourceClaims: which DRA devices the scheduler gave to whom. These fields are the same in v1, v1beta2 and v1beta1.
import * as v from 'valibot';
import { isTree } from '../formats/tree.ts';
import { listOf, objectReader, optionalObject, textOrNull } from '../formats/validate.ts';
import { claimLabel, claimsOf } from '../model/allocation.ts';
import { compareText, groupBy, indexBy, keyOf, oncePerObject, unique } from '../model/collections.ts';
import { clusterNameOf } from '../model/dra.ts';
import type { Selector } from '../model/filter.ts';
import { recordedPods } from '../model/pod.ts';
import type { ClaimStatus } from '../model/schema/dra.ts';
import { text } from '../model/schema/fields.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { EvidenceKind } from './kind.ts';

const result = v.object({
  request: text,
  driver: text,
  pool: text,
  device: text,
  adminAccess: v.nullish(v.boolean(), false),
  shareID: textOrNull,
  tolerations: listOf(v.object({ key: textOrNull, operator: textOrNull, value: textOrNull, effect: textOrNull })),
  skipNodeOperations: listOf(text),
});

const field = v.object({ key: text, operator: text, values: listOf(text) });
const term = v.object({ matchFields: listOf(field) });
const consumer = v.object({ resource: text, name: text, uid: text });

const allocation = optionalObject({
  devices: optionalObject({ results: listOf(result) }),
  nodeSelector: optionalObject({ nodeSelectorTerms: listOf(term) }),
});

const claimObject = v.object({
  metadata: v.object({ name: text, namespace: v.nullish(text, 'default') }),
  status: optionalObject({ allocation, reservedFor: listOf(consumer) }),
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
    devices: devices.results.map(({ adminAccess, shareID, tolerations, skipNodeOperations, ...named }) => ({
      ...named,
      isAdmin: adminAccess,
      shareId: shareID || null,
      tolerations: tolerations.map(({ key, operator, value, effect }) => ({
        key: key || null,
        value: operator === 'Exists' ? null : (value ?? ''),
        effect: effect || null,
      })),
      skipsPrepare: skipNodeOperations.some((name) => name === '*' || name === 'NodePrepareResources'),
    })),
  };
}

function sorted(claims: Iterable<ClaimStatus>): ClaimStatus[] {
  return [...claims].sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name));
}

/** The keys that can link a claim to a node. `tiesOfNode` makes the same keys. */
function tiesOfClaim(claim: ClaimStatus): string[] {
  const { namespace, node, pods, devices } = claim;
  return [
    keyOf('claim', claimLabel(claim)),
    ...(node === null ? [] : [keyOf('node', node)]),
    ...pods.map(({ name }) => keyOf('pod', namespace, name)),
    ...unique(devices.map(({ driver, pool, device }) => keyOf('device', driver, pool, device))),
  ];
}

function tiesOfNode(snapshot: Snapshot): string[] {
  const pods = recordedPods(snapshot);
  const statuses = snapshot.podList ?? [];
  const named = statuses.flatMap(({ namespace, claimNames }) => claimNames.map(({ name }) => ({ namespace, name })));
  return [
    ...[...claimsOf(pods), ...named].map((claim) => keyOf('claim', claimLabel(claim))),
    keyOf('node', clusterNameOf(snapshot) ?? snapshot.node),
    ...[...pods, ...statuses].map(({ namespace, name }) => keyOf('pod', namespace, name)),
    ...(snapshot.evidence.slices ?? []).flatMap(({ driver, pool, devices }) =>
      devices.map(({ name }) => keyOf('device', driver, pool, name)),
    ),
  ];
}

const indexOf = oncePerObject((claims: ClaimStatus[]) => {
  const allocated = claims.filter(({ devices }) => devices.length > 0);
  const ties = allocated.flatMap((claim) => tiesOfClaim(claim).map((tie) => ({ tie, claim })));
  return groupBy(ties, ({ tie }) => tie);
});

function forNode(claims: ClaimStatus[], snapshot: Snapshot): ClaimStatus[] {
  const name = clusterNameOf(snapshot);
  const ties = unique(tiesOfNode(snapshot)).flatMap((tie) => indexOf(claims).get(tie) ?? []);
  // A pod that has moved to another node can keep its name, and its claim's.
  return sorted(unique(ties.map(({ claim }) => claim)).filter(({ node }) => !node || !name || node === name));
}

function select(claims: ClaimStatus[], selects: Selector): ClaimStatus[] {
  return claims.flatMap((claim) => {
    const pods = claim.pods.filter(({ name }) => selects.pod(claim.namespace, name));
    const devices = claim.devices.filter(({ driver }) => selects.resource(driver));
    const isChosen = pods.length > 0 || selects.pod(claim.namespace, null);
    return isChosen && devices.length > 0 ? { ...claim, pods, devices } : [];
  });
}

export const claimsEvidence: EvidenceKind<ClaimStatus[]> = {
  scope: 'cluster',
  ...objectReader('ResourceClaim', claimObject, statusOf, ({ spec }) => isTree(spec) && isTree(spec.devices)),
  merge: (values) => sorted(indexBy(values.flat(), claimLabel).values()),
  forNode,
  select,
};
