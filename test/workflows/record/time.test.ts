import { expect, it } from 'vitest';
import { parseTime } from '../../../src/collect/recording/time.ts';

const local = (day: number, hours: number, minutes: number, seconds = 0) =>
  new Date(2026, 2, day, hours, minutes, seconds).getTime();
const NOW = local(1, 9, 0);

it.each([
  ['03:12', local(1, 3, 12)],
  ['3:12:30', local(1, 3, 12, 30)],
  ['09:00', NOW],
  ['09:01', local(0, 9, 1)],
  ['-1h30m', NOW - 90 * 60_000],
  ['2026-03-01T03:12:00Z', Date.UTC(2026, 2, 1, 3, 12)],
  ['2026-03-01t03:12:00.5+02:00', Date.UTC(2026, 2, 1, 1, 12, 0, 500)],
  ['2026-03-01 03:12', local(1, 3, 12)],
])('reads %s', (text, time) => {
  expect(parseTime(text, NOW)).toBe(time);
});

it.each(['', '-', '2h', '24:00', '03:60', 'v1', '3', '2026-03-01', '2026-02-30T03:12:00Z', '2026-03-01T25:00:00Z'])(
  'refuses "%s"',
  (text) => {
    expect(() => parseTime(text, NOW)).toThrow('is not a time');
  },
);
