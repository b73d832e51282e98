// The TIME of `DIR@TIME`.
import { parseDuration } from '../../model/quantity.ts';
import { Trouble } from '../../model/trouble.ts';

const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?$/;
/** ISO 8601, journalctl's short-iso and short-full, and Go's "+0000 UTC". */
const DATE_AND_TIME =
  /^(?:[A-Z]{3} )?(\d{4}-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?(?: ?([A-Z]+|[+-]\d\d(?::?\d\d)?)(?: [A-Z]+)?)?$/;
/** journalctl's short and short-precise. */
const MONTH_AND_DAY = /^([A-Z]{3}) (\d\d?) (\S+)$/;
/** journalctl's short-unix. */
const UNIX_SECONDS = /^\d{10}(\.\d+)?$/;
/** What the name of a record's file starts with. */
const STAMP = /^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d(?:\.\d+)?Z)(?:\..*GZ)?$/;

const MONTHS = 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' ');

/** Not CST, IST or BST, each of which names several zones. */
const ZONES: Record<string, string> = {
  Z: '+00',
  UTC: '+00',
  GMT: '+00',
  WET: '+00',
  WEST: '+01',
  CET: '+01',
  CEST: '+02',
  EET: '+02',
  EEST: '+03',
  MSK: '+03',
  HKT: '+08',
  JST: '+09',
  KST: '+09',
  AEST: '+10',
  AEDT: '+11',
  EDT: '-04',
  EST: '-05',
  MDT: '-06',
  MST: '-07',
  PDT: '-07',
  PST: '-08',
};

function offsetOf(zone: string): string {
  const [, hours, minutes = '00'] = /^([+-]\d\d):?(\d\d)?$/.exec(ZONES[zone] ?? zone) ?? [];
  if (hours) return `${hours}:${minutes}`;
  throw new Trouble(
    `podres cannot tell which time zone ${zone} is`,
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

function timeIn(typed: string, now: number): number {
  if (typed.startsWith('-')) return Math.max(0, now - (parseDuration(typed.slice(1)) ?? Number.NaN));
  const text = typed.toUpperCase().replaceAll(/\s+/g, ' ').replace(',', '.').replace(STAMP, '$1-$2-$3:$4:$5');
  if (UNIX_SECONDS.test(text)) return Math.floor(Number(text) * 1000);
  const [, date, day, time = '00:00', zone] = DATE_AND_TIME.exec(text) ?? [];
  if (!date) return latestLocal(text, now);
  // Date.parse takes 30 February for a day in March.
  if (new Date(date).getUTCDate() !== Number(day)) return Number.NaN;
  return Date.parse(`${date}T${time}${zone ? offsetOf(zone) : ''}`);
}

export function parseTime(text: string, now: number): number {
  const time = timeIn(text.trim(), now);
  if (!Number.isNaN(time)) return time;
  throw new Trouble(
    `"${text}" is not a time`,
    'After the @, give a local time such as 03:12, a time ago such as -2h, or one such as 2026-03-01T03:12:00Z.',
  );
}

export function formatTime(time: number): string {
  return new Date(time).toISOString();
}

function isZoneName(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

/** With the local time, since JavaScript runtimes take some values of TZ for UTC without a word. */
export function describeTime(time: number, tz: string | undefined): string {
  const minutes = -new Date(time).getTimezoneOffset();
  const offset = `${minutes < 0 ? '-' : '+'}${formatTime(Math.abs(minutes) * 60_000).slice(11, 16)}`;
  const local = formatTime(time + minutes * 60_000)
    .slice(0, 19)
    .replace('T', ' ');
  const doubt = tz && !isZoneName(tz) ? ` TZ=${tz} is no zone name such as Asia/Tokyo, and may have been misread.` : '';
  return `${formatTime(time)} (local time ${local} ${offset}).${doubt}`;
}
