import { expect, it } from 'vitest';
import { check, diff, fromCheckpoints, hintOf, linesOf, messageOf } from '../../support/analysis.ts';
import {
  ALPHA_API,
  checkpoint,
  claim,
  claiming,
  container,
  entry,
  FIRST,
  node,
  pod,
  podWith,
  REBOOTED,
  RESTARTED,
} from '../../support/nodes.ts';

const CODE = 'duplicate-entries';
const repeated = (repeats) => claiming('c', 'd', { repeats });
const warning = (count, holder = 'a/main') => [`warning ${holder} dra.example.com pool/d count ${count}`];

it.each([
  ['once, and again for three reboots', [pod('a', repeated(4))], []],
  ['more often', [pod('a', repeated(5))], warning(5)],
  ['that often for each pod that shares it', [pod('a', repeated(8)), pod('b', repeated(8))], []],
  ['more often than its pods explain', [pod('a', repeated(9)), pod('b', repeated(8))], warning(9)],
  [
    'often for two containers of one pod',
    [podWith('a', [container('x', repeated(5)), container('y', repeated(1))])],
    warning(5, 'a/x'),
  ],
  ['often, beside another claim', [pod('a', repeated(5)), pod('b', claiming('e', 'f'))], warning(5)],
  [
    'with its whole claim for each of two requests',
    [pod('a', { claims: [...repeated(3).claims, ...repeated(3).claims] })],
    [],
  ],
  ['often for a pod that waits', [pod('a', repeated(5), { phase: 'Pending' })], warning(5)],
  ['often for a pod that runs', [pod('a', repeated(1000), { phase: 'Running' })], []],
  ['so often that it bloats the reply', [pod('a', repeated(1001), { phase: 'Running' })], warning(1001)],
])("judges a claim's device that is listed %s", (_, pods, expected) => {
  expect(linesOf(CODE, check(node(pods)))).toEqual(expected);
});

const at = (repeats, moment = {}) => node([pod('a', repeated(repeats))], moment);

it.each([
  ['are few', at(1), at(2), []],
  ['have grown', at(2), at(5), warning(5)],
  ['have grown further', at(5), at(6), warning(6)],
  ['are old', at(6), at(6), []],
  ['stay when a sharer goes', node([...at(1).pods, pod('b', repeated(8))]), at(8), []],
  ['grew by one at a reboot', at(4, FIRST), at(5, REBOOTED), []],
  ['grew by more at a reboot', at(4, FIRST), at(6, REBOOTED), warning(6)],
  ['grew by one at a restart', at(4, FIRST), at(5, RESTARTED), warning(5)],
  ['grew by one since an unknown boot', at(4), at(5, REBOOTED), warning(5)],
  ['BEFORE could not show', node([], ALPHA_API), at(5), []],
])('judges in a diff entries that %s', (_, before, after, expected) => {
  expect(linesOf(CODE, diff(before, after))).toEqual(expected);
});

it('adds up the entries of each driver', () => {
  const claims = [
    claim('c', 'y', { repeats: 5 }),
    claim('e', 'x', { repeats: 6 }),
    claim('f', 'z', { repeats: 5, driver: 'other.io' }),
  ];
  const result = check(node([pod('a', { claims })]));
  expect(linesOf(CODE, result)).toEqual([
    'warning a/main dra.example.com pool/x,pool/y count 11',
    'warning a/main other.io pool/z count 5',
  ]);
  expect(messageOf(CODE, result)).toBe('ns/a (container main) has 11 entries for the 2 devices of claim ns/c, ns/e.');
  expect(hintOf(CODE, result)).toMatch(/Each failed try.*DRA driver's log/);
});

it('names its witness', () => {
  const sources = [at(5), fromCheckpoints(checkpoint('claims', [entry('u', repeated(5))]))];
  expect(sources.map((source) => check(source).findings[0].witnesses)).toEqual([['list'], ['checkpoints']]);
});
