// Adding to the record of one node.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type Boot, type Clock, SMALLEST_STEP_MS } from '../model/clock.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { saveFile } from './files.ts';
import type { History } from './history.ts';
import { entryName, type Position, uptimeName, watchedName } from './history-names.ts';
import { type Keeping, prune } from './history-prune.ts';
import { endOf, newStretch, type Stretch, stepBetween } from './history-stretches.ts';

const SHORTEST_MARK_MS = 1000;
const LONGEST_PRUNE_MS = 600_000;

export interface Writing extends Keeping {
  /** A longer time between two polls means that nobody was watching: the process was stopped. */
  longestPauseMs: number;
  clock: Clock;
  boot(): Boot | null;
  /** The clock was set forward by this much, or back if it is negative. */
  onStep(stepMs: number): void;
}

export interface PolledState {
  snapshot: Snapshot;
  kubelet: 'up' | 'down';
  /** If not, it is saved only where a stretch begins. */
  isNew: boolean;
}

export interface HistoryWriter {
  /**
   * The node was polled just now; `entry` is null if that poll is not believed. False if the record lacks this moment.
   * A write that fails ends the stretch, so the record never claims a time whose state it lacks.
   */
  note(entry: PolledState | null): boolean;
  close(): void;
}

interface OpenStretch extends Stretch {
  /** The wall clock less the monotonic one, at its start. */
  offsetMs: number;
  lastEntryAt: number;
  markedUntil: number | null;
}

export function historyWriter({ directory, stretches }: History, writing: Writing): HistoryWriter {
  const { clock, keepMs, longestPauseMs } = writing;
  let last: Stretch | undefined = stretches.at(-1);
  let open: OpenStretch | null = null;
  let prunedAtMs = Number.NEGATIVE_INFINITY;
  let hasToldStep = false;
  const pathOf = (name: string): string => join(directory, name);

  const mark = (stretch: OpenStretch): void => {
    const { series, from, until, markedUntil } = stretch;
    if (until === markedUntil) return;
    writeFileSync(pathOf(watchedName(from, endOf(stretch))), '');
    stretch.markedUntil = until;
    if (markedUntil !== null) rmSync(pathOf(watchedName(from, { series, time: markedUntil })), { force: true });
  };

  const close = (): void => {
    const ended = open;
    open = null;
    if (ended) mark(ended);
  };

  const pruneIfDue = (present: Stretch): void => {
    if (clock.monotonic() - prunedAtMs < Math.min(keepMs / 10, LONGEST_PRUNE_MS)) return;
    prunedAtMs = clock.monotonic();
    prune(directory, present, writing);
  };

  const save = ({ snapshot, kubelet }: PolledState, position: Position): void =>
    saveFile(pathOf(entryName(position, kubelet)), gzipSync(JSON.stringify(snapshot)), false);

  const begin = (entry: PolledState, time: number, offsetMs: number): void => {
    const sinceMs = last ? time - last.until : 1;
    const start = { series: (last?.series ?? 0) + (sinceMs > 0 ? 0 : 1), time };
    const stretch = { ...newStretch(start, writing.boot()), offsetMs, lastEntryAt: time, markedUntil: null };
    const stepMs = (last && stepBetween(last, stretch)) || (sinceMs < -SMALLEST_STEP_MS ? sinceMs : 0);
    if (stepMs !== 0 && !hasToldStep) writing.onStep(stepMs);
    hasToldStep ||= stepMs !== 0;
    mkdirSync(directory, { recursive: true });
    const uptime = stretch.boot && pathOf(uptimeName(start, stretch.boot));
    try {
      if (uptime) writeFileSync(uptime, '');
      save(entry, start);
    } catch (error) {
      if (uptime) rmSync(uptime, { force: true });
      // It may be the record that fills the disk.
      pruneIfDue(stretch);
      throw error;
    }
    last = open = stretch;
    hasToldStep = false;
  };

  const extend = (stretch: OpenStretch, entry: PolledState | null, time: number): void => {
    // A step too small to be told from jitter must not change the order.
    const until = Math.max(time, stretch.until, entry?.isNew ? stretch.lastEntryAt + 1 : 0);
    if (entry?.isNew) {
      save(entry, { series: stretch.series, time: until });
      stretch.lastEntryAt = until;
    }
    stretch.until = until;
  };

  const note = (entry: PolledState | null): boolean => {
    const time = clock.now();
    const offsetMs = time - clock.monotonic();
    if (open && (Math.abs(offsetMs - open.offsetMs) > SMALLEST_STEP_MS || time - open.until > longestPauseMs)) close();
    if (open) extend(open, entry, time);
    else if (entry) begin(entry, time, offsetMs);
    if (!open) return false;
    if (open.markedUntil === null || open.until - open.markedUntil >= SHORTEST_MARK_MS) mark(open);
    pruneIfDue(open);
    return true;
  };

  return {
    note(entry: PolledState | null): boolean {
      try {
        return note(entry);
      } catch (error) {
        open = null;
        throw error;
      }
    },
    close,
  };
}
