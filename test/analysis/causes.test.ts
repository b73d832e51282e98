import { expect, it } from 'vitest';
import { check, diff, withCheckpoints, withPodList } from '../support/analysis.ts';
import { CORRUPT, gaveUp, logOf, MISSING, startAt } from '../support/logs.ts';
import { cpuState, guaranteed, hardware, having, wanting } from '../support/machines.ts';
import { asking, cpus, FIRST, gpus, node, offering, pod, RESTARTED, status } from '../support/nodes.ts';

const THEN = { ...FIRST, capturedAt: '2026-03-01T10:30:00.000Z' };
const causeOf = (code, { findings }) => findings.find((each) => each.code === code).cause;
const first = (...messages) => startAt('0301 10:03:00', ...messages);
const between = (...messages) => startAt('0301 10:40:00', ...messages);
const last = (...messages) => startAt('0301 11:00:00', ...messages);
const OTHER_POLICY = gaveUp('start cpu manager error: configured policy "none" differs from state checkpoint policy');

it.each([
  ['a missing checkpoint', gpus('G0'), [first(), last(MISSING)], 'checkpoint-missing'],
  ['a corrupt one', gpus('G0'), [first(MISSING), last(CORRUPT)], 'checkpoint-corrupt'],
  ['one that an earlier restart missed', gpus('G0'), [between(MISSING), last()], 'checkpoint-missing'],
  ['only the first start of the node', gpus('G0'), [first(MISSING), last()], null],
  ['nothing of this start', gpus('G0'), [first(MISSING)], null],
  ['a later start', gpus('G0'), [last(), startAt('0301 11:20:00', MISSING)], null],
  ['another checkpoint', cpus(2), [last(MISSING)], null],
  ['a refused policy', cpus(2), [between(OTHER_POLICY), last('"Static policy initialized"')], 'policy-changed'],
  [
    'two policies',
    cpus(2),
    [first('"Starting CPU manager" policy="static"'), last('"Starting CPU manager" policy="none"')],
    'policy-changed',
  ],
])('explains a loss by a log with %s', async (_, held, starts, cause) => {
  const after = having(node([pod('a')], RESTARTED), { log: await logOf(...starts) });
  expect(causeOf('allocation-lost', diff(node([pod('a', held)], THEN), after))).toBe(cause);
});

it.each([
  ['2026-03-01T10:30:00Z', 'checkpoint-missing'],
  ['2026-03-01T11:30:00Z', null],
])('explains without a BEFORE a container that started at %s', async (startedAt, cause) => {
  const listed = node([pod('a')], { ...RESTARTED, ...offering('G0') });
  const snapshot = withPodList(listed, [status('a', 'Running', asking(1, { startedAt }))]);
  expect(causeOf('request-unmet', check(having(snapshot, { log: await logOf(last(MISSING)) })))).toBe(cause);
});

const unpinned = (fields, restarts = 0) =>
  withPodList(node([pod('a')], fields), [guaranteed('a', [wanting(1, 1, { restarts })])]);

it.each([
  ['a new policy', withCheckpoints(unpinned(RESTARTED), [cpuState('', {}, 'none')]), 'policy-changed'],
  ['other CPUs', having(unpinned(RESTARTED), hardware('0-3')), 'hardware-changed'],
  ['a restart of the container', unpinned(FIRST, 1), 'container-restarted'],
  ['a restart of the container and of the kubelet', unpinned(RESTARTED, 1), null],
  ['nothing', having(unpinned(FIRST), hardware()), null],
])('explains lost CPUs without a log, after %s', (_, after, cause) => {
  const before = withCheckpoints(node([pod('a', cpus(2))], THEN), [cpuState('0-1,3-7', { a: '2' })]);
  expect(causeOf('allocation-lost', diff(having(before, hardware()), after))).toBe(cause);
});
