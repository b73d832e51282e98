import { expect, it } from 'vitest';
import { withCause } from '../../src/analysis/causes.ts';
import { viewOf } from '../../src/view/node-view.ts';
import { check, diff, findingWith, given, withCheckpoints, withPodList } from '../support/analysis.ts';
import { lives } from '../support/lives.ts';
import { CORRUPT, gaveUp, logOf, MISSING, startAt } from '../support/logs.ts';
import { config, cpuState, guaranteed, hardware, having, wanting } from '../support/machines.ts';
import { asking, cpus, FIRST, GPU, gpus, node, offering, pod, RESTARTED, specs, status } from '../support/nodes.ts';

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

const holder = (pod) => ({ namespace: 'ns', pod, uid: null, container: 'main' });
const loss = (fields) =>
  findingWith({
    code: 'allocation-lost',
    ...holder('a'),
    resource: GPU,
    witnesses: ['list'],
    message: '',
    hint: 'A guess.',
    ...fields,
  });
const explain = (finding, after, before) => withCause(finding, viewOf(after), before ? viewOf(before) : null);
const BEFORE = node([], THEN);
const AFTER = node([], RESTARTED);
const logging = async (snapshot, ...starts) => having(snapshot, { log: await logOf(...starts) });

it.each([
  [{ code: 'allocation-changed' }, true],
  [{ code: 'unrecorded-device' }, true],
  [{ code: 'double-allocation' }, true],
  [{ code: 'device-not-allocatable' }, false],
  [{ severity: 'note' }, false],
  [{ cause: 'force-deleted' }, false],
  [{ resource: null }, false],
])('gives only a harmful loss without a cause one: %j', async (fields, isExplained) => {
  const { cause } = explain(loss(fields), await logging(AFTER, last(MISSING)), BEFORE);
  expect(cause).toBe(isExplained ? 'checkpoint-missing' : loss(fields).cause);
});

it.each([
  [GPU, 'devices', 'missing', 'kubelet_internal_checkpoint was missing when it started. A guess.'],
  ['cpu', 'cpus', 'reserved-cpus-differ', 'cpu_manager_state no longer matched its configuration. A guess.'],
  ['memory', 'memory', 'corrupt', 'memory_manager_state was corrupt when it started. A guess.'],
  ['hugepages-1Gi', 'memory', 'policy-differs', 'memory_manager_state no longer matched'],
  ['memory.example.com', 'claims', 'corrupt', 'dra_manager_state was corrupt when it started. A guess.'],
])("begins the hint with the log's cause, for %s", (resource, kind, problem, hint) => {
  const log = { starts: [{ time: '03-01T11:00:00.000', events: [{ event: 'checkpoint', kind, problem }] }] };
  expect(explain(loss({ resource }), having(AFTER, { log }), BEFORE)).toMatchObject({
    witnesses: ['list', 'log'],
    hint: expect.stringContaining(`The kubelet logged that ${hint}`),
  });
});

it.each([
  ['no log', null, /^A guess\.$/],
  ['a log with this start', last(), /^A guess\.$/],
  ['an older log', first(), /^A guess\. The log .* cannot show the cause\.$/],
  ['a log with the cause', last(MISSING), /was missing when it started\. A guess\.$/],
])("keeps a check's own hint, with %s", async (_, start, hint) => {
  const after = start ? await logging(AFTER, start) : AFTER;
  expect(explain(loss({ code: 'request-unmet' }), after, BEFORE).hint).toMatch(hint);
});

const UNPINNING = config({ cpuPolicy: 'none', memoryPolicy: 'None' });
const restartedOnce = (fields) => withPodList(node([], fields), [guaranteed('a', [{ name: 'log' }, { restarts: 1 }])]);
const sides = (then, now) => [having(BEFORE, then), having(AFTER, now)];
const NO_CAUSE = [null, 'A guess.'];

it.each([
  ['cpu', 'another policy', sides(config(), UNPINNING), ['config', 'The CPU policy changed from static to none.']],
  [
    'memory',
    'another policy',
    sides(config(), UNPINNING),
    ['config', 'The memory policy changed from Static to None.'],
  ],
  [GPU, 'another policy', sides(config(), UNPINNING), NO_CAUSE],
  ['cpu', 'the same policy', sides(config(), config()), NO_CAUSE],
  [
    'cpu',
    'a checkpoint of another policy',
    [having(BEFORE, config()), withCheckpoints(AFTER, [cpuState('', {}, 'none')])],
    ['checkpoints', 'from static to none'],
  ],
  [
    'cpu',
    'other CPUs',
    sides(hardware(), hardware('0-3')),
    ['hardware', 'The online CPUs changed, so the kubelet could not keep cpu_manager_state.'],
  ],
  ['memory', 'other CPUs', sides(hardware(), hardware('0-3')), NO_CAUSE],
  [
    'memory',
    'other memory',
    sides(hardware(), hardware('0-7', [8, 4])),
    ['hardware', 'The memory of the NUMA nodes changed'],
  ],
  [GPU, 'other memory', sides(hardware(), hardware('0-7', [8, 4])), NO_CAUSE],
  ['cpu', 'hardware that only AFTER has', sides({}, hardware()), NO_CAUSE],
  ['memory', 'a restarted container', [BEFORE, restartedOnce(FIRST)], ['pods', 'The container restarted']],
  [
    'cpu',
    'such a container, and a kubelet of unknown age',
    [BEFORE, restartedOnce({})],
    ['pods', 'The container restarted'],
  ],
  ['cpu', 'a container that had restarted before', [restartedOnce(THEN), restartedOnce(FIRST)], NO_CAUSE],
  [GPU, 'a restarted container', [BEFORE, restartedOnce(FIRST)], NO_CAUSE],
])('names the witness and the reason for lost %s, after %s', (resource, _, [before, after], [witness, reason]) => {
  expect(explain(loss({ resource }), after, before)).toMatchObject({
    witnesses: witness ? ['list', witness] : ['list'],
    hint: expect.stringContaining(reason),
  });
});

const [EARLY, LATE] = ['2026-03-01T10:30:00Z', '2026-03-01T11:30:00Z'];
const timed = (name, createdAt, startedAt) => status(name, 'Running', { createdAt, ...specs({ startedAt }) });
const late = { startedAt: LATE };
const RUNS = lives({
  a: [{ startedAt: EARLY }, { name: 'log', ...late }, { namespace: 'other', uid: 'uother', ...late }],
  b: [late],
});
const REPLACED = lives({ a: [{ startedAt: EARLY }, { uid: 'next', ...late }] });

it.each([
  ['devices since its container started', {}, { pods: [timed('a', EARLY, LATE)] }, null],
  ['devices since the runtime started it', {}, RUNS, 'checkpoint-missing'],
  ['devices since the runtime started it, late', holder('b'), RUNS, null],
  [
    'devices since the runtime started it, before a later pod of that name',
    { uid: 'ua' },
    REPLACED,
    'checkpoint-missing',
  ],
  ['devices since it was created, where no start is known', {}, { pods: [timed('a', LATE, null)] }, null],
  ['CPUs since it was created', { resource: 'cpu' }, { pods: [timed('a', EARLY, LATE)] }, 'policy-changed'],
  [
    'devices that an older pod has too',
    { otherHolders: [holder('b')] },
    { pods: [timed('a', LATE, LATE), timed('b', EARLY, EARLY)] },
    'checkpoint-missing',
  ],
])('searches the log for a pod that has had its %s', async (_, fields, evidence, cause) => {
  const starts = cause ? [between(MISSING, OTHER_POLICY), last()] : [between(MISSING), last(MISSING)];
  expect(explain(loss(fields), await logging(given(AFTER, evidence), ...starts), null).cause).toBe(cause);
});
