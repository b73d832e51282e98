import { expect, it } from 'vitest';
import { describeTime, parseTime } from '../../../src/collect/recording.ts';
import { podres } from '../../support/podres.ts';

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
  ['2026-03-01', local(1, 0, 0)],
  ['Mar 01 03:12:30', local(1, 3, 12, 30)],
  ['Mar  1 03:12:30.250999', local(1, 3, 12, 30) + 250],
  ['Dec 31 23:00:00', new Date(2025, 11, 31, 23).getTime()],
  ...[
    '2026-03-01T05:12:00+0200',
    '2026-03-01T05:12:00.000000+02:00',
    'Sun 2026-03-01 04:12:00 CET',
    'Sun 2026-03-01 00:12:00 -03',
    '2026-03-01 03:12 UTC',
    '2026-03-01 03:12:00 +0000 UTC',
    '1772334720.000000',
    '20260301T031200.000Z',
    '20260301T031200.000Z.1.podres.json.gz',
  ].map((text) => [text, Date.UTC(2026, 2, 1, 3, 12)]),
])('reads %s', (text, time) => {
  expect(parseTime(text, NOW)).toBe(time);
});

it.each([
  '',
  '-',
  '2h',
  '24:00',
  '03:60',
  'v1',
  '3',
  'Feb 30 03:12:00',
  '2026-02-30',
  '2026-02-30T03:12:00Z',
  '2026-03-01T25:00:00Z',
])('refuses "%s"', (text) => {
  expect(() => parseTime(text, NOW)).toThrow('is not a time');
});

it('refuses a name that several time zones have', () => {
  expect(() => parseTime('Sun 2026-03-01 03:12:00 CST', NOW)).toThrow('which time zone CST');
});

it('shows the local time of a moment', () => {
  expect(describeTime(NOW)).toContain('local time 2026-03-01 09:00:00');
});

it.each([
  ['Asia/Tokyo', '2026-12-27T22:25:18', 'read as 2026-12-27T13:25:18'],
  ['JST-9', '2026-12-27T22:25:18', 'cannot be read with TZ=JST-9'],
  ['CET-1CEST,M3.5.0,M10.5.0/3', '14:25', 'cannot be read with TZ=CET'],
  ['JST-9', '2026-12-27T22:25:18+09:00', 'read as 2026-12-27T13:25:18'],
])('with TZ=%s, reads %s rightly or refuses it', async (TZ, time, message) => {
  expect((await podres(['list', `format-1/76006bf/record@${time}`], { env: { TZ } })).stderr).toContain(message);
});
