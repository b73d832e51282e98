// What `watch` puts off, and until when. Each poll is given with its second.
import { expect, it } from 'vitest';
import { CATALOGUE } from '../../../src/model/catalogue.ts';
import { advanceWatch, isSettled, lastFindings, missPoll, startWatch } from '../../../src/workflows/watch/state.ts';
import { given, lines, withPodList } from '../../support/analysis.ts';
import { exited, lives } from '../../support/lives.ts';
import { cpus, FIRST, gpus, node, offering, pod, REBOOTED, RESTARTED, specs, status } from '../../support/nodes.ts';
import { inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const WAIT_MS = 30_000;

function watchOver(first, polls, more = {}) {
  let state = startWatch(first, 0);
  const steps = Object.entries(polls).map(([second, snapshot]) => {
    const poll = { snapshot, atMs: second * 1000, waitMs: WAIT_MS, ...more };
    const step = snapshot === 'down' ? missPoll(state, 'It is down.') : advanceWatch(state, poll);
    state = step.state;
    return { second, ...step };
  });
  return {
    state,
    messages: steps.flatMap(({ findings }) => findings.map(({ message }) => message)),
    wholeness: steps.map((step) => isSettled(step.state)),
    said: steps.flatMap((step) =>
      lines(step).flatMap((line) => (/kubelet-/.test(line) ? [] : `${step.second} ${line}`)),
    ),
  };
}

const [A, B] = [pod('a', gpus('G0')), pod('b', gpus('G1'))];
const BOTH = node([A, B], FIRST);
const restarted = (...pods) => node(pods, RESTARTED);
const gone = (second) => [`${second} warning allocation-released b/main gpu G1`, `${second} note pod-removed b`];

it.each([
  ['comes back in time', { 1: restarted(A), 2: restarted(A), 29: restarted(A, B), 40: restarted(A, B) }, []],
  ['stays away', { 1: restarted(A), 30: restarted(A), 31: restarted(A), 32: restarted(A) }, gone(32)],
  [
    'comes back without its device',
    { 1: restarted(A), 5: restarted(A, pod('b')), 6: restarted(A, pod('b')) },
    ['6 fault allocation-lost b/main gpu G1'],
  ],
  [
    'is awaited while another has lost its device',
    { 1: restarted(pod('a')), 2: restarted(pod('a')), 3: restarted(pod('a')), 4: restarted(pod('a')) },
    ['2 fault allocation-lost a/main gpu G0'],
  ],
  ['waits for the API server', { 1: restarted(), 90: restarted(), 91: restarted(), 92: restarted(A, B) }, []],
])('waits for a pod that a young kubelet lacks, and that %s', (_, polls, expected) => {
  expect(watchOver(BOTH, polls).said).toEqual(expected);
});

it('does not wait without a restart', () => {
  expect(watchOver(BOTH, { 1: node([A], FIRST), 2: node([A], FIRST) }).said).toEqual([
    '2 note pod-removed b',
    '2 note allocation-released b/main gpu G1',
  ]);
});

it('waits in a history for as long as the recorder did', () => {
  const polls = { 1: { ...restarted(A), settled: false }, 2: { ...restarted(A), settled: true } };
  expect(watchOver(BOTH, polls, { isRecorded: true }).said).toEqual(gone(2));
});

it('waits for a plugin to register again', () => {
  const [first, without] = [
    node([pod('a')], { ...FIRST, ...offering('G0') }),
    { ...restarted(pod('a')), ...offering() },
  ];
  expect(watchOver(first, { 1: without, 2: without, 9: { ...without, ...offering('G0') } }).said).toEqual([]);
  expect(watchOver(first, { 1: without, 30: without, 31: without }).said).toEqual([
    '31 warning allocatable-changed gpu G0',
  ]);
  // List was held back for the kubelet's first 20 seconds.
  const late = { ...without, capturedAt: '2026-03-01T11:00:20.000Z' };
  expect(watchOver(first, { 21: late, 30: late, 31: late }).said).toEqual(['31 warning allocatable-changed gpu G0']);
});

it('is whole only while the kubelet answers with all that it had', () => {
  const polls = { 1: BOTH, 2: 'down', 3: restarted(), 4: restarted(A), 5: restarted(A, B) };
  expect(watchOver(BOTH, polls).wholeness).toEqual([true, false, false, false, true]);
});

it.each([
  ['that it saw', { 1: BOTH, 2: 'down', 3: 'down', 4: BOTH, 5: BOTH }, 'It is down.'],
  [
    'between two polls',
    { 1: BOTH, 4: restarted(A, B), 5: restarted(A, B) },
    'The kubelet restarted between two polls.',
  ],
])('tells once of an outage %s', (_, polls, message) => {
  expect(watchOver(BOTH, polls).messages).toEqual([message, 'The kubelet answers again, after about 3s.']);
});

it('says that the node rebooted', () => {
  expect(watchOver(BOTH, { 9: node([A, B], REBOOTED) }).messages.at(-1)).toBe(
    'The kubelet answers again, after about 9s. The node rebooted.',
  );
});

const inPhase = (phase) => withPodList(restarted(pod('a')), [status('a', phase, { restartPolicy: 'Always' })]);

it.each([
  [10, ['11 fault pod-stopped a']],
  [31, ['32 note pod-finished a']],
])('lays the end of a pod at second %i to the restart, or not', (second, expected) => {
  const polls = { 1: inPhase('Running'), [second]: inPhase('Failed'), [second + 1]: inPhase('Failed') };
  expect(watchOver({ ...inPhase('Running'), ...FIRST }, polls).said).toEqual(expected);
});

const GPU_A = uuid('a');
const having = (...pods) => node([pod('idle'), ...pods], { ...FIRST, ...offer(NVIDIA, GPU_A) });
const RUNS = [inspected('a', visible(GPU_A))];
const [CLEAN, ORPHANED] = [running(having(), []), running(having(), RUNS)];
const LASTS = CATALOGUE['orphan-container'].transientMs / 1000;

it.each([
  ['passes', { 1: ORPHANED, [LASTS]: ORPHANED, [LASTS + 1]: CLEAN }, []],
  [
    'lasts',
    { 1: ORPHANED, [LASTS]: ORPHANED, [LASTS + 1]: ORPHANED, [LASTS * 3]: ORPHANED },
    [`${LASTS + 1} warning orphan-container a#ua/main ${NVIDIA} ${GPU_A}`],
  ],
])('reports a finding that may pass by itself only if it lasts: it %s', (_, polls, expected) => {
  const { said, state } = watchOver(CLEAN, polls);
  expect([said, lastFindings(state)]).toEqual([expected, []]);
});

it('gives such a finding when the watch ends', () => {
  expect(lastFindings(watchOver(CLEAN, { 1: ORPHANED, 3: ORPHANED }).state)).toMatchObject([
    { code: 'orphan-container', message: expect.stringContaining('It had lasted 2s when the watch ended') },
  ]);
});

it.each([
  ['one device', offering('G0'), ['2 warning allocatable-changed gpu G1', '6 note allocatable-changed gpu G1']],
  ['a whole plugin', offering(), []],
])('tells or not of %s that goes for a few seconds', (_, offer, expected) => {
  const [whole, less] = [offering('G0', 'G1'), offer].map((each) => node([pod('a')], { ...FIRST, ...each }));
  expect(watchOver(whole, { 1: less, 2: less, 5: whole, 6: whole }).said).toEqual(expected);
});

const at = (second) => `2026-03-01T11:00:${String(second).padStart(2, '0')}.000Z`;
const RAN = { startedAt: '2026-03-01T10:10:00.000Z' };

it.each([
  ['was at risk', { attempt: 1 }, 5, true],
  ['was at no risk', {}, 5, false],
  ['ran on for a while', { attempt: 1 }, 15, false],
])('lays to a restart the kill of a pod that %s, or not', (_, run, second, isBlamed) => {
  const look = (a, end, fields) => given(node([a, B], fields), lives({ a: [{ ...RAN, ...run, ...end }], b: [RAN] }));
  const killed = look(pod('a'), exited(137, at(second)), { ...RESTARTED, capturedAt: at(20) });
  const polls = { 1: look(A, {}, { ...RESTARTED, capturedAt: at(1) }), 20: killed, 21: killed };
  const told = watchOver(look(A, {}, FIRST), polls).said.filter((line) => line.includes(' pod-'));
  expect(told).toEqual([isBlamed ? '21 warning pod-stopped a#ua' : '21 note pod-finished a#ua']);
});

it.each([
  [3, ['23 warning pod-stopped a#ua']],
  [18, []],
])('judges a pod at risk that went while List was held back, and last ran at second %i', (second, expected) => {
  const look = (pods, runtime, fields) => given(node([...pods, B], fields), runtime);
  const both = lives({ a: [{ ...RAN, attempt: 1 }], b: [RAN] });
  const left = lives({ a: [], b: [RAN] });
  Object.assign(left.runtime.pods[0], { lastReadyAt: at(second) });
  const gone = look([], left, { ...RESTARTED, capturedAt: at(22) });
  const polls = { 1: look([A], both, { ...RESTARTED, capturedAt: at(1) }), 22: gone, 23: gone };
  expect(watchOver(look([A], both, FIRST), polls).said.filter((line) => line.includes('pod-stopped'))).toEqual(
    expected,
  );
});

it('tells of what was too young to be judged, although nothing else changes', () => {
  const containers = [inspected('a', { cpuset: '2-3', startedAt: at(1) }), inspected('b', { cpuset: '0-3' })];
  const look = (second) =>
    running(node([pod('a', cpus(2, 3)), pod('b')], { ...FIRST, capturedAt: at(second) }), containers);
  const polls = Object.fromEntries([2, 20, 35, 50].map((second) => [second, look(second)]));
  const { said } = watchOver(running(node([pod('b')], FIRST), containers.slice(1)), polls);
  expect(said.filter((line) => line.includes('warning'))).toEqual([
    '50 warning pinning-not-applied a#ua/main cpu 2,3 with b#ub/main',
  ]);
});

it('does not blame a restart for the memory that an ended job has for a moment after it', () => {
  const look = (job, fields) => given(node([job, B], fields), lives({ b: [RAN] }));
  const later = look(pod('job'), { ...RESTARTED, capturedAt: at(15) });
  const polls = { 1: look(pod('job', cpus(4)), { ...RESTARTED, capturedAt: at(1) }), 15: later, 16: later };
  const { said } = watchOver(look(pod('job'), FIRST), polls);
  expect(said.filter((line) => line.includes('released'))).toEqual([expect.stringContaining(' note ')]);
});

it.each([
  ['pinned it anew', cpus(5), 'note'],
  ['had not', {}, 'warning'],
])('judges a kill after a lost CPU checkpoint, where the new kubelet %s', (_, pinned, severity) => {
  const look = (held, end, fields) => given(node([pod('a', held)], fields), lives({ a: [{ ...RAN, ...end }] }));
  const back = look(pinned, {}, { ...RESTARTED, capturedAt: at(1) });
  const killed = look({}, exited(137, at(5)), { ...RESTARTED, capturedAt: at(20) });
  const { said } = watchOver(look(cpus(4), {}, FIRST), { 1: back, 2: back, 20: killed, 21: killed });
  expect(said.filter((line) => line.includes(' pod-'))).toEqual([expect.stringContaining(` ${severity} `)]);
});

it('does not blame a restart for a pod that came well after it, and let go before it had run', () => {
  const look = (pods, second) =>
    given(node([...pods, B], { ...RESTARTED, capturedAt: at(second) }), lives({ b: [RAN] }));
  const polls = {
    1: look([], 1),
    15: look([pod('late', cpus(4))], 15),
    20: look([pod('late')], 20),
    21: look([pod('late')], 21),
  };
  const { said } = watchOver(given(node([B], FIRST), lives({ b: [RAN] })), polls);
  expect(said.filter((line) => line.includes('released'))).toEqual([expect.stringContaining(' note ')]);
});

const taken = (second: number, snapshot) => ({ ...snapshot, capturedAt: at(second) });
const REJECTED = { reason: 'UnexpectedAdmissionError', finishedAt: '2026-03-01T11:00:00Z' };
const rejections = ({ said }) => said.filter((line) => line.includes('admission-failed'));

it('calls a rejection a fault, also if it sees the pod stop before the API server has the news', () => {
  const replica = (name, phase, more = {}) =>
    status(name, phase, { uid: `u${name}`, controller: 'ReplicaSet', ...more });
  const first = given({ ...BOTH, capturedAt: '2026-03-01T10:59:59.000Z' }, lives({ a: [{}], b: [{}] }));
  const stopped = given(restarted(pod('a'), B), lives({ a: [exited(143, '2026-03-01T11:00:01.000Z')], b: [{}] }));
  const other = replica('b', 'Running');
  const early = withPodList(stopped, [replica('a', 'Running'), other]);
  const late = withPodList(stopped, [replica('a', 'Failed', { ...REJECTED, replacedBy: 'c' }), other]);
  const polls = {
    2: taken(2, early),
    3: taken(3, early),
    4: taken(4, late),
    5: taken(5, late),
    6: taken(6, late),
    7: taken(7, late),
  };
  expect(rejections(watchOver(withPodList(first, [replica('a', 'Running'), other]), polls))).toEqual([
    expect.stringMatching(/^5 fault admission-failed a/),
  ]);
});

it('reports the rejection of a job that it first saw after the reboot which killed it', () => {
  const killed = [{ ...exited(137, '2026-03-01T10:59:58.000Z'), startedAt: '2026-03-01T10:59:50.000Z' }];
  const event = { namespace: 'ns', name: 'a', uid: 'ua', node: null, reason: REJECTED.reason, problem: null };
  const events = [{ ...event, time: '2026-03-01T11:00:01.000Z', refusal: { kind: 'other', resource: null } }];
  const down = given(node([pod('a')], { ...REBOOTED, evidence: { events } }), lives({ a: killed, x: killed }));
  const job = (phase, more = {}) => [
    status('a', phase, { uid: 'ua', restartPolicy: 'Never', ...specs({ state: null }), ...more }),
  ];
  const [early, late] = [withPodList(down, job('Running')), withPodList(down, job('Failed', REJECTED))];
  const first = { ...node([], FIRST), capturedAt: '2026-03-01T10:59:40.000Z' };
  const polls = { 2: taken(2, early), 3: taken(3, early), 4: taken(4, late), 5: taken(5, late), 6: taken(6, late) };
  expect(rejections(watchOver(first, polls))).toEqual([expect.stringMatching(/^3 fault admission-failed a/)]);
});

it('reports a rejected pod that keeps running, although only time has passed', () => {
  const listing = node([pod('a')], { ...RESTARTED, ...offer(NVIDIA, GPU_A) });
  const leftRunning = withPodList(running(listing, RUNS), [status('a', 'Failed', { uid: 'ua', ...REJECTED })]);
  const seconds = Array.from({ length: 30 }, (_, index) => index + 6);
  const polls = Object.fromEntries(seconds.map((second) => [second, taken(second, leftRunning)]));
  expect(watchOver(taken(5, leftRunning), polls).said).toEqual([expect.stringContaining('warning orphan-container a')]);
});

it('judges an unchanged node often for a minute, and then every 30 s until it changes', () => {
  const judgedAt = (end: number) => {
    const polls = Array.from({ length: end }, (_, index) => [index + 1, index < 119 ? BOTH : { ...BOTH, node: 'new' }]);
    return watchOver(BOTH, Object.fromEntries(polls)).state.lastCompared.atMs / 1000;
  };
  expect([4, 12, 84, 119, 127].map(judgedAt)).toEqual([0, 10, 55, 115, 125]);
});
