// From a file's dumps to the snapshot of one node.

import { claimsOf } from '../../model/allocation.ts';
import { without } from '../../model/collections.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { ReadOptions } from '../request.ts';
import type { Dump } from './dump.ts';
import { type FileName, labelOf } from './name.ts';
import { type DumpChoice, describeDump, pickDump } from './pick.ts';
import { snapshotOf, withDumps } from './to-snapshot.ts';

const MUST_GATHER_REPLY = /\/nodes\/[^/]+\/podresources\.json$/;

/** What else the file says of the same moment: its evidence and, if both are asked for, the other API. */
function companionsOf(chosen: Dump, dumps: Dump[], api: 'both' | 'one'): Dump[] {
  const isAlphaList = ({ kind, api }: Dump): boolean => kind === 'listReply' && api === 'v1alpha1';
  const wantsAlpha = api === 'both' && chosen.kind === 'listReply' && chosen.api !== 'v1alpha1';
  const alpha = wantsAlpha ? dumps.filter(isAlphaList).slice(-1) : [];
  return [...alpha, ...dumps.filter((dump) => dump.kind === 'evidence')];
}

export function snapshotIn(
  dumps: Dump[],
  { path, pick: given }: FileName,
  { request: { api }, environment }: ReadOptions,
): Snapshot {
  const pick: DumpChoice | null = given ?? (api === 'v1' || api === 'v1alpha1' ? api : null);
  const chosen = pickDump(dumps, pick);
  const companions =
    typeof pick === 'number' ? [] : companionsOf(chosen, dumps, api === 'both' && pick === null ? 'both' : 'one');
  const snapshot = withDumps(snapshotOf(chosen, typeof pick === 'string' ? pick : null), companions);
  if (pick === null && dumps.length > new Set([chosen, ...companions]).size) {
    const taken = `@${dumps.indexOf(chosen) + 1} (${describeDump(chosen)})`;
    environment.tell(
      `${labelOf(path)} has ${dumps.length} dumps. Taking ${taken}; FILE@v1alpha1 or FILE@1 picks another.`,
    );
  }
  return snapshot;
}

/** must-gather's collector never writes claims. A file in its place that has a time or a claim is another program's. */
export function withoutUnwrittenClaims(snapshot: Snapshot, absolutePath: string): Snapshot {
  if (!MUST_GATHER_REPLY.test(absolutePath) || snapshot.capturedAt !== null) return snapshot;
  return claimsOf(snapshot.pods).length > 0
    ? snapshot
    : { ...snapshot, reports: without(snapshot.reports, ['claims']) };
}
