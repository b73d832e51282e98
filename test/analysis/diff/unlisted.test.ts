import { expect, it } from 'vitest';
import { check, diff, given, linesOf, messageOf } from '../../support/analysis.ts';
import {
  asking,
  checkpoint,
  container,
  entry,
  FIRST,
  gpus,
  node,
  offering,
  pod,
  podWith,
  RESTARTED,
  status,
} from '../../support/nodes.ts';

const SIDE = { name: 'side', ...gpus('G0') };
const A = pod('a', {}, { uid: 'u1' });
const file = (...held) => ({ checkpoints: [checkpoint('devices', held.length > 0 ? [entry('u1', ...held)] : [])] });
const spec = (fields) => ({
  pods: [status('a', 'Running', { uid: 'u1', ...asking(1, { name: 'side', role: 'sidecar', ...fields }) })],
});
const before = given(node([A], FIRST), file(SIDE));
const restarted = node([A], { ...RESTARTED, ...offering('G0') });
const LOST = ['fault a#u1/side gpu G0'];

it.each([
  ['keeps it', given(restarted, file(SIDE)), []],
  ['has lost it', given(restarted, file()), LOST],
  ['has it under another container', given(restarted, file({ ...SIDE, name: 'other' })), LOST],
  ['has lost it, and the sidecar runs', given(restarted, { ...file(), ...spec({}) }), LOST],
  ['has lost it, and it was an init container', given(restarted, { ...file(), ...spec({ state: 'terminated' }) }), []],
  ['has dropped it under the same kubelet', given(node([A], FIRST), file()), []],
  ['has dropped it with the pod', given(node([], RESTARTED), file()), []],
  ['was not read', restarted, []],
  [
    'lacks it, and List now has it',
    given(node([podWith('a', [container('side', SIDE)], { uid: 'u1' })], RESTARTED), file()),
    [],
  ],
])('judges the device of a container that List lacks when the checkpoint %s', (_, after, expected) => {
  expect(linesOf('allocation-lost', diff(before, after))).toEqual(expected);
});

it('is sure only where the container is known to run', () => {
  const words = (evidence) =>
    messageOf('allocation-lost', diff(before, given(restarted, evidence))).includes('probably');
  expect([words(file()), words({ ...file(), ...spec({}) })]).toEqual([true, false]);
});

it.each([
  ['the checkpoint has its device', { ...file(SIDE), ...spec({}) }, [], false],
  ['the checkpoint lacks it', { ...file(), ...spec({}) }, ['fault a#u1/side gpu count 1'], false],
  ['it does not run', { ...file(), ...spec({ state: 'waiting' }) }, [], false],
  ['it is an init container', { ...file(), ...spec({ role: 'init' }) }, [], false],
  ['there is no checkpoint', spec({}), [], true],
])('judges the request of an unlisted sidecar when %s', (_, evidence, expected, missesCheckpoint) => {
  const result = check(given(restarted, evidence));
  const hasGap = result.gaps.some((gap) => gap.evidence === 'checkpoints' && gap.skipped.includes('request-unmet'));
  expect([linesOf('request-unmet', result), hasGap]).toEqual([expected, missesCheckpoint]);
});
