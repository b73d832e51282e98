// The stretches of time in which a node was watched, and how far their clock can be believed.
import { type Boot, SMALLEST_STEP_MS } from '../model/clock.ts';
import { comparePositions, isOutage, type Position, positionOf, timeOf, UPTIME, WATCHED } from './history-names.ts';

/** Within a stretch the clock was not set, and no poll is missing. */
export interface Stretch {
  series: number;
  from: number;
  until: number;
  /** At `from`. Null in the records of older releases, and where the machine has no boot ID. */
  boot: Boot | null;
  entries: string[];
  /** The empty files that tell of it. */
  markers: string[];
}

export interface JudgedStretch extends Stretch {
  /** How far the clock has been set forward since, in the same boot. */
  laterStepMs: number;
  /** Its clock and the record's latest one cannot both have been right. */
  isDoubtful: boolean;
}

export function startOf({ series, from }: Stretch): Position {
  return { series, time: from };
}

export function endOf({ series, until }: Stretch): Position {
  return { series, time: until };
}

export function newStretch({ series, time }: Position, boot: Boot | null = null): Stretch {
  return { series, from: time, until: time, boot, entries: [], markers: [] };
}

function markedStretches(names: string[]): Stretch[] {
  const byStart = new Map<string, Stretch>();
  for (const name of names) {
    const [, until] = WATCHED.exec(name) ?? [];
    const [, id, uptime] = UPTIME.exec(name) ?? [];
    const start = positionOf(name);
    if (!(until || id) || Number.isNaN(start.time + timeOf(until ?? name))) continue;
    const key = `${start.series} ${start.time}`;
    const stretch = byStart.get(key) ?? newStretch(start);
    byStart.set(key, stretch);
    stretch.markers.push(name);
    if (until) stretch.until = Math.max(stretch.until, timeOf(until));
    if (id) stretch.boot = { id, uptimeMs: Number(uptime) };
  }
  return [...byStart.values()];
}

/** The oldest first. Every entry is in one, also if the recorder was killed before it could mark the time. */
export function stretchesOf(names: string[], entries: string[]): Stretch[] {
  const starts = markedStretches(names).map((stretch) => ({ position: startOf(stretch), item: stretch }));
  const saved = entries.map((entry) => ({ position: positionOf(entry), item: entry }));
  const stretches: Stretch[] = [];
  for (const { position, item } of [...starts, ...saved].sort((a, b) => comparePositions(a.position, b.position))) {
    const last = stretches.at(-1);
    if (typeof item !== 'string') stretches.push(item);
    else if (last?.series === position.series && (last.boot || position.time <= last.until)) {
      last.entries.push(item);
      last.until = Math.max(last.until, position.time);
    } else stretches.push({ ...newStretch(position), entries: [item] });
  }
  return stretches;
}

/** When the machine started, by the clock of this stretch. */
function bootTime({ from, boot }: Stretch): number {
  return from - (boot?.uptimeMs ?? 0);
}

/** How far the clock was set forward between two stretches. 0 unless they are of one boot. */
export function stepBetween(earlier: Stretch, later: Stretch): number {
  const stepMs = earlier.boot && earlier.boot.id === later.boot?.id ? bootTime(later) - bootTime(earlier) : 0;
  return Math.abs(stepMs) > SMALLEST_STEP_MS ? stepMs : 0;
}

/** Once the clock had gone back, older releases dated each entry 1 ms after the one before. */
function isSqueezed({ boot, entries }: Stretch): boolean {
  const times = boot ? [] : entries.filter((entry) => !isOutage(entry)).map(timeOf);
  return times.some((time, index) => times[index + 1] === time + 1);
}

/** A clock is mostly set to correct it, so the latest one is believed. */
export function judged(stretches: Stretch[]): JudgedStretch[] {
  const lastOfBoot = new Map(stretches.map((stretch) => [stretch.boot?.id, stretch]));
  let believed: Stretch | undefined;
  const judge = (stretch: Stretch): JudgedStretch => {
    const laterStepMs = stepBetween(stretch, lastOfBoot.get(stretch.boot?.id) ?? stretch);
    const isAhead = believed && believed.series > stretch.series && stretch.until > believed.from + SMALLEST_STEP_MS;
    const isDoubtful = laterStepMs !== 0 || isAhead || isSqueezed(stretch);
    if (!isDoubtful) believed = stretch;
    return { ...stretch, laterStepMs, isDoubtful };
  };
  return [...stretches].reverse().map(judge).reverse();
}

/** A stretch with an uptime began with an entry. If that has been pruned, nothing is known until the next one. */
export function knownPart(stretch: JudgedStretch): JudgedStretch[] {
  if (!stretch.boot) return [stretch];
  return stretch.entries.slice(0, 1).map((first) => ({ ...stretch, from: timeOf(first) }));
}
