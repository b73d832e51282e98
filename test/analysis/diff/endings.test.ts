import { expect, it } from 'vitest';
import { check, diff, gapsIn, given, hintOf, lines, linesOf, messageOf } from '../../support/analysis.ts';
import { exited, lives } from '../../support/lives.ts';
import { logOf, startAt } from '../../support/logs.ts';
import { having } from '../../support/machines.ts';
import {
  BOTH_APIS,
  cpus,
  FIRST,
  gpus,
  IN_BOTH,
  memory,
  node,
  pod,
  REBOOTED,
  RESTARTED,
  specs,
  status,
} from '../../support/nodes.ts';

const G0 = gpus('G0');
const OTHER = pod('x', {}, IN_BOTH);
const before = node([pod('a', G0, IN_BOTH), OTHER], { ...FIRST, ...BOTH_APIS });
const listed = (fields = RESTARTED) => node([pod('a', {}, IN_BOTH), OTHER], { ...fields, ...BOTH_APIS });
const unlisted = (fields = RESTARTED) => node([OTHER], { ...fields, ...BOTH_APIS });
const podList = (...statuses) => ({ pods: [status('x', 'Running'), ...statuses] });
const failed = (fields = {}) => podList(status('a', 'Failed', fields));
const exit = (exitCode, finishedAt = '2026-03-01T11:00:02Z') => specs({ state: 'terminated', exitCode, finishedAt });
const EARLIER = '2026-03-01T10:30:00Z';
const LATER = '2026-03-01T11:01:00.000Z';
const ONLY_X = lives({ x: [{}] });

it.each([
  ['is gone from the pod list', given(unlisted(), podList()), 'note'],
  ['is being deleted', given(unlisted(), podList(status('a', 'Running', { isDeleted: true }))), 'note'],
  ['is unlisted, and Running in the pod list', given(unlisted(), podList(status('a', 'Running', exit(0)))), 'warning'],
  ['was evicted', given(listed(), failed({ reason: 'Evicted', ...exit(137) })), 'note'],
  ['was refused', given(listed(), failed({ reason: 'UnexpectedAdmissionError', ...exit(1) })), 'warning'],
  ['exited 1', given(listed(), failed(exit(1))), 'note'],
  ['exited 1, and v1 hides it', given(unlisted(), failed(exit(1))), 'note'],
  ['was killed after the restart', given(listed(), failed(exit(137))), 'warning'],
  ['was terminated after the restart', given(listed(), failed(exit(143))), 'warning'],
  ['was killed before the restart', given(listed(), failed(exit(137, EARLIER))), 'note'],
  ['was killed by a reboot', given(listed(REBOOTED), failed(exit(255, EARLIER))), 'warning'],
  ['failed before the restart', given(listed(), failed({ finishedAt: EARLIER })), 'note'],
  ['failed at an unknown time', given(listed(), failed()), 'warning'],
  ['exited by the runtime', given(listed(), lives({ a: [exited(1, LATER)] })), 'note'],
  ['was not at risk, and exited cleanly as the kubelet started', given(listed(), lives({ a: [exited(0)] })), 'note'],
  ['was killed, by the runtime', given(listed(), lives({ a: [exited(137)] })), 'warning'],
  [
    'has stopped in a sandbox that is still up',
    given(listed(), lives({ a: [exited(0, LATER)] }, { isReady: true })),
    'note',
  ],
  [
    'has stopped, and is being deleted',
    given(listed(), podList(status('a', 'Running', { isDeleted: true, ...specs({ state: 'waiting' }) }))),
    'note',
  ],
  ['has stopped, by its containers', given(listed(), podList(status('a', 'Running', exit(0, LATER)))), 'note'],
  ['is gone from both APIs and the runtime', given(unlisted(), ONLY_X), 'note'],
  ['is gone from them after a reboot', given(unlisted(REBOOTED), ONLY_X), 'warning'],
  ['is gone from v1 and the runtime', given({ ...unlisted(), apis: ['v1'] }, ONLY_X), 'warning'],
  ['is gone from an unsettled kubelet', given({ ...unlisted(), settled: false }, ONLY_X), 'note'],
  [
    'is gone from an unsettled kubelet after a reboot',
    given({ ...unlisted(REBOOTED), settled: false }, lives({})),
    'warning',
  ],
  ['is gone from a saved answer', given(unlisted(), lives({ x: [{}] }, { isWhole: false })), 'warning'],
  ['is unlisted, and has yet to be killed', given(unlisted(), lives({ a: [{}], x: [{}] })), 'note'],
  ['is gone with all others after a reboot', given({ ...unlisted(REBOOTED), pods: [] }, lives({})), 'warning'],
  ['is gone with all others, with no reboot', given({ ...unlisted(), pods: [] }, lives({})), 'note'],
])('across a restart, a pod that %s', (_, after, severity) => {
  expect(linesOf('allocation-released', diff(before, after)).map((line) => line.split(' ')[0])).toEqual([severity]);
});

it.each([
  ['2026-03-01T11:00:05.000Z', 'note'],
  [EARLIER, 'warning'],
])('judges a static pod that was last listed at %s, and whose mirror pod lingers', (capturedAt, severity) => {
  const after = given(unlisted(), podList(status('a', 'Running')));
  const { findings } = diff({ ...before, capturedAt }, after);
  expect(findings.filter(({ code }) => code === 'allocation-released')).toMatchObject([{ severity }]);
});

it('takes no pod for released that runs while the kubelet awaits its API server', () => {
  const result = diff(before, given({ ...unlisted(), pods: [] }, lives({ a: [{}], x: [{}] })));
  expect([lines(result), gapsIn(result)]).toEqual([[], expect.arrayContaining(['no-api-server'])]);
});

const withKeeper = (a, kept, fields) => node([pod('a', a), pod('keeper', kept)], fields);
const RAN = { startedAt: '2026-03-01T10:10:00.000Z' };
const KEPT = gpus('G1');

it.each([
  ['was at no risk', {}, exited(0), KEPT, false],
  ['had restarted before', { attempt: 1 }, exited(0), KEPT, true],
  ['had restarted before, and ended much later', { attempt: 1 }, exited(0, LATER), KEPT, false],
  ['ended when another lost its record', {}, exited(0), {}, true],
  ['was killed', {}, exited(137), KEPT, true],
  ['had started under the new kubelet', {}, { ...exited(137), startedAt: '2026-03-01T11:00:01.000Z' }, KEPT, false],
  ['was in back-off', { attempt: 2 }, exited(1, EARLIER), KEPT, true],
  ['had failed for good', {}, exited(1, EARLIER), KEPT, false],
])('without a pod list, a pod that %s was probably stopped, or not', (_, run, end, kept, isStopped) => {
  const earlier = given(withKeeper(G0, KEPT, FIRST), lives({ a: [{ ...RAN, ...run }], keeper: [RAN] }));
  const later = given(withKeeper({}, kept, RESTARTED), lives({ a: [{ ...RAN, ...run, ...end }], keeper: [RAN] }));
  const told = diff(earlier, later).findings.filter(({ code }) => code.startsWith('pod-'));
  expect(told).toMatchObject([
    isStopped ? { code: 'pod-stopped', severity: 'warning', certainty: 'probable' } : { code: 'pod-finished' },
  ]);
});

it.each([
  ['has started nothing yet', [exited(137)], [], true],
  ['runs other pods', [{}], ['warning a#ua'], false],
])('judges a pod that is down after a reboot, where the kubelet %s', (_, x, expected, isInTransit) => {
  const young = { ...before, ...REBOOTED, capturedAt: '2026-03-01T11:00:20.000Z' };
  const result = diff(given(before, lives({ a: [{}], x: [{}] })), given(young, lives({ a: [exited(255)], x })));
  expect(linesOf('pod-stopped', result)).toEqual(expected);
  expect(result.gaps.some(({ reason }) => reason === 'in-transit')).toBe(isInTransit);
});

it.each([
  ['a job, 4 s', 'Never', {}, 137, '10:50:04', false],
  ['a job, 1 s', 'Never', {}, 137, '10:50:01', true],
  ['a job, with SIGTERM 4 s', 'Never', {}, 143, '10:50:04', true],
  ['of unknown kind, 4 s', null, {}, 137, '10:50:04', true],
  ['of unknown kind, 5 min', null, {}, 137, '10:55:00', false],
  ['in a crash loop, 5 min', null, { attempt: 9 }, 137, '10:55:00', true],
])('blames a reboot or not for a pod that was killed (%s before the others)', (_, policy, run, code, end, isBlamed) => {
  const runs = lives({
    a: [{ ...RAN, ...run, ...exited(code, '2026-03-01T10:50:00.000Z') }],
    x: [{ ...RAN, ...exited(137, `2026-03-01T${end}.000Z`) }, { attempt: 1 }],
  });
  const alarms = (fields) => {
    const pods = policy && failed({ uid: 'ua', restartPolicy: policy, ...specs({ role: 'app' }), ...fields });
    const { findings } = diff(
      given(before, lives({ a: [RAN], x: [RAN] })),
      given(listed(REBOOTED), { ...runs, ...pods }),
    );
    return findings.filter(({ pod, severity }) => pod === 'a' && severity !== 'note');
  };
  expect(alarms({}).length > 0).toBe(isBlamed);
  expect(alarms({ reason: 'UnexpectedAdmissionError' }).length > 0).toBe(isBlamed);
});

it('says of a job that a reboot killed that it has not run since', () => {
  const result = diff(before, given(listed(REBOOTED), failed(exit(137, EARLIER))));
  expect(messageOf('pod-stopped', result)).toBe('ns/a has not run since the reboot.');
});

it.each([
  ['memory', memory(1), 'note'],
  ['a device', G0, 'warning'],
])('judges a pod that the runtime has no trace of, and that has %s until a restart', (_, held, severity) => {
  const earlier = given(node([pod('a', held, IN_BOTH), OTHER], { ...FIRST, ...BOTH_APIS }), ONLY_X);
  expect(linesOf('allocation-released', diff(earlier, given(listed(), ONLY_X)))).toEqual([
    expect.stringMatching(`^${severity} a`),
  ]);
});

const forEver = (phase, fields = {}) => podList(status('a', phase, { restartPolicy: 'Always', ...fields }));

it.each([
  ['Succeeded', given(listed(), forEver('Succeeded')), true],
  ['Failed, and v1 hides it', given(unlisted(), forEver('Failed')), true],
  ['is Running', given(listed(), forEver('Running')), false],
  ['is a job', given(listed(), forEver('Succeeded', { restartPolicy: 'Never' })), false],
  ['is being deleted', given(listed(), forEver('Succeeded', { isDeleted: true })), false],
  ['was evicted', given(listed(), forEver('Failed', { reason: 'Evicted' })), false],
  ['failed admission', given(listed(), forEver('Failed', { reason: 'TopologyAffinityError' })), false],
  ['ended under the same kubelet', given(listed(FIRST), forEver('Succeeded')), false],
])('a pod meant to run for ever that %s is stopped, or not', (_, after, isStopped) => {
  expect(linesOf('pod-stopped', diff(before, after))).toEqual(isStopped ? ['fault a'] : []);
});

it('words a stopped pod, and misses the pod list where there may be one', () => {
  const result = diff(before, given(listed(), forEver('Succeeded')));
  expect(messageOf('pod-stopped', result)).toBe('ns/a was meant to run for ever, and has ended as Succeeded.');
  const skipped = (after) => diff(before, after).gaps.some(({ skipped }) => skipped.includes('pod-stopped'));
  expect([listed(), listed(FIRST), given(listed(), podList())].map(skipped)).toEqual([true, false, false]);
  expect(gapsIn(diff(before, listed()))).toContain('pods');
});

it('is sure of a loss where the runtime has the container running, also under one kubelet', () => {
  const result = diff(before, given(listed(FIRST), lives({ a: [{}] })));
  expect(messageOf('allocation-lost', result)).toMatch(/\) lost /);
  expect(result.findings[0].witnesses).toEqual(['list', 'runtime']);
});

it('lets a finished pod gain nothing when an old kubelet admits it again', () => {
  const done = node([pod('a', {}, { phase: 'Succeeded' }), pod('b', G0)], FIRST);
  expect(lines(diff(done, node([pod('a', G0), pod('b', G0)], RESTARTED)))).toEqual([]);
  expect(lines(diff(node([]), node([pod('a', G0, { phase: 'Succeeded' })])))).toEqual(['note pod-added a']);
});

it.each([
  ['CPUs shrink', cpus(1, 2), cpus(1), FIRST, 'note allocation-released'],
  ['memory changes', memory(1), memory(2), FIRST, 'note allocation-changed'],
  ['all CPUs go', cpus(1, 2), {}, FIRST, 'warning allocation-lost'],
  ['CPUs shrink across a restart', cpus(1, 2), cpus(1), RESTARTED, 'warning allocation-lost'],
  ['devices shrink', gpus('G0', 'G1'), G0, FIRST, 'fault allocation-lost'],
])('tells a resize from a loss when %s', (_, had, has, fields, expected) => {
  const running = { uid: 'u1', phase: 'Running' };
  const result = diff(node([pod('a', had, running)], FIRST), node([pod('a', has, running)], fields));
  const [severity, code] = expected.split(' ');
  expect(result.findings).toMatchObject([{ severity, code }]);
  expect(hintOf(code, result).includes('resized in place')).toBe(severity === 'note');
});

const started = (startedAt) => [{ startedAt }];
const [OLD, NEW] = [started('2026-03-01T10:59:59.000Z'), started('2026-03-01T11:00:00.000Z')];

it.each([
  ['nothing tells when they started', {}, []],
  ['both run on', lives({ a: OLD, b: OLD }), []],
  ['both have started anew', lives({ a: NEW, b: NEW }), []],
  ['one has started anew', lives({ a: NEW, b: OLD }), ['fault a#ua/main gpu G1 with b#ub/main']],
  ['one has started anew, and the other has stopped', lives({ a: NEW, b: [exited(1)] }, { isReady: true }), []],
])('judges swapped records when %s', (_, evidence, expected) => {
  const holding = (a, b, fields) => node([pod('a', gpus(a)), pod('b', gpus(b))], fields);
  const result = diff(holding('G0', 'G1', FIRST), given(holding('G1', 'G0', RESTARTED), evidence));
  expect(linesOf('double-allocation', result)).toEqual(expected);
});

it.each([
  ['while the former kubelet still answered', '10:59:50', 'note'],
  ['only later, as at a shutdown', '10:59:57', 'warning'],
])('judges a clean exit before a reboot, %s', (_, time, severity) => {
  const earlier = { ...before, capturedAt: '2026-03-01T10:59:55.000Z' };
  const later = given(listed(REBOOTED), lives({ a: [exited(0, `2026-03-01T${time}.000Z`)] }));
  expect(linesOf('allocation-released', diff(earlier, later))).toEqual([expect.stringContaining(`${severity} `)]);
});

it.each([
  ['had ended', 'Failed', ['note admission-failed', 'note allocation-released', 'note pod-removed']],
  ['was running', 'Running', ['fault admission-failed', 'note pod-removed', 'warning allocation-released']],
])('judges a pod that %s in BEFORE, and of which only the Event of a rejection is left', (_, phase, expected) => {
  const earlier = given(before, podList(status('a', phase, { uid: 'ua' })));
  const event = {
    namespace: 'ns',
    name: 'a',
    uid: 'ua',
    node: null,
    reason: 'UnexpectedAdmissionError',
    problem: null,
  };
  const events = [{ ...event, time: LATER, refusal: { kind: 'other', resource: null } }];
  const { findings } = diff({ ...earlier, capturedAt: EARLIER }, having(given(unlisted(), podList()), { events }));
  expect(findings.map(({ severity, code }) => `${severity} ${code}`).sort()).toEqual(expected);
});

const A_START = '0301 10:50:00';
const rejectedAt = (firstTime: string) => ({
  ...{ namespace: 'ns', name: 'a', uid: 'ua', node: null, reason: 'UnexpectedAdmissionError', problem: null },
  ...{ time: '2026-03-01T11:00:01.000Z', firstTime: `2026-03-01T${firstTime}.000Z` },
  refusal: { kind: 'other', resource: null },
});

it.each([
  ['was first rejected at the next start', 0, { events: [rejectedAt('11:00:01')] }, 'note'],
  ['was rejected at that start', 0, { events: [rejectedAt('10:50:01')] }, 'fault'],
  ['was killed, and first rejected at the next start', 137, { events: [rejectedAt('11:00:01')] }, 'note'],
  ['was killed, and has unknown Events', 137, {}, 'fault'],
  ['has no Event', 0, { events: [] }, 'fault'],
  ['has unknown Events', 0, {}, 'fault'],
])('judges a rejected job that ended just after an earlier start, and %s', async (_, exitCode, events, severity) => {
  const lines = [...startAt(A_START), ...startAt('0301 11:00:00')];
  const log = await logOf(lines.map((line) => line.replace('v1.34.3', 'v1.29.4')));
  const job = failed({ uid: 'ua', reason: 'UnexpectedAdmissionError', restartPolicy: 'Never', ...specs({}) });
  const runs = lives({ x: [RAN], a: [exited(exitCode, '2026-03-01T10:50:05.000Z')] });
  const snapshot = having(given({ ...listed(), capturedAt: LATER }, { ...job, ...runs }), { log, ...events });
  expect(linesOf('admission-failed', check(snapshot))).toEqual([expect.stringMatching(`^${severity} a`)]);
});

it.each([
  ['before its first rejection', 143, '10:50:06', 'note'],
  ['by its first rejection', 143, '10:50:05', 'fault'],
  ['with 0 in the second of its first rejection', 0, '10:50:05', 'note'],
  ['with 0 after its first rejection', 0, '10:50:04', 'fault'],
])('judges a job that ended %s, at a start that no log has', (_, exitCode, firstTime, severity) => {
  const job = failed({ uid: 'ua', reason: 'UnexpectedAdmissionError', restartPolicy: 'Never', ...specs({}) });
  const runs = lives({ x: [RAN], a: [exited(exitCode, '2026-03-01T10:50:05.500Z')] });
  const events = [rejectedAt(firstTime)];
  const snapshot = having(given({ ...listed(), capturedAt: LATER }, { ...job, ...runs }), { events });
  expect(linesOf('admission-failed', check(snapshot))).toEqual([expect.stringMatching(`^${severity} a`)]);
});

it.each([
  ['the last reboot', 137, '11:00:02', '11:00:01', 'fault'],
  ['an earlier reboot, after which it was rejected', 137, '10:51:00', '10:51:01', 'fault'],
  ['an earlier reboot', 137, '10:51:00', '11:00:01', 'note'],
  ['an earlier loss of power', 255, '10:51:00', '11:00:01', 'note'],
  ['an earlier reboot, and has no Event', 137, '10:51:00', null, 'note'],
])('judges a rejected job that was killed by %s', (_, exitCode, othersStart, firstTime, severity) => {
  const job = failed({ uid: 'ua', reason: 'UnexpectedAdmissionError', restartPolicy: 'Never', ...specs({}) });
  const killed = { ...RAN, ...exited(exitCode, '2026-03-01T10:50:00.000Z') };
  const runs = lives({ a: [killed], x: [killed, { attempt: 1, startedAt: `2026-03-01T${othersStart}.000Z` }] });
  const events = firstTime ? [rejectedAt(firstTime)] : [];
  const snapshot = having(given({ ...listed(), capturedAt: LATER }, { ...job, ...runs }), { events });
  expect(linesOf('admission-failed', check(snapshot))).toEqual([expect.stringMatching(`^${severity} a`)]);
});

it.each([
  ['a static pod', 'Node', '11:00:01', []],
  ['a static pod', 'Node', '11:02:00', ['fault']],
  ["a StatefulSet's pod", 'StatefulSet', '11:00:01', ['fault']],
])('judges %s (%s) that was rejected at %s, ran at 11:01 and is gone', (_, controller, time, severities) => {
  const earlier = given({ ...listed(), capturedAt: LATER }, podList(status('a', 'Running', { uid: 'ua', controller })));
  const events = [{ ...rejectedAt(time), time: `2026-03-01T${time}.000Z` }];
  const { findings } = diff(earlier, having(given(unlisted(), podList()), { events }));
  expect(findings.flatMap(({ code, severity }) => (code === 'admission-failed' ? severity : []))).toEqual(severities);
});

const ONE_GPU = { requests: [{ resource: 'example.com/gpu', count: 1 }] };
const AFTER_INIT = specs({ name: 'init', role: 'init', state: 'terminated', ...ONE_GPU }, ONE_GPU);

it.each([
  ['with 0 before the start', exited(0, EARLIER), false],
  ['with 0 after the start', exited(0), true],
  ['with 1 before the start', exited(1, EARLIER), true],
  ['with 0 before the start, and not for the first time', { ...exited(0, EARLIER), attempt: 1 }, true],
  ['with 0, where the time of the start is unknown', exited(0), true, { ...RESTARTED, kubeletStartedAt: null }],
])('judges a pod that was at risk and is gone, whose container exited %s', (_, end, isBlamed, fields = RESTARTED) => {
  const init = { name: 'init', ...RAN, ...exited(0, RAN.startedAt) };
  const earlier = given(before, lives({ a: [init, RAN], x: [RAN] }));
  const later = given(unlisted(fields), lives({ a: [init, { ...RAN, ...end }], x: [RAN] }));
  const atRisk = given(earlier, podList(status('a', 'Running', { uid: 'ua', ...AFTER_INIT })));
  expect(linesOf('pod-stopped', diff(atRisk, later))).toHaveLength(isBlamed ? 1 : 0);
});

it.each([
  ['has been started again', { createdAt: LATER, ...exited(1, LATER) }, ['fault allocation-lost']],
  ['is being started again', { createdAt: LATER, state: 'created' }, ['fault allocation-lost']],
  ['has completed', { createdAt: LATER, startedAt: LATER, ...exited(0, LATER) }, ['note allocation-released']],
  ['may have been rejected', { createdAt: EARLIER, ...exited(1, EARLIER) }, ['note allocation-released']],
])('judges the device of a container in a crash loop that, since the restart, %s', (_, attempt, expected) => {
  const after = given(listed(), lives({ a: [{ attempt: 3, ...attempt }], x: [{}] }, { isReady: true }));
  const found = diff(before, after).findings.filter(({ code }) => code.startsWith('allocation-'));
  expect(found.map(({ severity, code }) => `${severity} ${code}`)).toEqual(expected);
});
