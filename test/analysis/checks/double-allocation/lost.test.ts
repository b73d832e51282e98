import { expect, it } from 'vitest';
import { differenceOf } from '../../../../src/analysis/diff/diff.ts';
import { compare } from '../../../../src/view/comparison.ts';
import { diff, fromCheckpoints, given, hintOf, linesOf, messageOf } from '../../../support/analysis.ts';
import { exited, lives } from '../../../support/lives.ts';
import {
  checkpoint,
  claim,
  claiming,
  claimingCdi,
  container,
  cpus,
  entry,
  FIRST,
  GPU,
  gpus,
  node,
  pod,
  podWith,
  REBOOTED,
  RESTARTED,
} from '../../../support/nodes.ts';

const CODE = 'double-allocation';
const G0 = gpus('G0');
const DRA = claiming('c', 'd');
const TAKEN = ['fault b/main gpu G0 with a/main'];
const CLAIMED = ['warning b/main dra.example.com pool/d with a/main'];

it.each([
  ['a lost device goes to another pod', [pod('a', G0)], [pod('a'), pod('b', G0)], TAKEN],
  ['a swapped device does', [pod('a', G0)], [pod('a', gpus('G1')), pod('b', G0)], TAKEN],
  ['the other pod gets another device', [pod('a', G0)], [pod('a'), pod('b', gpus('G1'))], []],
  ['the first pod is gone', [pod('a', G0)], [pod('b', G0)], []],
  ['the first pod has finished', [pod('a', G0)], [pod('a', {}, { phase: 'Succeeded' }), pod('b', G0)], []],
  ['both had it before', [pod('a', G0), pod('b', G0)], [pod('a'), pod('b', G0)], []],
  ['two pods lose it and nobody takes it', [pod('a', G0), pod('b', G0)], [pod('a'), pod('b')], []],
  [
    'it moves within the pod',
    [podWith('a', [container('x', G0), container('y')])],
    [podWith('a', [container('x'), container('y', G0)])],
    [],
  ],
  ['lost CPUs go to another pod', [pod('a', cpus(1))], [pod('a'), pod('b', cpus(1))], []],
  ['a lost DRA device goes to a new claim', [pod('a', DRA)], [pod('a'), pod('b', claiming('e', 'd'))], CLAIMED],
  [
    'that is one of two claims',
    [pod('a', DRA)],
    [pod('a'), pod('b', { claims: [claim('e', 'd'), claim('f', 'x')] })],
    CLAIMED,
  ],
  [
    'another pod shares the lost claim',
    [pod('a', DRA)],
    [pod('a'), pod('b', { claims: [claim('c', 'd'), claim('f', 'x')] })],
    [],
  ],
  ['the new claim has a share', [pod('a', DRA)], [pod('a'), pod('b', claiming('e', 'd', { shareId: '1' }))], []],
  [
    'only a CDI name is the same',
    [pod('a', claimingCdi('c', 'a.io/gpu=0'))],
    [pod('a'), pod('b', claimingCdi('e', 'a.io/gpu=0'))],
    [],
  ],
])('judges a restart after which %s', (_, earlier, later, expected) => {
  expect(linesOf(CODE, diff(node(earlier, FIRST), node(later, RESTARTED)))).toEqual(expected);
});

it.each([
  ['a reboot has ended every container', REBOOTED],
  ['the pod was probably recreated', FIRST],
])('is quiet when %s', (_, fields) => {
  const after = node([pod('a', gpus('G1')), pod('b', G0)], fields);
  expect(linesOf(CODE, diff(node([pod('a', G0)], FIRST), after))).toEqual([]);
});

it('tells the pods of two checkpoints apart by UID', () => {
  const recorded = (...entries) => fromCheckpoints(checkpoint('devices', entries));
  const result = diff(recorded(entry('u1', G0)), recorded(entry('u1', gpus('G1')), entry('u2', G0)));
  expect(linesOf(CODE, result)).toEqual(['fault #u2/main gpu G0 with #u1/main']);
});

it.each([
  ['Running', 'lost and may still be using', 'lists only the new holder. Keep new pods'],
  [null, 'probably lost', 'If the pod that lost it has finished, all is well'],
])('says how sure it is where the phase of the loser is %s', (phase, words, hint) => {
  const result = diff(node([pod('a', G0)]), node([pod('a', {}, { phase }), pod('b', G0)]));
  expect(messageOf(CODE, result)).toBe(`ns/b (container main) holds ${GPU} G0, which ns/a (container main) ${words}.`);
  expect(hintOf(CODE, result)).toContain(hint);
});

it.each([
  ['runs', {}, ['fault b#ub/main gpu G0 with a/main']],
  ['has stopped', exited(143), []],
])('judges a device that was lost at an earlier poll and is now given out, if the loser %s', (_, attempt, expected) => {
  const { losses } = diff(node([pod('a', G0)], FIRST), node([pod('a')], RESTARTED));
  const after = given(node([pod('a'), pod('b', G0)], RESTARTED), lives({ a: [attempt], b: [{}] }, { isReady: true }));
  expect(linesOf(CODE, differenceOf(compare(node([pod('a')], RESTARTED), after), losses))).toEqual(expected);
});
