import { describe, expect, it } from 'vitest';
import { readInspectOutput } from '../../../src/evidence/runtime/runtime.ts';
import { check, filtered, given, hintOf, lines, linesOf, messageOf } from '../../support/analysis.ts';
import { incidentsIn } from '../../support/incidents.ts';
import { checkpoint, entry, node, pod, specs, status } from '../../support/nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const A = uuid('a');
const withOrphan = (fields, more = {}, evidence = {}) =>
  running(
    node([pod('other')], { ...offer(NVIDIA, A), ...more }),
    [inspected('other'), inspected('a', fields)],
    evidence,
  );

it('names the container that runs on with devices', () => {
  const result = check(withOrphan(visible(A)));
  expect(lines(result)).toEqual([`warning orphan-container a#ua/main ${NVIDIA} ${A}`]);
  expect(result.findings[0].cause).toBe('force-deleted');
});

it('tells it from the listed pod of the same name', () => {
  const containers = [
    inspected('a', { uid: 'was', ...visible(A) }),
    inspected('a', { startedAt: '2026-03-01T10:00:00Z' }),
  ];
  const { findings } = check(running(node([pod('a')], offer(NVIDIA, A)), containers));
  expect(findings).toMatchObject([
    { uid: 'was', message: expect.stringMatching(/^ns\/a \(old UID was, container main\) still/) },
  ]);
});

it('does not say that a pod was deleted which the API server has', () => {
  const pods = [status('other', 'Running'), status('a', 'Failed', { uid: 'ua' })];
  const { findings } = check(withOrphan(visible(A), {}, { pods }));
  expect(findings.find(({ code }) => code === 'orphan-container').cause).toBeNull();
});

it.each([
  ['has no devices', withOrphan({})],
  ['has exited', withOrphan({ state: 'EXITED', ...visible(A) })],
  ['may yet be listed', withOrphan(visible(A), { settled: false })],
  ['may have been filtered out', filtered(withOrphan(visible(A)), { holding: true })],
])('is quiet on one that %s', (_, snapshot) => {
  expect(lines(check(snapshot))).toEqual([]);
});

describe('a pod whose successor has no container yet', () => {
  const HELD = holding(NVIDIA, A);
  const recreated = (createdAt, admitted) =>
    check(
      running(node([pod('a', HELD)], offer(NVIDIA, A)), [inspected('a', visible(A))], {
        checkpoints: [checkpoint('devices', [entry(admitted, HELD)])],
        pods: [status('a', 'Pending', { uid: 'next', createdAt })],
      }),
    );

  it('is named once the kubelet has admitted the successor', () => {
    expect(lines(recreated('2026-03-01T10:00:00Z', 'next'))).toEqual([
      `warning orphan-container a#ua/main ${NVIDIA} ${A}`,
    ]);
  });

  it.each([
    ['the pod list is newer than the rest', '2026-03-01T10:00:00Z', 'ua'],
    ['the pod list and the checkpoint are older than the rest', '2026-03-01T08:00:00Z', 'next'],
  ])('is not named where %s', (_, createdAt, admitted) => {
    expect(linesOf('orphan-container', recreated(createdAt, admitted))).toEqual([]);
  });
});

describe('in saved output of crictl inspect', () => {
  const runtime = readInspectOutput([inspected('other'), inspected('a', visible(A))]);
  const podList = (phase, fields = {}) => ({
    pods: [status('other', 'Running'), status('a', phase, { uid: 'ua', ...fields })],
  });
  const saved = (fields, evidence) => {
    const result = check(given(node([pod('other')], { ...offer(NVIDIA, A), ...fields }), { ...evidence, runtime }));
    const doubts = result.gaps.filter(({ message }) => message.startsWith('The kubelet does not list ns/a,'));
    return { hints: result.findings.filter(({ code }) => code === 'orphan-container').map(({ hint }) => hint), doubts };
  };

  it.each([
    ['nothing dates the files', {}, {}],
    ['it started before List was read', { capturedAt: '2026-03-01T09:00:01Z' }, {}],
    ['its pod is being deleted', {}, podList('Running', { isDeleted: true })],
    ['its pod has failed', {}, podList('Failed')],
  ])('names it, and asks for a look at the node, where %s', (_, fields, evidence) => {
    expect(saved(fields, evidence)).toEqual({
      hints: [expect.stringContaining('confirm this on the node')],
      doubts: [],
    });
  });

  it.each([
    ['it started after List was read', { capturedAt: '2026-03-01T08:59:59Z' }, {}],
    ['the pod list has its pod as running', {}, podList('Running')],
  ])('doubts the files where %s', (_, fields, evidence) => {
    expect(saved(fields, evidence)).toMatchObject({ hints: [], doubts: [{ skipped: ['orphan-container'] }] });
  });

  it('does not blame the files for what a filter left out', () => {
    const snapshot = running(
      node([pod('other'), pod('a')], offer(NVIDIA, A)),
      [inspected('a', visible(A))],
      podList('Running'),
    );
    const { gaps } = check(filtered(snapshot, { pod: 'other' }));
    expect(gaps.filter(({ message }) => message.includes('crictl'))).toEqual([]);
  });

  it('believes a live runtime over a pod list that has the pod as running', () => {
    const result = check(withOrphan(visible(A), {}, podList('Running')));
    expect(hintOf('orphan-container', result)).toMatch(/has the command\.$/);
  });
});

it.each([
  ['02', []],
  ['20', ['orphan-container']],
])('gives a kubelet that has just started the time to stop it, at second %s', (second, codes) => {
  const times = { kubeletStartedAt: '2026-03-01T11:00:00.000Z', capturedAt: `2026-03-01T11:00:${second}.000Z` };
  expect(check(withOrphan(visible(A), times)).findings.map(({ code }) => code)).toEqual(codes);
});

it.each([
  ['UnexpectedAdmissionError', '30', 1],
  ['UnexpectedAdmissionError', '10', 0],
  ['Evicted', '30', 0],
])('judges a pod that failed with %s and still runs at second %s', (reason, second, count) => {
  const times = { kubeletStartedAt: '2026-03-01T11:00:00.000Z', capturedAt: `2026-03-01T11:00:${second}.000Z` };
  const pods = [status('a', 'Failed', { uid: 'ua', reason })];
  const snapshot = running(node([pod('a')], { ...offer(NVIDIA, A), ...times }), [inspected('a', visible(A))], { pods });
  expect(linesOf('orphan-container', check(snapshot))).toHaveLength(count);
});

it.each([
  ['a device that the runtime does not show', [{ resource: 'example.com/kvm', count: 1 }], ' with example.com/kvm'],
  ['no device', [], ''],
])('has a rejected pod stopped before it is deleted, if it runs on with %s', (_, requests, what) => {
  const times = { kubeletStartedAt: '2026-03-01T11:00:00.000Z', capturedAt: '2026-03-01T11:00:30.000Z' };
  const rejected = { uid: 'ua', reason: 'UnexpectedAdmissionError', controller: null, ...specs({ requests }) };
  const look = (state) =>
    running(node([pod('a')], times), [inspected('a', { state })], { pods: [status('a', 'Failed', rejected)] });
  const result = check(look('RUNNING'));
  expect(messageOf('orphan-container', result)).toBe(
    `ns/a (container main) still runs${what}, and the kubelet has rejected its pod.`,
  );
  const commands = incidentsIn(look('RUNNING')).flatMap(({ steps }) => steps.map(({ command }) => command));
  expect(commands.flatMap((command) => command?.match(/stop ua-main|delete pod/) ?? [])).toEqual([
    'stop ua-main',
    'delete pod',
  ]);
  expect(linesOf('orphan-container', check(look('EXITED')))).toEqual([]);
});
