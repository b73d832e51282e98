// The recording of one node: a compressed snapshot for each change, and empty files that mark when it was watched.
// All times are in the names, so finding a moment opens no file, and a copy loses nothing.
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipIfNeeded } from '../formats/bytes.ts';
import { parseJsonText } from '../formats/json.ts';
import { type Boot, SMALLEST_STEP_MS } from '../model/clock.ts';
import { indexBy, sortedText } from '../model/collections.ts';
import { isNodeName } from '../model/limits.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { DRAFT, orElse, readFileBytes } from './files.ts';
import { hasMadeUpTimes } from './migration.ts';
import { readSnapshot } from './snapshot-file.ts';

const STAMP = String.raw`\d{8}T\d{6}\.\d{3}Z`;
const SERIES = String.raw`(?:\.\d{1,9})?`;
export const ENTRY = new RegExp(String.raw`^${STAMP}${SERIES}(\.down)?\.podres\.json\.gz$`);
const WATCHED = new RegExp(String.raw`^${STAMP}-(${STAMP})${SERIES}\.watched$`);
const UPTIME = new RegExp(String.raw`^${STAMP}${SERIES}\.boot-([0-9a-z]+)\.(\d{1,15})\.uptime$`);

/** When the clock goes back, the next series begins. So within a series, time only goes forward. */
export interface Position {
  series: number;
  time: number;
}

/** A time in which the clock was not set, and no poll is missing. */
export interface Stretch {
  series: number;
  from: number;
  until: number;
  /** At `from`. Null if no uptime was saved. */
  boot: Boot | null;
  entries: string[];
  /** The empty files that mark it. */
  markers: string[];
}

export interface JudgedStretch extends Stretch {
  /** How far the clock has been set forward since, in the same boot. */
  laterStepMs: number;
  /** Its clock and the recording's latest clock cannot both have been right. */
  isDoubtful: boolean;
}

export interface Recording {
  directory: string;
  /** File names, the oldest first. */
  entries: string[];
  stretches: JudgedStretch[];
}

export interface NodeRecording extends Recording {
  /** Null if it was made on the node. Through kubectl, each node has a directory of its name. */
  node: string | null;
}

function comparePositions(a: Position, b: Position): number {
  return a.series - b.series || a.time - b.time;
}

/** Of the stamp that a name starts with. */
export function timeOf(name: string): number {
  return Date.parse(name.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(.*?Z).*/, '$1-$2-$3:$4:$5'));
}

export function positionOf(name: string): Position {
  return { series: Number(/Z\.(\d+)\./.exec(name)?.[1] ?? 0), time: timeOf(name) };
}

/** Its snapshot has no pods, a gap that says why, and the time of the last answer. */
export function isOutage(entry: string): boolean {
  return entry.includes('.down.');
}

function startOf({ series, from }: Stretch): Position {
  return { series, time: from };
}

export function newStretch({ series, time }: Position, boot: Boot | null = null): Stretch {
  return { series, from: time, until: time, boot, entries: [], markers: [] };
}

/** The oldest first. Every entry is in a stretch, also if the recorder was killed before it could mark the time. */
function stretchesOf(names: string[]): Stretch[] {
  const files = names
    .filter((name) => [ENTRY, WATCHED, UPTIME].some((pattern) => pattern.test(name)))
    .map((name) => ({ name, isEntry: ENTRY.test(name), ...positionOf(name) }))
    .filter(({ time }) => !Number.isNaN(time))
    .sort((a, b) => comparePositions(a, b) || Number(a.isEntry) - Number(b.isEntry));
  const stretches: Stretch[] = [];
  for (const { name, isEntry, ...position } of files) {
    const last = stretches.at(-1);
    const isInLast =
      last?.series === position.series &&
      (isEntry ? last.boot || position.time <= last.until : position.time === last.from);
    const stretch = isInLast ? last : newStretch(position);
    if (!isInLast) stretches.push(stretch);
    stretch[isEntry ? 'entries' : 'markers'].push(name);
    stretch.until = Math.max(stretch.until, timeOf(WATCHED.exec(name)?.[1] ?? '') || position.time);
    const [, id, uptime] = UPTIME.exec(name) ?? [];
    if (id) stretch.boot = { id, uptimeMs: Number(uptime) };
  }
  return stretches;
}

/** How far the clock was set forward between two stretches. It is 0 unless they are of one boot. */
export function stepBetween(earlier: Stretch, later: Stretch): number {
  if (!earlier.boot || earlier.boot.id !== later.boot?.id) return 0;
  const stepMs = later.from - later.boot.uptimeMs - (earlier.from - earlier.boot.uptimeMs);
  return Math.abs(stepMs) > SMALLEST_STEP_MS ? stepMs : 0;
}

/** A clock is mostly set to correct it, so the latest clock is believed. */
function judged(stretches: Stretch[]): JudgedStretch[] {
  const lastOfBoot = indexBy(stretches, ({ boot }) => boot?.id);
  let believed: Stretch | undefined;
  const judge = (stretch: Stretch): JudgedStretch => {
    const { series, until, boot, entries } = stretch;
    const laterStepMs = stepBetween(stretch, lastOfBoot.get(boot?.id) ?? stretch);
    const isAhead = believed && believed.series > series && until > believed.from + SMALLEST_STEP_MS;
    const answerTimes = (): number[] => entries.filter((entry) => !isOutage(entry)).map(timeOf);
    const isDoubtful = laterStepMs !== 0 || isAhead || hasMadeUpTimes(boot, answerTimes);
    if (!isDoubtful) believed = stretch;
    return { ...stretch, laterStepMs, isDoubtful };
  };
  return stretches.toReversed().map(judge).reverse();
}

/** A stretch with an uptime began with an entry. If that has been deleted, nothing is known until the next entry. */
export function knownPart(stretch: JudgedStretch): JudgedStretch[] {
  return stretch.boot ? stretch.entries.slice(0, 1).map((first) => ({ ...stretch, from: timeOf(first) })) : [stretch];
}

export function recordingIn(directory: string): Recording {
  const stretches = judged(stretchesOf(orElse([], () => readdirSync(directory))));
  return { directory, entries: stretches.flatMap(({ entries }) => entries), stretches };
}

/** Empty if the directory has no recording. */
export function recordingsIn(directory: string): NodeRecording[] {
  const own = recordingIn(directory);
  if (own.entries.length > 0) return [{ ...own, node: null }];
  const folders = orElse([], () => readdirSync(directory, { withFileTypes: true })).filter((each) => !each.isFile());
  return sortedText(folders.map(({ name }) => name).filter(isNodeName))
    .map((node) => ({ ...recordingIn(join(directory, node)), node }))
    .filter(({ entries }) => entries.length > 0);
}

/** The indexes of the entry that was current then, and of the last one up to there that has the kubelet's answer, or -1. */
export function entryAt({ entries }: Recording, position: Position): { current: number; answered: number } {
  const current = entries.findLastIndex((entry) => comparePositions(positionOf(entry), position) <= 0);
  return { current, answered: entries.findLastIndex((entry, index) => index <= current && !isOutage(entry)) };
}

/** When the node was last polled, up to this position or at all. 0 if never. */
export function lastWatched({ stretches }: Recording, position?: Position): number {
  const begun = stretches
    .flatMap(knownPart)
    .filter((each) => !position || comparePositions(startOf(each), position) <= 0);
  const series = begun.at(-1)?.series;
  // Stretches overlap if two recorders wrote at once, where the directory could not be locked.
  const end = begun.reduce((latest, each) => (each.series === series ? Math.max(latest, each.until) : latest), 0);
  return position && position.series === series ? Math.min(end, position.time) : end;
}

export async function readEntry({ directory }: Recording, entry: string): Promise<Snapshot> {
  return readSnapshot(parseJsonText((await gunzipIfNeeded(readFileBytes(join(directory, entry)))).toString()));
}

/** The least time that passed from the end of one stretch to the start of the next. The clock alone proves none. */
function pauseBetween(earlier: Stretch, later: Stretch): number {
  const byClock = later.from - earlier.until;
  if (byClock < 0) return earlier.series === later.series ? byClock : 0;
  if (!earlier.boot || !later.boot) return 0;
  const endUptimeMs = earlier.boot.id === later.boot.id ? earlier.boot.uptimeMs + earlier.until - earlier.from : 0;
  return Math.max(0, Math.min(byClock, later.boot.uptimeMs - endUptimeMs));
}

/** The position that is `keepMs` before the present. Null if the recording is not that long. */
function cutOf({ stretches }: Recording, present: Stretch, keepMs: number): Position | null {
  const earlier = stretches.filter((each) => comparePositions(startOf(each), startOf(present)) < 0);
  let leftMs = keepMs;
  let later: Stretch | undefined;
  for (const stretch of [present, ...earlier.reverse()]) {
    if (later) leftMs -= pauseBetween(stretch, later);
    const time = stretch.until - Math.max(0, leftMs);
    if (time >= stretch.from) return { series: stretch.series, time };
    leftMs -= stretch.until - stretch.from;
    later = stretch;
  }
  return null;
}

/** Keeps the state that was current at the cut. The oldest files go first, so that what is left is always whole. */
export function prune(directory: string, present: Stretch, keepMs: number): void {
  const recording = recordingIn(directory);
  const cut = cutOf(recording, present, keepMs);
  if (!cut) return;
  const first = Math.max(0, entryAt(recording, cut).answered);
  const keptSince = positionOf(recording.entries[first] ?? '');
  const isOver = ({ series, until }: Stretch): boolean =>
    [cut, keptSince].every((kept) => comparePositions({ series, time: until }, kept) < 0);
  const stale = [
    ...recording.entries.slice(0, first),
    ...recording.stretches.filter(isOver).flatMap(({ markers }) => markers),
    ...readdirSync(directory).filter((name) => DRAFT.test(name) && statSync(join(directory, name)).mtimeMs < cut.time),
  ];
  for (const name of stale) rmSync(join(directory, name), { force: true });
}
