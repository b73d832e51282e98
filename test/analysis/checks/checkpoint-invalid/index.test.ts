import { expect, it } from 'vitest';
import { check, filtered, fromCheckpoints, hintOf, messageOf, withCheckpoints } from '../../../support/analysis.ts';
import { gaveUp, logOf, MISSING, startAt } from '../../../support/logs.ts';
import { config, cpuState, GI, hardware, having, memoryState } from '../../../support/machines.ts';
import { allocatable, cpus, FIRST, node } from '../../../support/nodes.ts';

const CODE = 'checkpoint-invalid';
const verdicts = ({ findings }) =>
  findings.filter(({ code }) => code === CODE).map(({ severity, cause, ids }) => `${severity} ${cause} ${ids}`.trim());
const judged = (state, evidence) => check(having(fromCheckpoints(state), evidence));
const live = (state, evidence, fields = {}) => check(having(withCheckpoints(node([], fields), [state]), evidence));
const strict = (reservedCpuIds) => config({ cpuOptions: { 'strict-cpu-reservation': true }, reservedCpuIds });
const WHOLE = cpuState('0-1,4-7', { u: '2-3' });
const WITHOUT_FIRST = cpuState('1,4-7', { u: '2-3' });

it.each([
  ['is whole', WHOLE, { ...hardware(), ...config({ reservedCpuIds: [0] }) }, []],
  ['is of the policy none', cpuState('', {}, 'none'), { ...hardware(), ...config({ cpuPolicy: 'none' }) }, []],
  ['is not filled yet', cpuState(''), hardware(), []],
  ['has an empty pool', cpuState('', { u: '2-3' }), {}, ['fault null']],
  ['has a CPU that is gone', WHOLE, hardware('0-6'), ['fault hardware-changed 7']],
  ['lacks CPUs that were added', WHOLE, hardware('0-9'), ['fault hardware-changed 8,9']],
  ['has CPUs in neither set', cpuState('0-1,4-7'), hardware(), ['fault null 2,3']],
  ['lacks what may be reserved', WITHOUT_FIRST, hardware(), ['warning null 0']],
  [
    'lacks what is not reserved',
    WITHOUT_FIRST,
    { ...hardware(), ...config({ reservedCpuIds: [1] }) },
    ['fault null 0'],
  ],
  ['lacks what is strictly reserved', WITHOUT_FIRST, { ...hardware(), ...strict([0]) }, []],
  ['lacks what a count strictly reserves', WITHOUT_FIRST, { ...hardware(), ...strict([]) }, []],
  ['shares what is strictly reserved', WHOLE, strict([0]), ['fault policy-changed 0']],
  ['sets nothing apart', WHOLE, { ...hardware(), ...strict([]) }, ['fault policy-changed']],
  ['pins what is now reserved', WHOLE, config({ reservedCpuIds: [0, 2] }), ['fault policy-changed 2']],
  ['is of another policy', WHOLE, config({ cpuPolicy: 'none' }), ['fault policy-changed']],
  ['is of a policy that a flag may set', WHOLE, config({ cpuPolicy: null }), ['warning null']],
])('judges a CPU checkpoint that %s', (_, state, evidence, expected) => {
  expect(verdicts(judged(state, evidence))).toEqual(expected);
});

it.each([
  ['is whole', { ...hardware(), ...config() }, []],
  ['has memory that moved', hardware('', [7, 9]), ['fault hardware-changed']],
  ['has a NUMA node that is gone', hardware('', [8]), ['fault hardware-changed']],
  ['is of another policy', config({ memoryPolicy: 'None' }), ['fault policy-changed']],
  ['reserves less', config({ reservedMemory: [{ numaNode: 1, type: 'memory', bytes: GI }] }), ['fault policy-changed']],
])('judges a memory checkpoint that %s', (_, evidence, expected) => {
  expect(verdicts(judged(memoryState(), evidence))).toEqual(expected);
});

it('believes a kubelet that answers about the settings that are out of sight', () => {
  const offered = allocatable(cpus(1, 2, 3, 4, 5, 6, 7));
  expect(verdicts(live(WITHOUT_FIRST, hardware(), offered))).toEqual([]);
  expect(verdicts(live(cpuState('1,4-7'), hardware(), offered))).toEqual(['fault null 2,3']);
  const result = live(WHOLE, config({ cpuPolicy: null }));
  expect([verdicts(result), result.gaps.map(({ code }) => code)]).toEqual([
    [],
    expect.arrayContaining(['cannot-tell']),
  ]);
});

it('does not miss the CPUs that a filter hides', () => {
  expect(verdicts(check(filtered(having(fromCheckpoints(WHOLE), hardware()), { namespace: 'other' })))).toEqual([]);
});

it('says what is lost with the file, and what it could not hold the file against', () => {
  expect(hintOf(CODE, live(WHOLE, config({ cpuPolicy: 'none' })))).toMatch(/CPUs of uid:u.*back to static/);
  expect(hintOf(CODE, judged(cpuState('', {}, 'none'), config()))).toContain('nothing is lost');
  const missed = ({ gaps }) => gaps.filter(({ skipped }) => skipped.includes(CODE)).map(({ evidence }) => evidence);
  expect(missed(live(WHOLE, {})).sort()).toEqual(['config', 'hardware']);
  expect(missed(live(cpuState('', {}, 'none'), {}))).toEqual([]);
});

it("takes the kubelet's word for it, once, and only from the start in question", async () => {
  const corrupt = gaveUp('start cpu manager error: could not restore state from checkpoint: checkpoint is corrupted');
  const refused = startAt('0301 10:00:00', corrupt);
  const log = await logOf(refused);
  expect(verdicts(judged(WHOLE, { log }))).toEqual(['fault checkpoint-corrupt']);
  const both = judged(WHOLE, { log, ...config({ cpuPolicy: null }) });
  expect([verdicts(both), messageOf(CODE, both)]).toEqual([
    ['fault policy-changed'],
    expect.stringContaining('has refused'),
  ]);
  expect(verdicts(live(WHOLE, { log }, FIRST))).toHaveLength(1);
  expect(verdicts(live(WHOLE, { log }, { kubeletStartedAt: '2026-03-01T11:07:00Z' }))).toEqual([]);
  expect(verdicts(judged(WHOLE, { log: await logOf(refused, startAt('0301 11:00:00', MISSING)) }))).toEqual([]);
});
