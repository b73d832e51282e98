// ResourceClaims: which DRA devices the scheduler gave to whom.

import { claimLabel, claimsOf } from '../../model/allocation.ts';
import { compareText, type Group, groupBy, indexBy, keyOf, unique } from '../../model/collections.ts';
import { clusterNameOf } from '../../model/dra.ts';
import type { Selector } from '../../model/filter.ts';
import { recordedPods } from '../../model/pod.ts';
import type { ClaimStatus } from '../../model/schema/dra.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { EvidenceKind } from '../kind.ts';
import { claimObjectsIn, readClaims } from './parse.ts';

function sorted(claims: Iterable<ClaimStatus>): ClaimStatus[] {
  return [...claims].sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name));
}

function merge(values: ClaimStatus[][]): ClaimStatus[] {
  return sorted(indexBy(values.flat(), claimLabel).values());
}

/** All that can tie a claim to a node. `tiesOfNode` spells them alike. */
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

/** A cluster's list is indexed once, not searched for each of its nodes. */
const indexes = new WeakMap<ClaimStatus[], Map<string, Group<{ claim: ClaimStatus }>>>();

function forNode(claims: ClaimStatus[], snapshot: Snapshot): ClaimStatus[] {
  const index =
    indexes.get(claims) ??
    groupBy(
      claims.flatMap((claim) => (claim.devices.length > 0 ? tiesOfClaim(claim) : []).map((tie) => ({ tie, claim }))),
      ({ tie }) => tie,
    );
  indexes.set(claims, index);
  const name = clusterNameOf(snapshot);
  const tied = unique(tiesOfNode(snapshot)).flatMap((tie) => (index.get(tie) ?? []).map(({ claim }) => claim));
  // A pod that has moved to another node can keep its name, and its claim's.
  return sorted(unique(tied).filter(({ node }) => node === null || name === null || node === name));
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
  recognise: (document: unknown) => claimObjectsIn(document) !== null,
  parse: readClaims,
  merge,
  forNode,
  select,
};
