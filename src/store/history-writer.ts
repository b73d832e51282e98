// Adding to the record of one node, and dropping what is too old.
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Snapshot } from '../model/schema/snapshot.ts';
import {
  entryAt,
  entryName,
  type History,
  historyIn,
  lastWatched,
  type Stretch,
  stretchName,
  timeOf,
} from './history.ts';
import { saveFile } from './save-file.ts';

const SHORTEST_MARK_MS = 1000;
const LONGEST_PRUNE_MS = 600_000;

/** What `saveFile` leaves behind when it is killed. */
const DRAFT = /^\.podres-[0-9a-z]+\.tmp$/;

export interface Keeping {
  keepMs: number;
  /** A longer time between two polls means that nobody was watching: the process was stopped, or its machine slept. */
  longestPauseMs: number;
}

export interface HistoryWriter {
  add(snapshot: Snapshot, kubelet: 'up' | 'down', time: number): void;
  /** The node was polled at this time. */
  watched(time: number): void;
  close(): void;
}

/** Keeps the state that was current at the cut. The oldest go first, so that what is left is whole at any moment. */
function prune(directory: string, cut: number): void {
  const history = historyIn(directory);
  const first = Math.max(0, entryAt(history, cut).answered);
  const keptSince = Math.min(cut, timeOf(history.entries[first] ?? ''));
  const stale = [
    ...history.entries.slice(0, first),
    ...history.stretches.filter(({ until }) => until < keptSince).map(stretchName),
    ...readdirSync(directory).filter((name) => DRAFT.test(name) && statSync(join(directory, name)).mtimeMs < cut),
  ];
  for (const name of stale) rmSync(join(directory, name), { force: true });
}

export function historyWriter(history: History, { keepMs, longestPauseMs }: Keeping): HistoryWriter {
  const { directory } = history;
  // The record never runs backwards, even where the clock does.
  let latest = lastWatched(history);
  let stretch: Stretch | null = null;
  let marked: Stretch | null = null;
  let prunedAt = 0;
  mkdirSync(directory, { recursive: true });

  const mark = (): void => {
    if (!stretch || stretch === marked) return;
    writeFileSync(join(directory, stretchName(stretch)), '');
    if (marked?.from === stretch.from) rmSync(join(directory, stretchName(marked)), { force: true });
    marked = stretch;
  };

  const advanceTo = (time: number): void => {
    latest = Math.max(latest, time);
    if (stretch && latest - stretch.until > longestPauseMs) {
      mark();
      stretch = null;
    }
    if (stretch?.until !== latest) stretch = { from: stretch?.from ?? latest, until: latest };
  };

  const watched = (time: number): void => {
    advanceTo(time);
    if (latest - (marked?.until ?? 0) >= SHORTEST_MARK_MS) mark();
    if (latest - prunedAt < Math.min(keepMs / 10, LONGEST_PRUNE_MS)) return;
    prunedAt = latest;
    prune(directory, Math.max(0, time - keepMs));
  };

  return {
    add(snapshot: Snapshot, kubelet: 'up' | 'down', time: number): void {
      advanceTo(Math.max(latest + 1, time));
      saveFile(join(directory, entryName(latest, kubelet)), gzipSync(JSON.stringify(snapshot)), false);
    },
    watched,
    close: mark,
  };
}
