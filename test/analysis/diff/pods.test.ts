import { expect, it } from 'vitest';
import { diff, fromCheckpoints, hintOf, lines, messageOf, withPodList } from '../../support/analysis.ts';
import {
  ALPHA_API,
  BOTH_APIS,
  checkpoint,
  entry,
  FIRST,
  gpus,
  IN_ALPHA,
  node,
  pod,
  RESTARTED,
  status,
} from '../../support/nodes.ts';

const G0 = gpus('G0');
const before = node([pod('a', G0)], FIRST);
const released = (severity) => `${severity} allocation-released a/main gpu G0`;
const done = (held = {}) => pod('a', held, { phase: 'Succeeded' });
const unlisted = (phase) => withPodList(node([], RESTARTED), [status('a', phase)]);
const hidden = node([pod('a', {}, IN_ALPHA)], { ...FIRST, ...BOTH_APIS });
const alpha = (held = {}) => node([pod('a', held, IN_ALPHA)], ALPHA_API);
const recorded = (...entries) => fromCheckpoints(checkpoint('devices', entries));

it.each([
  ['Succeeded', node([done()], RESTARTED), ['note pod-finished a', released('note')]],
  ['Succeeded, and still shows it', node([done(G0)], RESTARTED), []],
  ['Failed', node([pod('a', {}, { phase: 'Failed' })], RESTARTED), [released('warning'), 'note pod-finished a']],
  ['left v1 only', hidden, ['note pod-finished a', released('note')]],
  ['is gone under the same kubelet', node([], FIRST), ['note pod-removed a', released('note')]],
  ['is gone after a restart', node([], RESTARTED), [released('warning'), 'note pod-removed a']],
  ['is gone, and Succeeded in the pod list', unlisted('Succeeded'), ['note pod-finished a', released('note')]],
  ['is gone, and Running in the pod list', unlisted('Running'), [released('warning'), 'note pod-removed a']],
])('pod a held G0, and %s', (_, after, expected) => {
  expect(lines(diff(before, after))).toEqual(expected);
});

it.each([
  ['a new holder', node([]), before, ['note pod-added a', 'note allocation-gained a/main gpu G0']],
  ['a holder that a checkpoint lacked', recorded(), before, ['note allocation-gained a/main gpu G0']],
  ['an idle pod that a checkpoint lacked', recorded(), node([pod('a')]), []],
  ['an idle pod in v1alpha1, after v1', node([]), alpha(), ['note api-difference a']],
  ['an idle pod in v1alpha1, before v1', alpha(), node([]), ['note api-difference a']],
  ['a holder in v1alpha1, before v1', alpha(G0), node([]), [released('warning'), 'note pod-removed a']],
  ['an idle pod in v1, before v1alpha1', node([pod('a')]), node([], ALPHA_API), ['note pod-removed a']],
  ['an idle pod that left v1alpha1', alpha(), node([], ALPHA_API), ['note pod-removed a']],
  ['a finished pod that only BEFORE can see', hidden, node([]), []],
  ['a finished pod that only AFTER can see', node([]), hidden, []],
  ['an idle pod that left v1', node([pod('a')]), hidden, ['note pod-finished a']],
  ['an idle pod that v1 may never have had', alpha(), hidden, []],
  ['a Running pod that finished', node([pod('a', {}, { phase: 'Running' })]), node([done()]), ['note pod-finished a']],
  ['a finished pod that goes', node([done(G0)]), node([]), ['note pod-removed a', released('note')]],
  ['a finished pod that is cleared', node([done(G0)]), node([pod('a')]), [released('note')]],
  ['a finished pod whose stale entry changes', node([done(G0)]), node([done(gpus('G1'))]), []],
  [
    'an entry that no listed UID matches',
    recorded(entry('u1', G0)),
    node([pod('b', {}, { uid: 'u2' })]),
    ['warning allocation-released #u1/main gpu G0', 'note pod-removed #u1'],
  ],
  [
    'an entry that may be a pod without a UID',
    recorded(entry('u1', G0)),
    node([pod('b'), pod('c', {}, { uid: 'u2' })]),
    ['warning allocation-released #u1/main gpu G0'],
  ],
])('tells of %s', (_, earlier, later, expected) => {
  expect(lines(diff(earlier, later))).toEqual(expected);
});

it.each([
  ['Running', ['fault allocation-lost a#u1/main gpu G0']],
  ['Succeeded', ['note allocation-released a#u1/main gpu G0']],
  [null, ['warning allocation-released a#u1/main gpu G0']],
])('judges a pod that a checkpoint has dropped by its phase, %s', (phase, expected) => {
  const after = withPodList(recorded(), [status('a', phase, { uid: 'u1' })]);
  expect(lines(diff(recorded(entry('u1', G0)), after))).toEqual(expected);
});

it.each([
  ['2026-02-01T00:00:00Z', []],
  ['2026-03-01T09:59:59Z', []],
  ['2026-03-01T10:00:00Z', ['note pod-finished a']],
])('judges by its end, %s, a pod that only AFTER has a phase for', (finishedAt, expected) => {
  const earlier = node([pod('a')], { capturedAt: '2026-03-01T10:00:00.000Z' });
  expect(lines(diff(earlier, withPodList(earlier, [status('a', 'Succeeded', { finishedAt })])))).toEqual(expected);
});

it('releases and gains for a new UID under the old name', () => {
  const result = diff(node([pod('a', G0, { uid: 'u1' })], FIRST), node([pod('a', gpus('G1'), { uid: 'u2' })], FIRST));
  expect(lines(result)).toEqual([
    'note allocation-released a#u1/main gpu G0',
    'note pod-recreated a#u2',
    'note allocation-gained a#u2/main gpu G1',
  ]);
  expect(messageOf('pod-recreated', result)).toBe('ns/a was recreated: its UID was u1 and is u2.');
  expect(hintOf('pod-recreated', result)).toContain('under an old name');
});

it.each([
  ['pod-added', 'is new', node([]), before, 'also static ones'],
  ['pod-added', 'is new: it has already finished and holds nothing', node([]), node([done()]), 'also static ones'],
  ['pod-removed', 'is no longer listed', before, node([]), 'It was deleted'],
  ['pod-finished', 'has finished (Failed)', before, unlisted('Failed'), 'until it is deleted'],
  ['pod-finished', 'has finished (Succeeded)', before, node([done()]), 'It stays listed'],
  ['pod-finished', 'has finished, or was rejected', before, hidden, 'It stays listed'],
  ['api-difference', 'is listed by v1alpha1 only, so it has finished or was rejected', node([]), alpha(), 'v1 hides'],
  ['api-difference', 'is listed by v1alpha1 only, so it has finished or was rejected', alpha(), node([]), 'v1 hides'],
])('words %s: %s', (code, what, earlier, later, hint) => {
  const result = diff(earlier, later);
  expect(messageOf(code, result)).toBe(`ns/a ${what}.`);
  expect(hintOf(code, result)).toContain(hint);
});
