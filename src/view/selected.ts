import { filterSnapshot } from '../evidence/select.ts';
import { isActive } from '../model/filter.ts';
import type { Filter, Snapshot } from '../model/schema/snapshot.ts';
import { sharedPools, withoutPools } from './cpu-pool.ts';

/** What a filter shows of a node. The shared CPU pool goes first: in a part of the node it could not be told. */
export function selectedOf(snapshot: Snapshot, filter: Filter): Snapshot {
  return isActive(filter) ? filterSnapshot(withoutPools(snapshot, sharedPools(snapshot)), filter) : snapshot;
}
