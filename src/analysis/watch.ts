// A diff from poll to poll, with a memory of what was lost.

import { unfinishedPods } from '../evidence/life.ts';
import type { Code } from '../model/catalogue.ts';
import { without } from '../model/collections.ts';
import type { Finding } from '../model/finding.ts';
import { findingKey } from '../model/finding.ts';
import { type Holding, holdingsOf } from '../model/holding.ts';
import { podFinder } from '../model/identity.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { diff } from './diff.ts';

/** These are true as soon as they are seen. Anything else could be a pod caught in the middle of its admission. */
const IMMEDIATE: Code[] = ['pod-added', 'allocation-gained'];

/** On a node that never holds still, findings are reported after this many polls all the same. */
const MOST_POLLS_IN_DOUBT = 3;

export interface WatchState {
  /** The last view that was reported on. */
  baseline: Snapshot;
  losses: Holding[];
  /** What the last poll showed and this one has to confirm. */
  doubts: Set<string>;
  pollsInDoubt: number;
}

export function startWatch(baseline: Snapshot, losses: Holding[] = []): WatchState {
  return { baseline, losses, doubts: new Set(), pollsInDoubt: 0 };
}

/** A loss is forgotten when its pod goes, finishes or has the devices again. So memory does not grow with time. */
function stillLost(losses: Holding[], snapshot: Snapshot): Holding[] {
  if (losses.length === 0) return [];
  const find = podFinder(unfinishedPods(snapshot));
  return losses.flatMap((loss) => {
    const pod = find(loss.pod);
    if (!pod) return [];
    const regained = holdingsOf(pod).flatMap((holding) => (holding.resource === loss.resource ? holding.ids : []));
    const ids = without(loss.ids, regained);
    return ids.length > 0 ? [{ ...loss, pod, ids }] : [];
  });
}

export function advanceWatch(state: WatchState, snapshot: Snapshot): { state: WatchState; findings: Finding[] } {
  const remembered = stillLost(state.losses, snapshot);
  const { findings, losses, rebooted } = diff(state.baseline, snapshot, remembered);
  const doubts = new Set(findings.filter(({ code }) => !IMMEDIATE.includes(code)).map(findingKey));
  const isConfirmed = [...doubts].every((doubt) => state.doubts.has(doubt));
  if (!isConfirmed && state.pollsInDoubt < MOST_POLLS_IN_DOUBT) {
    return { state: { ...state, losses: remembered, doubts, pollsInDoubt: state.pollsInDoubt + 1 }, findings: [] };
  }
  return { state: startWatch(snapshot, rebooted ? [] : [...remembered, ...losses]), findings };
}
