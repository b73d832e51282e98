import { expect, it } from 'vitest';
import { check, hintOf, lines, linesOf, messageOf } from '../../support/analysis.ts';
import { BOTH_APIS, container, IN_ALPHA, IN_BOTH, node, pod, podWith } from '../../support/nodes.ts';

const CODE = 'api-difference';
const beside = (listed) => podWith('a', [container('main', IN_BOTH), container('side', listed)], IN_BOTH);

it.each([
  [
    pod('a', {}, IN_ALPHA),
    'note a',
    'ns/a is listed by v1alpha1 only, so it has finished or was rejected.',
    'v1 hides finished',
  ],
  [pod('a'), 'note a', 'ns/a is listed by v1 only.', 'between the two calls'],
  [
    beside({}),
    'note a/side',
    'ns/a (container side) is listed by v1 only, so it is a sidecar.',
    'never lists sidecars',
  ],
  [beside(IN_ALPHA), 'note a/side', 'ns/a (container side) is listed by v1alpha1 only.', 'between the two calls'],
])('notes what only one API lists (%#)', (listed, line, message, hint) => {
  const result = check(node([listed], BOTH_APIS));
  expect([linesOf(CODE, result), messageOf(CODE, result)]).toEqual([[line], message]);
  expect(hintOf(CODE, result)).toContain(hint);
});

it.each([
  ['both APIs agree', node([beside(IN_BOTH)], BOTH_APIS)],
  ['only one was asked', node([pod('a')])],
])('is quiet when %s', (_, snapshot) => {
  expect(lines(check(snapshot))).toEqual([]);
});
