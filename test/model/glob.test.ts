import { expect, it } from 'vitest';
import { globMatcher } from '../../src/model/filter.ts';

it.each([
  ['*gpu', 'nvidia.com/gpu', true],
  ['a?c', 'abc', true],
  ['train-[0-3]', 'train-4', false],
  ['train-[!0-3]', 'train-4', true],
  ['a.c', 'abc', false],
  ['*a*a*a*a*a*a*a*a*b', 'a'.repeat(200), false],
])('the glob %s matches %s: %s', (glob, text, expected) => {
  expect(globMatcher(glob)(text)).toBe(expected);
});
