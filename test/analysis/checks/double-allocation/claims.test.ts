import { expect, it } from 'vitest';
import { check, diff, hintOf, linesOf, messageOf, withPodList } from '../../../support/analysis.ts';
import { claimingAll, claimObject, NO_CLAIMS, reading, sliceObject } from '../../../support/dra.ts';
import {
  ALPHA_API,
  claim,
  claiming,
  claimingCdi,
  container,
  node,
  pod,
  podWith,
  status,
} from '../../../support/nodes.ts';

const CODE = 'double-allocation';
const two = (first, second = first) => [pod('a', first), pod('b', second)];
const share = (name, shareId) => claiming(name, 'd', { shareId });
const CLAIMED = ['warning a/main dra.example.com pool/d with b/main'];

it.each([
  ['a shared claim', two(claiming('c', 'd')), []],
  ['two claims', two(claiming('c', 'd'), claiming('e', 'd')), CLAIMED],
  [
    'two claims in one pod',
    [podWith('a', [container('x', claiming('c', 'd')), container('y', claiming('e', 'd'))])],
    ['warning a/x dra.example.com pool/d with a/y'],
  ],
  [
    'two claims in one container',
    [pod('a', { claims: [claim('c', 'd'), claim('e', 'd')] })],
    ['warning a/main dra.example.com pool/d with a/main'],
  ],
  ['two shares', two(share('c', '1'), share('e', '2')), []],
  ['one share twice', two(share('c', '1'), share('e', '1')), CLAIMED],
  ['a share and the whole', two(share('c', '1'), share('e', null)), CLAIMED],
  [
    'a shared claim beside a claim on another device',
    two(claiming('c', 'd'), { claims: [claim('c', 'd'), claim('e', 'f')] }),
    [],
  ],
  [
    'a shared claim beside a claim of another driver',
    two(claiming('c', 'd'), { claims: [claim('c', 'd'), claim('e', 'd', { driver: 'other.io' })] }),
    [],
  ],
  ['one CDI name in two claims', two(claimingCdi('c', 'a.io/gpu=0'), claimingCdi('e', 'a.io/gpu=0')), []],
])('judges %s', (_, pods, expected) => {
  expect(linesOf(CODE, check(node(pods)))).toEqual(expected);
});

it('names both claims', () => {
  const result = check(node(two(claiming('c', 'd'), { claims: [claim('e', 'd'), claim('x', 'y')] })));
  expect(messageOf(CODE, result)).toContain(
    'which ns/b (container main) also holds through another claim (ns/c, ns/e).',
  );
  expect(hintOf(CODE, result)).toMatch(/without share IDs.*status\.allocation/);
});

const rivals = node(two(claiming('c', 'd'), claiming('e', 'd')));
const objects = (first = {}, second = {}) => [
  claimObject('c', [{ device: 'd', ...first }], ['a']),
  claimObject('e', [{ device: 'd', ...second }], ['b']),
];
const FAULT = ['fault a/main dra.example.com pool/d with b/main'];
const monitored = reading(rivals, objects({ adminAccess: true }));

it.each([
  ['both claims', reading(rivals, objects()), FAULT],
  ['admin access', monitored, []],
  ['share IDs', reading(rivals, objects({ shareID: '1' }, { shareID: '2' })), []],
  ['one share ID', reading(rivals, objects({ shareID: '1' })), FAULT],
  ['only one of the claims', reading(rivals, objects()[0]), CLAIMED],
  ['a claim that has another device now', reading(rivals, objects({ device: 'f' })), CLAIMED],
  ['no claim of this node', reading(rivals, NO_CLAIMS), CLAIMED],
  ['a shareable device', reading(rivals, sliceObject([{ name: 'd', allowMultipleAllocations: true }])), []],
  ['an exclusive device', reading(rivals, sliceObject(['d'])), CLAIMED],
  ['claims that List does not show', reading(node(two({})), objects()), ['fault a dra.example.com pool/d with b']],
  ['a finished pod', reading(withPodList(rivals, [status('a', 'Succeeded'), status('b', 'Running')]), objects()), []],
])('judges two claims on a device, having read %s', (_, snapshot, expected) => {
  expect(linesOf(CODE, check(snapshot))).toEqual(expected);
});

it('says what a fault rests on, and leaves a monitor out of it', () => {
  const snapshot = node([...rivals.pods, pod('m', claiming('m', 'd'))]);
  const result = check(reading(snapshot, [...objects(), claimObject('m', [{ device: 'd', adminAccess: true }])]));
  expect([linesOf(CODE, result), result.findings[0].witnesses]).toEqual([FAULT, ['list', 'claims']]);
  expect(hintOf(CODE, result)).toMatch(/scheduler gave one exclusive device.*bug report/);
  expect(check(snapshot).findings[0]).toMatchObject({
    witnesses: ['list'],
    message: expect.stringContaining('also hold through'),
  });
});

it('misses the claims only where they would decide', () => {
  const snapshots = [rivals, reading(rivals, NO_CLAIMS), node(two(claiming('c', 'd')))];
  const misses = (snapshot) =>
    check(snapshot).gaps.some(({ evidence, skipped }) => evidence === 'claims' && skipped.includes(CODE));
  expect(snapshots.map(misses)).toEqual([true, false, false]);
});

it.each([
  ['is new', node([rivals.pods[0]]), CLAIMED],
  ['is old', rivals, []],
  ['BEFORE could explain', monitored, []],
  ['BEFORE could not show', node([], ALPHA_API), []],
])('judges in a diff a conflict that %s', (_, before, expected) => {
  expect(linesOf(CODE, diff(before, rivals))).toEqual(expected);
});

it('takes claims of 3,000 devices, shared or contested', () => {
  const devices = Array.from({ length: 3000 }, (_, index) => `d${index}`);
  const [shared, rival] = ['c', 'e'].map((name) => claimingAll(name, ...devices));
  expect(check(node(two(shared))).findings).toEqual([]);
  expect(check(node(two(shared, rival))).findings).toMatchObject([{ code: CODE, ids: { length: 3000 } }]);
});
