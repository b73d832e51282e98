import { expect, it } from 'vitest';
import { check, hintOf, linesOf, messageOf } from '../../support/analysis.ts';
import { claim, claiming, container, node, pod, podWith } from '../../support/nodes.ts';

const CODE = 'duplicate-entries';
const repeated = (repeats) => claiming('c', 'd', { repeats });

it.each([
  ['once', [pod('a', repeated(1))], []],
  ['twice', [pod('a', repeated(2))], ['warning a/main dra.example.com pool/d count 2']],
  ['once for each pod that shares it', [pod('a', repeated(2)), pod('b', repeated(2))], []],
  [
    'more often than it has pods',
    [pod('a', repeated(3)), pod('b', repeated(2))],
    ['warning a/main dra.example.com pool/d count 3'],
  ],
  [
    'once for each container',
    [podWith('a', [container('x', repeated(2)), container('y', repeated(1))])],
    ['warning a/x dra.example.com pool/d count 2'],
  ],
  [
    'twice, beside another claim',
    [pod('a', repeated(2)), pod('b', claiming('e', 'f'))],
    ['warning a/main dra.example.com pool/d count 2'],
  ],
])("judges a claim's device that is listed %s", (_, pods, expected) => {
  expect(linesOf(CODE, check(node(pods)))).toEqual(expected);
});

it('adds up the entries of each driver', () => {
  const claims = [
    claim('c', 'y', { repeats: 2 }),
    claim('e', 'x', { repeats: 3 }),
    claim('f', 'z', { repeats: 2, driver: 'other.io' }),
  ];
  const result = check(node([pod('a', { claims })]));
  expect(linesOf(CODE, result)).toEqual([
    'warning a/main dra.example.com pool/x,pool/y count 5',
    'warning a/main other.io pool/z count 2',
  ]);
  expect(messageOf(CODE, result)).toBe('ns/a (container main) has 5 entries for the 2 devices of claim ns/c, ns/e.');
  expect(hintOf(CODE, result)).toMatch(/Each failed try.*DRA driver's log/);
});
