import { expect, it } from 'vitest';
import { check, diff, lines, linesOf, withCheckpoints } from '../support/analysis.ts';
import { BOTH_APIS, checkpoint, container, cpus, entry, IN_ALPHA, node, pod, podWith } from '../support/nodes.ts';

/** Pods a, b, c and so on, with these CPUs. */
const listing = (...sets) => node(sets.map((ids, index) => pod('abcde'[index], cpus(...ids))));
const recording = (snapshot, entries, sharedCpuIds) =>
  withCheckpoints(snapshot, [checkpoint('cpus', entries, { sharedCpuIds })]);
const pool = listing([0, 1], [0, 1]);

it.each([
  ['two pods have one set', pool, ['note cpu 0,1']],
  ['two sets are shared', listing([2], [2], [0, 1], [0, 1], [0, 1]), ['note cpu 0,1']],
  ['one pod has it twice', node([podWith('a', [container('x', cpus(0, 1)), container('y', cpus(0, 1))])]), []],
  ['a container has no CPUs, as from 1.23', listing([0, 1], [0, 1], []), []],
  ['that container is in v1alpha1 only', node([...pool.pods, pod('c', {}, IN_ALPHA)], BOTH_APIS), ['note cpu 0,1']],
  ['no container has CPUs', listing([], []), []],
  ['the checkpoint names it', recording(listing([2], [0, 1]), [], [0, 1]), ['note cpu 0,1']],
  ['the checkpoint has it pinned', recording(pool, [entry('u1', cpus(0, 1))], [2, 3]), []],
])('judges the shared pool when %s', (_, snapshot, expected) => {
  expect(linesOf('shared-cpu-pool', check(snapshot))).toEqual(expected);
});

it('still sees a conflict beside the pool', () => {
  const result = check(listing([2], [2], [0, 1], [0, 1], [0, 1]));
  expect(linesOf('double-allocation', result)).toEqual(['fault a/main cpu 2 with b/main']);
});

it.each([
  [
    'shrinks for a new pod',
    listing([0, 1, 2], [0, 1, 2]),
    listing([0, 1], [0, 1], [2]),
    ['note pod-added c', 'note allocation-gained c/main cpu 2'],
  ],
  ['is left to one pod', pool, listing([0, 1, 2]), ['note pod-removed b']],
  ['was with one pod', listing([0, 1, 2], [3]), listing([0, 1], [3], [0, 1]), ['note pod-added c']],
  ['goes with an upgrade', pool, listing([], []), []],
  ['goes, and a pod is pinned', pool, listing([2], []), ['note allocation-gained a/main cpu 2']],
  [
    "takes the place of a pod's own CPUs",
    listing([2], [0, 1], [0, 1]),
    listing([0, 1, 2], [0, 1, 2], [0, 1, 2]),
    ['warning allocation-lost a/main cpu 2'],
  ],
])('is no allocation in a diff where it %s', (_, earlier, later, expected) => {
  expect(lines(diff(earlier, later))).toEqual(expected);
});
