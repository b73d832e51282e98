import { describe, expect, it } from 'vitest';
import { diff, fromCheckpoints, lines, linesOf, withCheckpoints } from '../../support/analysis.ts';
import { checkpoint, cpus, entry, gpus, node, pod } from '../../support/nodes.ts';

const G0 = gpus('G0');
const recorded = (...entries) => fromCheckpoints(checkpoint('devices', entries));
const pinned = (...held) =>
  fromCheckpoints(
    checkpoint(
      'cpus',
      held.map((each) => entry(null, each)),
    ),
  );

it.each([
  [
    'by UID',
    recorded(entry('u1', G0), entry('u2', gpus('G1'))),
    recorded(entry('u1', gpus('G2')), entry('u2', gpus('G1'))),
    ['fault allocation-changed #u1/main gpu G2 was G0'],
  ],
  [
    'by name, where one side has a UID',
    node([pod('a', G0)]),
    node([pod('a', {}, { uid: 'u1' })]),
    ['fault allocation-lost a#u1/main gpu G0'],
  ],
  [
    'by container ID',
    pinned({ name: 'c1', ...cpus(1) }, { name: 'c2', ...cpus(2) }),
    pinned({ name: 'c1', ...cpus(3) }, { name: 'c2', ...cpus(2) }),
    ['warning allocation-changed /c1 cpu 3 was 1'],
  ],
  [
    'not across namespaces',
    node([pod('a')]),
    node([pod('a', {}, { namespace: 'other' })]),
    ['note pod-removed a', 'note pod-added other:a'],
  ],
  [
    'not two UIDs that hold the same',
    recorded(entry('u1', G0)),
    recorded(entry('u2', G0)),
    ['warning allocation-released #u1/main gpu G0', 'note allocation-gained #u2/main gpu G0'],
  ],
])('pairs pods %s', (_, earlier, later, expected) => {
  expect(lines(diff(earlier, later))).toEqual(expected);
});

describe('an entry without a name and a listed pod without a UID', () => {
  const file = recorded(entry('u1', G0));

  it.each([
    ['hold the same', file, node([pod('a'), pod('b', G0)])],
    ['differ in an init container', recorded(entry('u1', G0, { name: 'init', ...gpus('G1') })), node([pod('a', G0)])],
    ['differ in a kind that is not compared', file, node([pod('a', { ...G0, ...cpus(1) })])],
  ])('are one pod if they %s', (_, entries, listed) => {
    expect([lines(diff(entries, listed)), lines(diff(listed, entries))]).toEqual([[], []]);
  });

  it.each([
    [
      'share only a part',
      withCheckpoints(file, [checkpoint('cpus', [entry('u1', cpus(1))])]),
      node([pod('a', { ...G0, ...cpus(2) })]),
      ['warning #u1/main cpu 1', 'warning #u1/main gpu G0'],
    ],
    ['the listed pod has a UID after all', file, node([pod('a', G0, { uid: 'u2' })]), ['warning #u1/main gpu G0']],
    [
      'another entry came first',
      recorded(entry('u1', G0), entry('u2', G0)),
      node([pod('a', G0)]),
      ['warning #u2/main gpu G0'],
    ],
  ])('are two pods: %s', (_, entries, listed, expected) => {
    expect(linesOf('allocation-released', diff(entries, listed))).toEqual(expected);
  });
});

it('does not pair two names that hold the same', () => {
  expect(linesOf('pod-added', diff(node([pod('a', G0)]), node([pod('b', G0)])))).toEqual(['note b']);
});
