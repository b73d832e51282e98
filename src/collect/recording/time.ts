// The TIME of `DIR@TIME`.
import { parseDuration } from '../../model/quantity.ts';
import { Trouble } from '../../model/trouble.ts';

const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/;
const DATE_AND_TIME = /^(\d{4}-\d\d-(\d\d))[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)$/;

function latestLocal([, hours, minutes, seconds = '0']: string[], now: number): number {
  const daysAgo = (days: number): number => {
    const today = new Date(now);
    const [year, month, day] = [today.getFullYear(), today.getMonth(), today.getDate()];
    return new Date(year, month, day - days, Number(hours), Number(minutes), Number(seconds)).getTime();
  };
  return daysAgo(0) <= now ? daysAgo(0) : daysAgo(1);
}

function timeIn(text: string, now: number): number {
  if (text.startsWith('-')) return Math.max(0, now - (parseDuration(text.slice(1)) ?? Number.NaN));
  const timeOfDay = TIME_OF_DAY.exec(text);
  if (timeOfDay) return latestLocal(timeOfDay, now);
  const [, date = '', day, time] = DATE_AND_TIME.exec(text.toUpperCase()) ?? [];
  // Date.parse takes 30 February for a day in March.
  return new Date(date).getUTCDate() === Number(day) ? Date.parse(`${date}T${time}`) : Number.NaN;
}

export function parseTime(text: string, now: number): number {
  const time = timeIn(text, now);
  if (!Number.isNaN(time)) return time;
  throw new Trouble(
    `"${text}" is not a time`,
    'After the @, give a local time such as 03:12, a time ago such as -2h, or one such as 2026-03-01T03:12:00Z.',
  );
}

export function formatTime(time: number): string {
  return new Date(time).toISOString();
}
