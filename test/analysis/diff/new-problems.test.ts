import { expect, it } from 'vitest';
import { diff, linesOf, withPodList } from '../../support/analysis.ts';
import {
  ALPHA_API,
  asking,
  BOTH_APIS,
  container,
  cpus,
  GPU,
  gpus,
  IN_ALPHA,
  IN_BOTH,
  node,
  pod,
  podWith,
  status,
} from '../../support/nodes.ts';

const G0 = gpus('G0');
const holders = (names, held = G0) => node([...names].map((name) => pod(name, held)));

it.each([
  ['is new', holders('a'), holders('ab'), ['fault a/main gpu G0 with b/main']],
  ['is old', holders('ab'), holders('ab'), []],
  ['has another holder', holders('ab'), holders('abc'), ['fault a/main gpu G0 with b/main,c/main']],
  ['has another device', holders('ab'), holders('ab', gpus('G0', 'G1')), ['fault a/main gpu G0,G1 with b/main']],
  ['has shrunk', holders('abc'), holders('bc'), []],
  ['BEFORE could not show', node([], ALPHA_API), node([pod('a', cpus(1)), pod('b', cpus(1, 2))]), []],
])('judges a conflict that %s', (_, earlier, later, expected) => {
  expect(linesOf('double-allocation', diff(earlier, later))).toEqual(expected);
});

const idle = holders('a', {});
const wanting = (snapshot, fields = {}, phase = 'Running') =>
  withPodList(snapshot, [status('a', phase, asking(2, fields))]);

it.each([
  [
    'is new, of a plugin that only BEFORE shows',
    holders('a', gpus('G0', 'G1')),
    wanting(idle),
    ['fault a/main gpu count 2'],
  ],
  ['has grown', wanting(holders('a')), wanting(idle), ['fault a/main gpu count 2']],
  ['has shrunk', wanting(idle), wanting(holders('a')), []],
  ['is old', wanting(idle), wanting(idle), []],
  ['is old by the pod list of AFTER', idle, wanting(idle, { state: null }), []],
  [
    'is of a container that has started since',
    wanting(idle, { state: 'waiting' }),
    wanting(idle),
    ['note gpu with a/main'],
  ],
])('judges an unmet request that %s', (_, earlier, later, expected) => {
  expect(linesOf('request-unmet', diff(earlier, later))).toEqual(expected);
});

const rejected = (snapshot) => withPodList(snapshot, [status('a', 'Failed', { reason: `OutOf${GPU}` })]);

it.each([
  ['held a device', holders('a'), ['fault a gpu G0']],
  ['was Running', wanting(idle), ['fault a gpu']],
  ['was not there', node([]), ['fault a gpu']],
  ['had failed', rejected(idle), []],
  ['had failed, and was not listed', rejected(node([])), []],
  ['was hidden by v1', node([pod('a', {}, IN_ALPHA)], BOTH_APIS), []],
])('judges the failed admission of a pod that %s', (_, earlier, expected) => {
  expect(linesOf('admission-failed', diff(earlier, rejected(idle)))).toEqual(expected);
});

const inBoth = (...pods) => node(pods, BOTH_APIS);
const plain = pod('a', {}, IN_BOTH);
const withSidecar = podWith('a', [...plain.containers, container('side')], IN_BOTH);

it.each([
  ['is new', inBoth(plain), inBoth(withSidecar), ['note a/side']],
  ['is old', inBoth(withSidecar), inBoth(withSidecar), []],
  ['BEFORE could not show', idle, inBoth(withSidecar), []],
  ['is a pod that finished', inBoth(plain), inBoth(pod('a', {}, IN_ALPHA)), []],
  ['is a pod that came', inBoth(), inBoth(pod('a')), []],
  ['is a pod that left v1alpha1', inBoth(plain), inBoth(pod('a')), ['note a']],
])('judges an API difference that %s', (_, earlier, later, expected) => {
  expect(linesOf('api-difference', diff(earlier, later))).toEqual(expected);
});
