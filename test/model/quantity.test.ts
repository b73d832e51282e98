import { expect, it } from 'vitest';
import { parseDuration } from '../../src/model/quantity.ts';

it.each([
  ['1m30s', 90_000],
  ['1.5s', 1500],
  ['250ms', 250],
  ['0', 0],
  ['5', 5000],
  ['5 s', null],
  ['-1s', null],
  ['', null],
])('reads the duration %j as kubectl does', (text, expected) => {
  expect(parseDuration(text)).toBe(expected);
});
