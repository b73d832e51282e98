// Dropping what is older than --keep. Age is time that is known to have passed, since the clock may have been set.
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { entryAt, historyIn } from './history.ts';
import { comparePositions, type Position, positionOf } from './history-names.ts';
import { endOf, type Stretch, startOf } from './history-stretches.ts';

/** What `saveFile` leaves behind when it is killed. */
const DRAFT = /^\.podres-[0-9a-z]+\.tmp$/;

export interface Keeping {
  keepMs: number;
  /** Files that stay whatever their age. */
  spared: Set<string>;
  /** For a record that ends without an uptime: the boot in which its last entry was saved, if that is known. */
  lastBootId: string | null;
}

/** The least time that passed from the end of one stretch to the start of the next. */
function pauseBetween(earlier: Stretch, later: Stretch, { lastBootId }: Keeping): number {
  const byClock = later.from - earlier.until;
  if (byClock < 0) return earlier.series === later.series ? byClock : 0;
  if (!later.boot) return 0;
  const bootId = earlier.boot?.id ?? lastBootId;
  if (bootId && bootId !== later.boot.id) return Math.min(byClock, later.boot.uptimeMs);
  if (!earlier.boot) return 0;
  const byUptime = later.boot.uptimeMs - earlier.boot.uptimeMs - (earlier.until - earlier.from);
  return Math.max(0, Math.min(byClock, byUptime));
}

/** The place that is `keepMs` before the present. Null if the record is not that long. */
function cutOf(stretches: Stretch[], present: Stretch, keeping: Keeping): Position | null {
  let leftMs = keeping.keepMs - (present.until - present.from);
  if (leftMs <= 0) return { series: present.series, time: present.until - keeping.keepMs };
  let later = present;
  for (const stretch of stretches.filter((each) => comparePositions(startOf(each), startOf(present)) < 0).reverse()) {
    leftMs -= pauseBetween(stretch, later, keeping);
    const time = stretch.until - Math.max(0, leftMs);
    if (time >= stretch.from) return { series: stretch.series, time };
    leftMs -= stretch.until - stretch.from;
    later = stretch;
  }
  return null;
}

/** Keeps the state that was current at the cut. The oldest go first, so that what is left is whole at any moment. */
export function prune(directory: string, present: Stretch, keeping: Keeping): void {
  const history = historyIn(directory);
  const cut = cutOf(history.stretches, present, keeping);
  if (!cut) return;
  const first = Math.max(0, entryAt(history, cut).answered);
  const keptSince = positionOf(history.entries[first] ?? '');
  const isOver = (stretch: Stretch): boolean =>
    [cut, keptSince].every((kept) => comparePositions(endOf(stretch), kept) < 0);
  const isOldDraft = (name: string): boolean => DRAFT.test(name) && statSync(join(directory, name)).mtimeMs < cut.time;
  const stale = [
    ...history.entries.slice(0, first),
    ...history.stretches.filter(isOver).flatMap(({ markers }) => markers),
    ...readdirSync(directory).filter(isOldDraft),
  ];
  for (const name of stale) if (!keeping.spared.has(name)) rmSync(join(directory, name), { force: true });
}
