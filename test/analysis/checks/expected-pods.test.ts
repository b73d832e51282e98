import { expect, it } from 'vitest';
import {
  check,
  filtered,
  fromCheckpoints,
  hasCaveat,
  hintOf,
  lines,
  messageOf,
  withPodList,
} from '../../support/analysis.ts';
import { BOTH_APIS, checkpoint, cpus, entry, GPU, gpus, IN_ALPHA, node, pod, status } from '../../support/nodes.ts';
import { inspected, running } from '../../support/runtime.ts';

const both = node([pod('a'), pod('b')]);

it.each([
  ['nothing is expected', both, [], []],
  ['each pod matches a glob', both, ['a', 'ns/b*'], []],
  ['one glob matches all', both, ['ns/*'], []],
  ['a pod matches none', both, ['a'], ['fault unexpected-pod b']],
  ['a name matches no pod', both, ['*', 'c-*'], ['fault missing-pod null:c-*']],
  ['the pod is in another namespace', both, ['*', 'other/a'], ['fault missing-pod other:a']],
  ['the source was saved with a filter', filtered(both, { pod: 'a' }), ['a', 'b'], []],
  [
    'the source has neither names nor idle pods',
    fromCheckpoints(checkpoint('devices', [entry('u1', gpus('G0'))])),
    ['a'],
    [],
  ],
])('judges --expect when %s', (_, snapshot, globs, expected) => {
  expect(lines(check(snapshot, globs))).toEqual(expected);
});

it.each([
  ['it Succeeded', node([pod('a', {}, { phase: 'Succeeded' })]), 'the Job that made it'],
  ['it has finished', node([pod('a', {}, IN_ALPHA)], BOTH_APIS), 'the Job that made it'],
  ['it is Running', node([pod('a', {}, { phase: 'Running' })]), 'what created it'],
  ['it is running', running(both, [inspected('a')]), 'what created it'],
  ['the pod list does not have it', withPodList(both, [status('b', 'Running')]), 'probably deleted'],
  ['its phase is unknown', withPodList(both, [status('a', null)]), 'awaiting deletion'],
  ['its phase is unknown', both, 'awaiting deletion'],
])('says of an unexpected pod that %s', (state, snapshot, hint) => {
  const result = check(snapshot, ['b']);
  expect(messageOf('unexpected-pod', result)).toBe(`ns/a is not expected: ${state}, and it holds nothing.`);
  expect(hintOf('unexpected-pod', result)).toContain(hint);
});

it.each([
  ['It belongs to the Deployment web.', { controller: 'ReplicaSet', workload: { kind: 'Deployment', name: 'web' } }],
  ['It is a static pod.', { controller: 'Node' }],
  ['It has no controller.', { controller: null }],
])('says where an unexpected pod comes from: %s', (owner, fields) => {
  const result = check(withPodList(both, [status('a', 'Running', fields)]), ['b']);
  expect(messageOf('unexpected-pod', result)).toContain(`it holds nothing. ${owner}`);
});

it('says what the unexpected pod holds, and which glob is unmet', () => {
  const result = check(node([pod('a', { ...gpus('G0'), ...cpus(1) })]), ['ns/b-*']);
  expect(messageOf('unexpected-pod', result)).toContain(`it holds ${GPU} G0; CPU 1.`);
  expect(messageOf('missing-pod', result)).toBe('No listed pod matches ns/b-*.');
  expect(hintOf('missing-pod', result)).toContain('runs on another node');
});

it('says so when the source cannot show that a pod is missing', () => {
  const partial = node([pod('a')], { reports: ['devices', 'cpus', 'memory', 'claims'] });
  const results = [check(partial, ['a']), check(partial), check(both, ['*'])];
  expect(results.map((result) => hasCaveat(result))).toEqual([true, false, false]);
});
