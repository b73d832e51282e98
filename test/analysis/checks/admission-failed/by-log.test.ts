import { describe, expect, it } from 'vitest';
import { isAlarm } from '../../../../src/model/finding.ts';
import { check, diff, given, messageOf, withPodList } from '../../../support/analysis.ts';
import { incidentsIn } from '../../../support/incidents.ts';
import { exited, lives } from '../../../support/lives.ts';
import { denied, logOf, startAt } from '../../../support/logs.ts';
import { having } from '../../../support/machines.ts';
import { BOTH_APIS, FIRST, GPU, IN_ALPHA, IN_BOTH, node, pod, RESTARTED, status } from '../../../support/nodes.ts';

const listed = (phase, fields = {}) =>
  withPodList(node([pod('a')], FIRST), [status('a', phase, { uid: 'u', ...fields })]);
const BY_LOG = [['plugin-late', ['log']]];

it.each([
  ['exited cleanly', listed('Succeeded'), BY_LOG],
  ['v1 hides', node([pod('a', {}, IN_ALPHA)], { ...FIRST, ...BOTH_APIS }), BY_LOG],
  [
    'an earlier kubelet refused',
    node([pod('a', {}, IN_ALPHA)], { kubeletStartedAt: '2026-03-01T11:07:00Z', ...BOTH_APIS }),
    [],
  ],
  ['the pod list tells of too', listed('Failed', { reason: 'UnexpectedAdmissionError' }), [[null, ['pods']]]],
  ['was recreated', listed('Running', { uid: 'new' }), []],
  ['List has under its UID', node([pod('a', {}, { uid: 'u' })], FIRST), BY_LOG],
  ['may have been recreated', node([pod('a')], FIRST), []],
  ['was deleted', node([pod('b', {}, IN_BOTH)], { ...FIRST, ...BOTH_APIS }), []],
  ['v1 alone may be hiding', node([pod('b')], FIRST), BY_LOG],
])('judges a pod that the log calls refused, and that %s', async (_, snapshot, expected) => {
  const log = await logOf(
    startAt(
      '0301 10:00:00',
      denied('a', 'u', `no healthy devices present; cannot allocate unhealthy devices ${GPU}`),
      `"Got registration request from device plugin with resource" resourceName="${GPU}"`,
    ),
  );
  const found = check(having(snapshot, { log })).findings.filter(({ code }) => code === 'admission-failed');
  expect(found.map(({ cause, witnesses }) => [cause, witnesses])).toEqual(expected);
});

it('counts in a diff a refused pod that List has dropped, if BEFORE had it', async () => {
  const log = await logOf(startAt('0301 11:00:00', denied('a', 'u', 'odd')));
  const after = having(node([pod('b')], RESTARTED), { log });
  const since = (...pods) => messageOf('admission-failed', diff(node(pods, FIRST), after));
  expect([since(pod('a'), pod('b')), since(pod('b'))]).toEqual([
    "ns/a failed admission (UnexpectedAdmissionError, from the kubelet's log).",
    undefined,
  ]);
});

const RAN = { startedAt: '2026-03-01T09:00:00.000Z' };
const [STOPPED, BACK] = [
  { ...RAN, ...exited(143, '2026-03-01T10:00:02.000Z') },
  { startedAt: '2026-03-01T11:00:01.000Z' },
];

it.each([
  ['is stopped', [STOPPED], undefined, 1],
  ['is stopped, while its status still says Running', [STOPPED], [status('a', 'Running', { uid: 'ua' })], 1],
  ['runs on, while its status says Running', [RAN], [status('a', 'Running', { uid: 'ua' })], 0],
  ['a later start has admitted', [STOPPED, BACK], undefined, 0],
  ['has been deleted, and is still in List', [STOPPED], [status('other', 'Running')], 0],
])('judges a pod that an earlier start rejected, and that %s', async (_, attempts, pods, count) => {
  const log = await logOf(startAt('0301 10:00:00', denied('a', 'ua', 'odd')), startAt('0301 11:00:00'));
  const listing = node([pod('a', {}, { uid: 'ua' }), pod('other')], RESTARTED);
  const { findings } = check(having(given(listing, { ...lives({ a: attempts }), ...(pods && { pods }) }), { log }));
  expect(findings.filter(({ code }) => code === 'admission-failed')).toHaveLength(count);
});

describe('a pod that an old kubelet logs as rejected, by its name alone', () => {
  const line = `"Predicate failed on Pod" pod="ns/a" err="Node didn't have enough resource: ${GPU}, requested: 1, used: 2, capacity: 1"`;
  const later = { ...RESTARTED, capturedAt: '2026-03-01T11:05:00.000Z' };
  async function look({ isEarlier = false, createdAt = RAN.startedAt, uid = 'ua', isGone = false }) {
    const { runtime } = lives({ other: [RAN], ...(!isGone && { a: [{ uid, startedAt: createdAt }] }) });
    const pods = runtime.pods.map((each) => (each.name === 'a' ? { ...each, uid, createdAt } : each));
    const listing = node([pod('other'), ...(isGone ? [] : [pod('a')])], later);
    const starts = isEarlier
      ? [startAt('0301 10:00:00', line), startAt('0301 11:00:00')]
      : [startAt('0301 11:00:00', line)];
    return having(given(listing, { runtime: { ...runtime, pods } }), { log: await logOf(...starts) });
  }
  const alarmsOf = ({ findings }) => findings.filter(isAlarm).map(({ code, cause }) => [code, cause]);

  it('is rejected although it runs on, if its sandbox is older than the line', async () => {
    const snapshot = await look({});
    expect(alarmsOf(check(snapshot))).toEqual([
      ['admission-failed', 'too-few-free'],
      ['orphan-container', null],
    ]);
    expect(incidentsIn(snapshot)).toMatchObject([
      { summary: expect.stringMatching(/^Pod ns\/a still runs after its rej/) },
    ]);
  });

  it('is no new harm when it is then deleted', async () => {
    expect(alarmsOf(diff(await look({}), await look({ isGone: true })))).toEqual([]);
  });

  it.each([
    ['its sandbox is younger than the line', { createdAt: '2026-03-01T11:00:20.000Z' }],
    ['a later kubelet has kept it running', { isEarlier: true }],
    ['it is static', { uid: 'a'.repeat(32) }],
  ])('is healthy if %s', async (_, how) => {
    expect(alarmsOf(check(await look(how)))).toEqual([]);
  });
});

it.each([
  ['the running kubelet', '11', 1],
  ['an earlier kubelet', '10', 0],
])('judges a listed static pod without the runtime, if %s rejected it', async (_, hour, count) => {
  const uid = 'a'.repeat(32);
  const starts = ['10', '11'].map((each) =>
    startAt(`0301 ${each}:00:00`, ...(each === hour ? [denied('a', uid, 'odd')] : [])),
  );
  const { findings } = check(having(node([pod('a', {}, { uid })], RESTARTED), { log: await logOf(...starts) }));
  expect(findings.filter(({ code }) => code === 'admission-failed')).toHaveLength(count);
});

it('believes the rejection of a pod in a crash loop, whose sandbox and status have yet to show it', async () => {
  const log = await logOf(startAt('0301 11:00:00', denied('a', 'ua', 'odd')));
  const evidence = { ...lives({ a: [STOPPED] }, { isReady: true }), pods: [status('a', 'Running', { uid: 'ua' })] };
  const { findings } = check(having(given(node([pod('a', {}, { uid: 'ua' })], RESTARTED), evidence), { log }));
  expect(findings.map(({ code }) => code)).toContain('admission-failed');
});
