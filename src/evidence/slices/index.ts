// ResourceSlices: the devices that DRA drivers offer on a node.

import { claimEntries, claimsOf } from '../../model/allocation.ts';
import { compareText, type Group, groupBy, groupsOf, indexBy, keyOf } from '../../model/collections.ts';
import { clusterNameOf } from '../../model/dra.ts';
import type { Selector } from '../../model/filter.ts';
import type { Slice } from '../../model/schema/dra.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { EvidenceKind } from '../kind.ts';
import { readSlices, sliceObjectsIn } from './parse.ts';

function poolKey({ driver, pool }: { driver: string | null; pool: string | null }): string {
  return keyOf(driver, pool);
}

/** A driver that changes its pool raises the generation, and the older slices linger for a while. */
function merge(values: Slice[][]): Slice[] {
  const latest = [...indexBy(values.flat(), ({ name, node }) => keyOf(name, node)).values()];
  return groupsOf(latest, poolKey)
    .flatMap((pool) => {
      const newest = pool.reduce((most, { generation }) => Math.max(most, generation), 0);
      return pool.filter(({ generation }) => generation === newest);
    })
    .sort((a, b) => compareText(a.name, b.name));
}

type Index = Record<'byNode' | 'byPool', Map<string | null, Group<Slice>>>;

/** A cluster's list is split once, not searched for each of its nodes. */
const indexes = new WeakMap<Slice[], Index>();

function indexOf(slices: Slice[]): Index {
  const tied = (): Slice[] => slices.filter(({ node }) => node !== null);
  const index = indexes.get(slices) ?? {
    byNode: groupBy(tied(), ({ node }) => node),
    byPool: groupBy(tied(), poolKey),
  };
  indexes.set(slices, index);
  return index;
}

/** A host name need not be the Node's name, so the node is also told by the pools that its pods have devices of. */
function forNode(slices: Slice[], snapshot: Snapshot): Slice[] | null {
  const { byNode, byPool } = indexOf(slices);
  const name = clusterNameOf(snapshot);
  if (name !== null || byNode.size === 0) return byNode.get(name) ?? [];
  const entries = claimEntries(claimsOf(snapshot.pods));
  const [used] = entries.flatMap(({ device }) => byPool.get(poolKey(device))?.[0] ?? []);
  const isOnlyChoice = snapshot.node === null && entries.length === 0 && byNode.size === 1;
  const [only] = isOnlyChoice ? byNode.values() : [];
  return byNode.get(snapshot.node) ?? byNode.get(used?.node ?? null) ?? only ?? null;
}

export const slicesEvidence: EvidenceKind<Slice[]> = {
  scope: 'cluster',
  recognise: (document: unknown) => sliceObjectsIn(document) !== null,
  parse: readSlices,
  merge,
  forNode,
  select: (slices: Slice[], selects: Selector) => slices.filter(({ driver }) => selects.resource(driver)),
};
