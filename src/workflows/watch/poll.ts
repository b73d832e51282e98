// Polling one kubelet through its outages.

import type { Coverage } from '../../analysis/report/analysis.ts';
import {
  advanceWatch,
  isSettled,
  lastFindings,
  missPoll,
  type Step,
  type WatchState,
} from '../../analysis/watch/index.ts';
import type { Standing } from '../../analysis/watch/standing.ts';
import type { NodeReader } from '../../collect/reader.ts';
import type { Source } from '../../collect/source.ts';
import type { Clock } from '../../model/clock.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeFailure, Snapshot } from '../../model/schema/snapshot.ts';
import { Interrupted, Trouble } from '../../model/trouble.ts';

/** At the end, a change that was seen only once gets its second poll after this long at most. */
const LAST_CONFIRMATION_MS = 500;

/** A node that never holds still does not keep a watch going for longer than this after its time. */
const LONGEST_OVERTIME_MS = 15_000;

export interface WatchStart {
  source: Pick<Source, 'extent' | 'gaps'>;
  snapshots: Snapshot[];
  /** What the findings on each node can rest on. */
  coverages: Coverage[];
  failures: NodeFailure[];
}

export interface Listener {
  start(first: WatchStart): void;
  /** Each view that is believed. */
  see(snapshot: Snapshot): void;
  /** `standing` is null where no incident can have begun, grown or ended. */
  report(findings: Finding[], time: number, standing: Standing | null): void;
}

export interface Watch {
  reader: NodeReader;
  onStep(step: Step): void;
  intervalMs: number;
  waitMs: number;
  clock: Clock;
  /** When it is over, by the monotonic clock. */
  endsAtMs: number;
  /** Ctrl-C. */
  signal: AbortSignal;
}

async function poll(state: WatchState, { reader, clock, waitMs, signal, endsAtMs }: Watch): Promise<Step> {
  try {
    const { snapshot, isStale } = await reader.look(signal.aborted || clock.monotonic() >= endsAtMs);
    if (isStale) return { state: { ...state, isStale }, findings: [] };
    return advanceWatch({ ...state, isStale: false }, { snapshot, atMs: clock.monotonic(), waitMs });
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const missed = missPoll(state, `No answer: ${error.message}.`);
    return error instanceof Interrupted ? { ...missed, findings: [] } : missed;
  }
}

/** Gives the last state. */
export async function watchFrom(first: WatchState, watch: Watch): Promise<WatchState> {
  const { clock, signal, intervalMs, endsAtMs } = watch;
  let state = first;
  const pollAfter = async (ms: number, until?: AbortSignal): Promise<void> => {
    await clock.sleep(ms, until);
    const step = await poll(state, watch);
    state = step.state;
    watch.onStep(step);
  };
  const isUndecided = (): boolean =>
    !state.isDown &&
    (state.doubts.size > 0 ||
      ((state.isStale || state.deferred.pending.size > 0) && isSettled(state) && !signal.aborted));

  // The end cuts a sleep short, so the last poll covers the time up to it.
  do await pollAfter(Math.min(intervalMs, endsAtMs - clock.monotonic()), signal);
  while (!signal.aborted && clock.monotonic() < endsAtMs);
  const latestMs = clock.monotonic() + LONGEST_OVERTIME_MS;
  while (isUndecided() && clock.monotonic() < latestMs) await pollAfter(Math.min(intervalMs, LAST_CONFIRMATION_MS));
  watch.onStep({ state, findings: lastFindings(state) });
  return state;
}
