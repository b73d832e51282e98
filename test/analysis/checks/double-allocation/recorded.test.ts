import { describe, expect, it } from 'vitest';
import {
  check,
  fromCheckpoints,
  hintOf,
  linesOf,
  messageOf,
  withCheckpoints,
  withPodList,
} from '../../../support/analysis.ts';
import {
  checkpoint,
  container,
  cpus,
  device,
  entry,
  GPU,
  gpus,
  memory,
  NIC,
  node,
  pod,
  podWith,
  status,
} from '../../../support/nodes.ts';

const CODE = 'double-allocation';
const G0 = gpus('G0');
const two = (first, second = first) => [pod('a', first), pod('b', second)];

it.each([
  ['one device in two pods', two(G0), ['fault a/main gpu G0 with b/main']],
  ['a device each', two(G0, gpus('G1')), []],
  ['an overlap', two(gpus('G0', 'G1'), gpus('G1', 'G2')), ['fault a/main gpu G1 with b/main']],
  [
    'three pods on two IDs',
    ['a', 'b', 'c'].map((name) => pod(name, gpus('G0', 'G1'))),
    ['fault a/main gpu G0,G1 with b/main,c/main'],
  ],
  [
    'two pairs',
    [...two(gpus('G0', 'G1'), G0), pod('c', gpus('G1'))],
    ['fault a/main gpu G0 with b/main', 'fault a/main gpu G1 with c/main'],
  ],
  ['one ID under two resource names', two(G0, { devices: [device('G0', [], NIC)] }), []],
  ['two containers of one pod', [podWith('a', [container('x', G0), container('y', G0)])], []],
  ['a holder that has finished', [pod('a', G0), pod('b', G0, { phase: 'Failed' })], []],
  ['equal memory', two(memory(1)), []],
  ['the shared pool', two(cpus(0, 1)), []],
  ['one CPU in two pods', [...two(cpus(1)), pod('c')], ['fault a/main cpu 1 with b/main']],
  ["a pod's CPUs and its container's", [pod('a', cpus(1), cpus(1, 2))], []],
  ['CPUs at both levels', [pod('a', cpus(1), cpus(1)), pod('b', {}, cpus(1))], ['fault a/main cpu 1 with b']],
])('judges %s', (_, pods, expected) => {
  expect(linesOf(CODE, check(node(pods)))).toEqual(expected);
});

it.each([
  [two(G0), `${GPU} G0, which ns/b (container main) also holds.`, /one ID to two pods.*#137534/],
  [
    [...two(G0), pod('c', G0)],
    `${GPU} G0, which ns/b (container main), ns/c (container main) also hold.`,
    /one ID to two pods/,
  ],
])('names every holder (%#)', (pods, ending, hint) => {
  const result = check(node(pods));
  expect(messageOf(CODE, result)).toBe(`ns/a (container main) holds ${ending}`);
  expect(hintOf(CODE, result)).toMatch(hint);
});

describe('two entries of a checkpoint on one device', () => {
  const file = checkpoint('devices', [entry('u1', { name: 'init', ...G0 }), entry('u2', G0)]);
  const beside = (...pods) => withCheckpoints(node(pods), [file]);
  const [a, b] = [pod('a', {}, { uid: 'u1' }), pod('b', G0, { uid: 'u2' })];
  const phases = (first) => [status('a', first, { uid: 'u1' }), status('b', 'Running', { uid: 'u2' })];

  it.each([
    ['nothing else is known', fromCheckpoints(file), ['warning #u1/init gpu G0 with #u2/main']],
    [
      'a pod list has both',
      withPodList(fromCheckpoints(file), phases('Running')),
      ['fault a#u1/init gpu G0 with b#u2/main'],
    ],
    ['List has both pods, and hides the init container', beside(a, b), ['fault a#u1/init gpu G0 with b#u2/main']],
    ['one pod is gone', beside(b), []],
    ['one pod has finished', beside({ ...a, phase: 'Succeeded' }, b), []],
    ['one may be a listed pod without a UID', beside(pod('a'), b), ['warning b#u2/main gpu G0 with #u1/init']],
    ['one has finished, beside a pod without a UID', withPodList(beside(pod('c'), b), phases('Succeeded')), []],
    ['List shows the conflict too', beside(pod('a', G0, { uid: 'u1' }), b), ['fault a#u1/main gpu G0 with b#u2/main']],
  ])('when %s', (_, snapshot, expected) => {
    expect(linesOf(CODE, check(snapshot))).toEqual(expected);
  });

  it('asks for a live list', () => {
    expect(hintOf(CODE, check(fromCheckpoints(file)))).toContain('pods that are gone');
  });
});
