import { expect, it } from 'vitest';
import { check, fromCheckpoints, hintOf, lines, messageOf } from '../../support/analysis.ts';
import { checkpoint, cpus, entry, node, pod } from '../../support/nodes.ts';

const CODE = 'cpu-in-shared-pool';
const pinning = (...ids) =>
  check(fromCheckpoints(checkpoint('cpus', [entry('u1', cpus(...ids))], { sharedCpuIds: [0, 1, 2] })));

it('names the pinned CPUs that are also in the pool', () => {
  const result = pinning(1, 2, 3);
  expect(lines(result)).toEqual(['fault cpu-in-shared-pool #u1/main cpu 1,2']);
  expect(messageOf(CODE, result)).toBe(
    'The CPU checkpoint has CPUs 1-2 both in the shared pool and pinned to uid:u1 (container main).',
  );
  expect(hintOf(CODE, result)).toContain('move cpu_manager_state away');
});

it('is quiet when they are apart, or without the CPU checkpoint', () => {
  expect([lines(pinning(3)), lines(check(node([pod('a', cpus(1))])))]).toEqual([[], []]);
});
