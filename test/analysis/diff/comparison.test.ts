import { describe, expect, it } from 'vitest';
import { diff, filtered, fromCheckpoints, gapsIn, hasCaveat, lines, withPodList } from '../../support/analysis.ts';
import {
  ALPHA_API,
  BOTH_APIS,
  checkpoint,
  claiming,
  claimingCdi,
  cpus,
  entry,
  FIRST,
  gpus,
  IN_ALPHA,
  node,
  offering,
  pod,
  REBOOTED,
  RESTARTED,
  status,
} from '../../support/nodes.ts';

const G0 = gpus('G0');
const whole = node([pod('a', { ...G0, ...cpus(2) }), pod('b', gpus('G1')), pod('idle')]);
const devices = fromCheckpoints(checkpoint('devices', [entry('u1', G0)]));

it.each([
  ['the same kubelet', FIRST, false, false],
  ['a restart', RESTARTED, true, false],
  ['a reboot', REBOOTED, true, true],
  ['a reboot without a start time', { bootId: 'b' }, true, true],
  ['nothing', {}, null, null],
])('knows of %s', (_, fields, kubeletRestarted, rebooted) => {
  expect(diff(node([], FIRST), node([], fields))).toMatchObject({ kubeletRestarted, rebooted });
  expect(diff(node([], fields), node([], FIRST))).toMatchObject({ kubeletRestarted, rebooted });
});

it.each([
  ['n1', null, 'n1'],
  ['n1', 'n2', 'n2'],
])('is about the later node that has a name: %s, %s', (earlier, later, expected) => {
  const result = diff(node([], { node: earlier }), node([pod('a')], { node: later }));
  expect(result).toMatchObject({ node: expected, podCount: 1, findings: [{ node: expected }] });
});

it.each([{ pod: 'a' }, { resource: 'cpu' }, { holding: true }, { container: 'none' }])(
  'leaves out what %o hid from one side',
  (filter) => {
    for (const result of [diff(filtered(whole, filter), whole), diff(whole, filtered(whole, filter))]) {
      expect([lines(result), hasCaveat(result)]).toEqual([[], true]);
    }
  },
);

it('still finds a loss against a filtered BEFORE', () => {
  const after = node([pod('a'), pod('b', gpus('G1'))]);
  expect(lines(diff(filtered(whole, { resource: '*gpu' }), after))).toEqual(['fault allocation-lost a/main gpu G0']);
});

it.each([
  ['CPUs against v1alpha1', node([pod('a', cpus(1))]), node([pod('a', {}, IN_ALPHA)], ALPHA_API)],
  [
    'claims from before their devices had names',
    node([pod('a', claimingCdi('c', 'a.io/gpu=0'))]),
    node([pod('a', claiming('c', 'd'))]),
  ],
])('leaves out %s, and says so', (_, one, other) => {
  for (const result of [diff(one, other), diff(other, one)]) {
    expect([lines(result), gapsIn(result)]).toEqual([[], expect.arrayContaining(['not-compared'])]);
  }
});

it('compares the rest when claims have changed their form', () => {
  const result = diff(
    node([pod('a', { ...G0, ...claimingCdi('c', 'a.io/gpu=0') })]),
    node([pod('a', claiming('c', 'd'))]),
  );
  expect(lines(result)).toEqual(['fault allocation-lost a/main gpu G0']);
});

it('compares claims by pod with the DRA checkpoint, which knows no containers', () => {
  const recorded = fromCheckpoints(checkpoint('claims', [entry('u1', claiming('c', 'd'))]));
  const listed = (held) => node([pod('a', held, { uid: 'u1', phase: 'Running' })]);
  expect(lines(diff(listed(claiming('c', 'd')), recorded))).toEqual([]);
  expect(lines(diff(recorded, listed({})))).toEqual(['fault allocation-lost a#u1 dra.example.com pool/d']);
});

const at = (hour) => ({ capturedAt: `2026-03-01T${hour}:00:00.000Z` });

it.each([
  ['equal sides', { node: 'n1', ...at(10), ...offering() }, { node: 'n1', ...at(10), ...offering() }, false],
  ['two nodes', { node: 'n1' }, { node: 'n2' }, true],
  ['sides in order', at(10), at(11), false],
  ['swapped sides', at(11), at(10), true],
  ['an AFTER without allocatable', offering(), {}, true],
  ['a BEFORE without allocatable', {}, offering(), false],
  ['two API versions', { ...ALPHA_API, apis: ['v1'] }, ALPHA_API, true],
  ['an API version in common', {}, BOTH_APIS, false],
  ['an unsettled BEFORE', { settled: false }, {}, true],
  ['an unsettled AFTER', {}, { settled: false }, true],
])('has a caveat or none for %s', (_, earlier, later, expected) => {
  const result = diff(node([], earlier), node([], later));
  expect(hasCaveat(result)).toBe(expected);
});

describe('is partial where a loss cannot be told from a release', () => {
  const listed = (held, fields = {}) => node([pod('a', held, fields)], { reports: ['pods', 'devices'] });
  const emptied = fromCheckpoints(checkpoint('devices', []));

  it.each([
    ['UIDs, then names', devices, listed(G0), true],
    ['names, then UIDs', listed(G0), devices, true],
    ['UIDs on both sides', devices, listed(G0, { uid: 'u1' }), false],
    ['checkpoints that agree', devices, devices, false],
    ['a release from a checkpoint', devices, emptied, true],
    ['the same with a pod list', devices, withPodList(emptied, [status('a', 'Succeeded', { uid: 'u1' })]), false],
    ['a gain in a checkpoint', emptied, devices, false],
    ['a release under --holding', listed(G0), filtered(listed({}), { holding: true }), true],
    ['a release from List', listed(G0), { ...listed({}), pods: [] }, false],
  ])('%s', (_, earlier, later, expected) => {
    expect(diff(earlier, later).gaps.some(({ skipped }) => skipped.includes('allocation-lost'))).toBe(expected);
  });
});

describe('two sides with nothing in common', () => {
  const pinned = fromCheckpoints(checkpoint('cpus', []));

  it.each([
    ['kinds', pinned, devices],
    ['kinds, with one allocatable reply', { ...pinned, ...offering() }, devices],
    ['pods', filtered(whole, { pod: 'a' }), filtered(whole, { pod: 'b' })],
  ])('are refused: other %s', (_, earlier, later) => {
    expect(() => diff(earlier, later)).toThrow(
      expect.objectContaining({
        message: expect.stringContaining('nothing in common'),
        advice: expect.stringContaining('the same thing'),
      }),
    );
  });

  it.each([
    ['two allocatable replies', { ...pinned, ...offering() }, { ...devices, ...offering() }],
    ['one filter', filtered(whole, { pod: 'a' }), filtered(whole, { pod: 'a' })],
    ['a filter that matches nothing', filtered(whole, { pod: 'x' }), filtered(whole, { pod: 'a' })],
  ])('are not those with %s', (_, earlier, later) => {
    expect(lines(diff(earlier, later))).toEqual([]);
  });
});
