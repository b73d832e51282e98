import { expect, it } from 'vitest';
import { check, fromCheckpoints, hintOf, lines, linesOf, messageOf, withPodList } from '../../support/analysis.ts';
import { checkpoint, cpus, entry, gpus, node, pod, status } from '../../support/nodes.ts';

const CODE = 'finished-pod';
const inPhase = (phase, held = {}) => check(node([pod('a', held, { phase })]));

it.each([
  ['Succeeded', {}, ['note a']],
  ['Failed', { ...gpus('G0'), ...cpus(1) }, ['note a/main cpu 1', 'note a/main gpu G0']],
  ['Running', gpus('G0'), []],
  [null, gpus('G0'), []],
])('judges a listed pod in phase %s', (phase, held, expected) => {
  expect(linesOf(CODE, inPhase(phase, held))).toEqual(expected);
});

it('is quiet about a finished pod that only a checkpoint has', () => {
  const recorded = fromCheckpoints(checkpoint('devices', [entry('u1', gpus('G0'))]));
  expect(lines(check(withPodList(recorded, [status('a', 'Succeeded', { uid: 'u1' })])))).toEqual([]);
});

it('says what the pod still shows', () => {
  expect(messageOf(CODE, inPhase('Succeeded'))).toBe('ns/a has Succeeded and is still listed.');
  expect(messageOf(CODE, inPhase('Failed', cpus(1)))).toBe(
    'ns/a (container main) has Failed and is still listed, with CPU 1.',
  );
  expect(hintOf(CODE, inPhase('Failed'))).toContain('normal through 1.33');
});
