import { expect, it } from 'vitest';
import { check, diff, given, lines, linesOf, withPodList } from '../../support/analysis.ts';
import { exited, lives } from '../../support/lives.ts';
import { asking, FIRST, node, pod, RESTARTED, specs, status } from '../../support/nodes.ts';

const CODE = 'pod-stopped';
const having = (phase, fields = {}) =>
  withPodList(node([pod('a')], FIRST), [status('a', phase, { restartPolicy: 'Always', ...asking(1), ...fields })]);

it.each([
  ['has Succeeded', having('Succeeded'), ['fault a']],
  ['was pinned', having('Failed', { ...specs({ milliCpus: 2000 }), qosClass: 'Guaranteed' }), ['fault a']],
  ['had no whole CPU', having('Failed', { ...specs({ milliCpus: 500 }), qosClass: 'Guaranteed' }), []],
  ['asks for nothing', having('Succeeded', specs({})), []],
  ['runs', having('Running'), []],
  ['is a job', having('Succeeded', { restartPolicy: 'Never' }), []],
  ['is being deleted', having('Succeeded', { isDeleted: true }), []],
  ['has a reason', having('Failed', { reason: 'NodeAffinity' }), []],
])('judges a pod that %s', (_, snapshot, expected) => {
  expect(linesOf(CODE, check(snapshot))).toEqual(expected);
});

it('leaves a refusal that an Event tells to admission-failed', () => {
  const event = { namespace: 'ns', name: 'a', uid: null, node: null, reason: 'UnexpectedAdmissionError', time: null };
  const events = [{ ...event, problem: null, refusal: { kind: 'other', resource: null } }];
  const faults = check(given(having('Succeeded'), { events })).findings.filter(({ severity }) => severity === 'fault');
  expect(faults).toMatchObject([{ code: 'admission-failed', witnesses: ['events'] }]);
});

it('is news in a diff only once', () => {
  expect(lines(diff(having('Running'), having('Succeeded')))).toEqual(['fault pod-stopped a']);
  expect(lines(diff(having('Succeeded'), having('Succeeded')))).toEqual([]);
});

it('is news too where the earlier pod list had yet to learn of the pod', () => {
  const lagging = withPodList(node([pod('a', {}, { phase: 'Failed' }), pod('b')], FIRST), [status('b', 'Running')]);
  expect(linesOf(CODE, diff(lagging, having('Succeeded')))).toEqual(['fault a']);
});

it.each([
  ['ended at the start', '11:00:30', exited(143), 'Node', ['warning a#ua']],
  ['may be about to get a new sandbox', '11:00:05', exited(143), 'Node', []],
  ['was ended by a reboot', '11:00:30', exited(255), 'Node', []],
  ['is no static pod, and so has a status to go by', '11:00:30', exited(143), 'StatefulSet', []],
])('judges a pod that is called Running and %s', (_, time, end, controller, expected) => {
  const pods = [status('a', 'Running', { uid: 'ua', restartPolicy: 'Always', controller, ...asking(1) })];
  const runtime = lives({ a: [{ startedAt: '2026-03-01T10:10:00.000Z', ...end }] });
  const snapshot = given(node([pod('a')], { ...RESTARTED, capturedAt: `2026-03-01T${time}.000Z` }), {
    pods,
    ...runtime,
  });
  expect(linesOf(CODE, check(snapshot))).toEqual(expected);
});

it.each([
  ['03', []],
  ['20', ['warning a#ua']],
])('gives a pod that ended at a start the time to leave List, at second %s', (second, expected) => {
  const ended = lives({ a: [{ attempt: 1, startedAt: '2026-03-01T10:10:00.000Z', ...exited(143) }] });
  const snapshot = node([pod('a')], { ...RESTARTED, capturedAt: `2026-03-01T11:00:${second}.000Z` });
  expect(linesOf(CODE, check(given(snapshot, ended)))).toEqual(expected);
});
