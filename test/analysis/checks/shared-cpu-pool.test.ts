import { expect, it } from 'vitest';
import { check, hintOf, lines, messageOf } from '../../support/analysis.ts';
import { cpus, node, pod } from '../../support/nodes.ts';

const CODE = 'shared-cpu-pool';

it('notes the pool once, and counts its containers', () => {
  const result = check(node([pod('a', cpus(0, 1, 4)), pod('b', cpus(0, 1, 4)), pod('c', cpus(2))]));
  expect(lines(result)).toEqual(['note shared-cpu-pool cpu 0,1,4']);
  expect(messageOf(CODE, result)).toBe('CPUs 0-1,4, listed for 2 containers, are the shared pool.');
  expect(hintOf(CODE, result)).toContain('Through 1.22');
});

it('is quiet when each container has its own CPUs', () => {
  expect(lines(check(node([pod('a', cpus(1)), pod('b', cpus(2))])))).toEqual([]);
});
