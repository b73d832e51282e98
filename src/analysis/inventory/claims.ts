// The devices of DRA drivers, each with its state and its holders.
import { groupsOf, keyOf } from '../../model/collections.ts';
import type { InventoryDevice } from '../../model/inventory.ts';
import { gripsOf } from '../conflict.ts';
import type { NodeView } from '../view.ts';
import { holdersOf } from './holders.ts';

export function claimDevices({ snapshot, holdings }: NodeView): InventoryDevice[] {
  const grips = gripsOf(holdings.filter(({ kind }) => kind === 'claims'));
  return groupsOf(grips, ({ holding, id }) => keyOf(holding.resource, id)).map((group) => ({
    node: snapshot.node,
    resource: group[0].holding.resource,
    id: group[0].id,
    numaNodes: [],
    state: 'held',
    holders: holdersOf(group),
  }));
}
