// `DIR` and `DIR@TIME`: what `watch --record` saved, as a source.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cannotTell, withGaps } from '../model/gap.ts';
import { formatDuration, parseDuration } from '../model/quantity.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { orElse } from '../store/files.ts';
import {
  entryAt,
  knownPart,
  lastWatched,
  type Position,
  positionOf,
  type Recording,
  recordingsIn,
  timeOf,
} from '../store/recording.ts';
import { fileSource } from './file/source.ts';
import type { ReadOptions } from './request.ts';
import { type NodeSource, type Source, savedNode } from './source.ts';

const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?$/;
/** ISO 8601, journalctl's short-iso and short-full, and Go's "+0000 UTC". */
const DATE_AND_TIME =
  /^(?:[A-Z]{3} )?(\d{4}-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?(?: ?([A-Z]+|[+-]\d\d(?::?\d\d)?)(?: [A-Z]+)?)?$/;
/** journalctl's short and short-precise. */
const MONTH_AND_DAY = /^([A-Z]{3}) (\d\d?) (\S+)$/;
/** journalctl's short-unix. */
const UNIX_SECONDS = /^\d{10}(\.\d+)?$/;
/** What the name of a recording's file starts with. */
const STAMP = /^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d(?:\.\d+)?Z)(?:\..*GZ)?$/;

const MONTHS = 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' ');

/** Hours east of UTC. `Intl` knows no such names, and CST, IST and BST each name several zones. */
const ZONES =
  'Z+00 UTC+00 GMT+00 WET+00 WEST+01 CET+01 CEST+02 EET+02 EEST+03 MSK+03 HKT+08 JST+09 KST+09 AEST+10 AEDT+11 EDT-04 EST-05 MDT-06 MST-07 PDT-07 PST-08';

function offsetOf(zone: string): string {
  const named = ZONES.split(' ').find((each) => each.slice(0, -3) === zone);
  const [, hours, minutes = '00'] = /^([+-]\d\d):?(\d\d)?$/.exec(named?.slice(-3) ?? zone) ?? [];
  if (hours) return `${hours}:${minutes}`;
  throw new Trouble(
    `podres does not know which time zone ${zone} is`,
    'Give an offset such as +08:00 in its place, or leave it out for local time.',
  );
}

function localTime(year: number, month: number, day: number, timeOfDay: string): number {
  const [, hours, minutes, seconds = '0', fraction = ''] = TIME_OF_DAY.exec(timeOfDay) ?? [];
  const ms = Number(fraction.padEnd(3, '0').slice(0, 3));
  return new Date(year, month, day, Number(hours), Number(minutes), Number(seconds), ms).getTime();
}

/** Without a date or a year, the last time that the clock showed this. */
function latestLocal(text: string, now: number): number {
  const today = new Date(now);
  const [, name = '', day, timeOfDay = ''] = MONTH_AND_DAY.exec(text) ?? [];
  const month = MONTHS.indexOf(name);
  const candidates = [0, 1].map((back) => {
    if (month < 0) return localTime(today.getFullYear(), today.getMonth(), today.getDate() - back, text);
    const time = localTime(today.getFullYear() - back, month, Number(day), timeOfDay);
    return new Date(time).getMonth() === month ? time : Number.NaN;
  });
  return candidates.find((time) => time <= now) ?? Number.NaN;
}

/** JavaScript runtimes take some values of TZ, such as JST-9, for UTC without a word. */
function checkedLocal(time: number, tz: string | undefined): number {
  const shown = (timeZone?: string): string => new Date(time).toLocaleString('en', { timeZone });
  if (!tz || orElse(false, () => shown(tz.replace(/^:/, '')) === shown())) return time;
  throw new Trouble(
    `a local time cannot be read with TZ=${tz}`,
    'Set TZ to a name such as Asia/Tokyo, or give the time with its offset, as in 2026-03-01T03:12+09:00.',
  );
}

function timeIn(typed: string, now: number, tz: string | undefined): number {
  if (typed.startsWith('-')) return Math.max(0, now - (parseDuration(typed.slice(1)) ?? Number.NaN));
  const text = typed.toUpperCase().replaceAll(/\s+/g, ' ').replace(',', '.').replace(STAMP, '$1-$2-$3:$4:$5');
  if (UNIX_SECONDS.test(text)) return Math.floor(Number(text) * 1000);
  const [, date, day, time = '00:00', zone] = DATE_AND_TIME.exec(text) ?? [];
  if (!date) return checkedLocal(latestLocal(text, now), tz);
  // Date.parse takes 30 February for a day in March.
  if (new Date(date).getUTCDate() !== Number(day)) return Number.NaN;
  return zone ? Date.parse(`${date}T${time}${offsetOf(zone)}`) : checkedLocal(Date.parse(`${date}T${time}`), tz);
}

export function parseTime(text: string, now: number, tz?: string): number {
  const time = timeIn(text.trim(), now, tz);
  if (!Number.isNaN(time)) return time;
  throw new Trouble(
    `"${text}" is not a time`,
    'After the @, give a local time such as 03:12, a time ago such as -2h, or one such as 2026-03-01T03:12:00Z.',
  );
}

export function formatTime(time: number): string {
  return new Date(time).toISOString();
}

export function describeTime(time: number): string {
  const minutes = -new Date(time).getTimezoneOffset();
  const offset = `${minutes < 0 ? '-' : '+'}${formatTime(Math.abs(minutes) * 60_000).slice(11, 16)}`;
  const local = formatTime(time + minutes * 60_000).replace('T', ' ');
  return `${formatTime(time)} (local time ${local.slice(0, 19)} ${offset})`;
}

/** A step of 0 is one back, of unknown size. */
export function describeStep(stepMs: number): string {
  return `${stepMs > 0 ? 'forward' : 'back'}${stepMs === 0 ? '' : ` by ${formatDuration(Math.abs(stepMs))}`}`;
}

/** The clocks of two machines may differ by this much without either being wrong. */
const SKEW_MS = 60_000;

interface Moment {
  entry: string;
  /** The last time up to the moment at which the state was seen. */
  seenAt: number;
  /** Why the state may not be the one of that moment. */
  doubts: string[];
}

/** Null if the kubelet had not answered by then. */
function momentAt(recording: Recording, position: Position, whyUnwatched: string): Moment | null {
  const { current, answered } = entryAt(recording, position);
  const [entry, next] = recording.entries.slice(answered);
  if (answered < 0 || !entry) return null;
  const outage = current > answered && next ? positionOf(next) : null;
  const seenAt = lastWatched(recording, outage ? { ...outage, time: outage.time - 1 } : position);
  if (!outage && seenAt === position.time) return { entry, seenAt, doubts: [] };
  const why =
    lastWatched(recording, position) < position.time ? whyUnwatched : 'The kubelet was down or still starting';
  const doubt = `${why} at ${formatTime(position.time)}. This is the last state before that, seen at ${formatTime(seenAt)}.`;
  return { entry, seenAt, doubts: [doubt] };
}

/** `time` is null for the end of the recording. Returns null if the recording begins later. */
function findMoment(recording: Recording, time: number | null, now: number): Moment | null {
  const stretches = recording.stretches.flatMap(knownPart);
  const begun = stretches.filter(({ from }) => time === null || from <= time);
  const covering = time === null ? [] : begun.filter(({ until }) => time <= until);
  const latest = begun.reduce((end, { until }) => Math.max(end, until), 0);
  const nearest = covering.length > 0 ? covering : begun.filter(({ until }) => time === null || until === latest);
  const stretch = (time !== null && nearest.findLast(({ isDoubtful }) => !isDoubtful)) || nearest.at(-1);
  if (!stretch) return null;

  const whyUnwatched = stretches.some(({ isDoubtful, until }) => isDoubtful || until > now + SKEW_MS)
    ? "The recorder's clock was wrong for a while, and the recording has nothing"
    : 'Nothing was recorded';
  const moment = momentAt(recording, { series: stretch.series, time: time ?? lastWatched(recording) }, whyUnwatched);
  if (!moment) return null;
  if (stretch.isDoubtful)
    moment.doubts.push(
      `The recorder's clock was set ${describeStep(stretch.laterStepMs)} later on, so this state may be of another time.`,
    );
  else if (covering.some(({ series }) => series !== stretch.series))
    moment.doubts.push("The recorder's clock showed this time twice, and the recording has another state for it too.");
  else if (moment.seenAt > now + SKEW_MS)
    moment.doubts.push("This state is dated in the future: the recorder's clock was ahead, or this one is behind.");
  return moment;
}

function nothingAt({ directory, entries }: Recording, time: number | null): Trouble {
  const start = entries.reduce((first, entry) => Math.min(first, timeOf(entry)), Number.POSITIVE_INFINITY);
  const unanswered = `the recording in ${directory} has no answer of the kubelet up to then`;
  if (time === null || time >= start) return new Trouble(unanswered, 'See `podres watch --from`.');
  return new Trouble(
    `${formatTime(time)} is before the recording in ${directory}, which begins at ${formatTime(start)}`,
    'Choose a later time. `watch --record` deletes what is older than its --keep.',
  );
}

async function stateAt(recording: Recording, time: number | null, readOptions: ReadOptions): Promise<Snapshot> {
  const { clock, notify } = readOptions.environment;
  const moment = findMoment(recording, time, clock.now());
  if (!moment) throw nothingAt(recording, time);
  const { entry, seenAt, doubts } = moment;
  const [saved] = (await fileSource(join(recording.directory, entry), readOptions)).nodes as [NodeSource];
  const { snapshot } = await saved.reader.read();
  const age = clock.now() >= seenAt ? `, ${formatDuration(clock.now() - seenAt)} ago` : '';
  if (time === null) notify(`The last state in ${recording.directory} is of ${formatTime(seenAt)}${age}.`);
  // An entry stands for every later poll that found no change.
  const capturedAt = snapshot.capturedAt && formatTime(Date.parse(snapshot.capturedAt) + seenAt - timeOf(entry));
  const gaps = doubts.map((doubt) => cannotTell('not-recorded', doubt));
  return withGaps({ ...snapshot, capturedAt }, gaps);
}

/** Null if the text names no recording. A path that has an @ in its name comes first. */
export function recordingSource(text: string, readOptions: ReadOptions): Source | null {
  const at = existsSync(text) ? text.length : text.lastIndexOf('@');
  const recordings = at > 0 && text.slice(0, at) !== '-' ? recordingsIn(text.slice(0, at)) : [];
  if (recordings.length === 0) return null;
  const { clock, env, notify } = readOptions.environment;
  const time = at < text.length ? parseTime(text.slice(at + 1), clock.now(), env.TZ) : null;
  if (time !== null) notify(`${text} is read as ${describeTime(time)}.`);
  const nodes = recordings.map((recording) => savedNode(recording.node, () => stateAt(recording, time, readOptions)));
  return { sourceKind: 'file', extent: nodes.length > 1 ? 'fleet' : 'node', nodes };
}
