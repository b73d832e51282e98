import { describe, expect, it } from 'vitest';
import { diff, fromCheckpoints, hintOf, lines, linesOf, messageOf } from '../../support/analysis.ts';
import {
  ALPHA_API,
  checkpoint,
  claiming,
  container,
  cpus,
  device,
  entry,
  FIRST,
  GPU,
  gpus,
  IN_ALPHA,
  memory,
  node,
  pod,
  podWith,
  RESTARTED,
} from '../../support/nodes.ts';

const G0 = gpus('G0');
const before = node([pod('a', G0)], FIRST);
const LOST = 'fault allocation-lost a/main gpu G0';

it.each([
  ['the same', node([pod('a', G0)], RESTARTED), []],
  ['nothing after a restart', node([pod('a')], RESTARTED), [LOST]],
  ['nothing, and nothing more is known', node([pod('a')]), [LOST]],
  ['nothing under the same kubelet', node([pod('a')], FIRST), ['note allocation-released a/main gpu G0']],
  ['nothing and is Running', node([pod('a', {}, { phase: 'Running' })], FIRST), [LOST]],
  ['more', node([pod('a', gpus('G0', 'G1'))], RESTARTED), ['note allocation-gained a/main gpu G1']],
  ['CPUs too', node([pod('a', { ...G0, ...cpus(1) })], RESTARTED), ['note allocation-gained a/main cpu 1']],
  [
    'another after a restart',
    node([pod('a', gpus('G1'))], RESTARTED),
    ['fault allocation-changed a/main gpu G1 was G0'],
  ],
  [
    'another under the same kubelet',
    node([pod('a', gpus('G1'))], FIRST),
    ['note allocation-changed a/main gpu G1 was G0'],
  ],
  [
    'another container after a restart',
    node([podWith('a', [container('x')])], RESTARTED),
    ['warning allocation-released a/main gpu G0'],
  ],
  ['nothing, beside an idle container', node([podWith('a', [container('main'), container('x')])], RESTARTED), [LOST]],
])('pod a held G0, and now has %s', (_, after, expected) => {
  expect(lines(diff(before, after))).toEqual(expected);
});

it.each([
  ['u1', 'u1', 'fault a#u1/main'],
  [null, 'u1', 'note a#u1/main'],
  ['u1', null, 'note a/main'],
])('believes a swap under one kubelet only of a pod with both UIDs: %s and %s', (earlier, later, subject) => {
  const result = diff(
    node([pod('a', G0, { uid: earlier })], FIRST),
    node([pod('a', gpus('G1'), { uid: later })], FIRST),
  );
  expect(linesOf('allocation-changed', result)).toEqual([`${subject} gpu G1 was G0`]);
});

it.each([
  [gpus('G0', 'G1'), gpus('G1'), 'fault a/main gpu G0', /can give the device to another pod/],
  [cpus(1), {}, 'warning a/main cpu 1', /depends on its CPUs/],
  [memory(1), {}, 'warning a/main memory 1Gi@0', /depends on its NUMA node/],
  [claiming('c', 'd'), {}, 'fault a/main dra.example.com pool/d', /will not unprepare the claim/],
])('weighs and explains a loss by its kind (%#)', (had, has, line, hint) => {
  const result = diff(node([pod('a', had)]), node([pod('a', has)]));
  expect(linesOf('allocation-lost', result)).toEqual([line]);
  expect(hintOf('allocation-lost', result)).toMatch(hint);
});

it("sees the loss of a pod's own CPUs", () => {
  expect(lines(diff(node([pod('a', {}, cpus(1))]), node([pod('a')])))).toEqual(['warning allocation-lost a cpu 1']);
});

it('warns, and no more, when CPUs are swapped', () => {
  const holding = (a, b) => node([pod('a', cpus(a)), pod('b', cpus(b))]);
  expect(lines(diff(holding(2, 3), holding(3, 2)))).toEqual([
    'warning allocation-changed a/main cpu 3 was 2',
    'warning allocation-changed b/main cpu 2 was 3',
  ]);
});

it.each([
  ['allocation-gained', node([pod('a', gpus('G0', 'G1'))]), `gained ${GPU} G1`, /needs no action/],
  ['allocation-released', node([pod('a')], FIRST), `released ${GPU} G0`, /finished or was deleted/],
  ['allocation-released', node([], RESTARTED), `released ${GPU} G0`, /a restart may have done that/],
  ['allocation-lost', node([pod('a')]), `probably lost ${GPU} G0`, /A finished pod looks the same/],
  ['allocation-lost', node([pod('a', {}, { phase: 'Running' })]), `lost ${GPU} G0`, /has the steps\.$/],
  ['allocation-changed', node([pod('a', gpus('G1'))], FIRST), `has ${GPU} G1 instead of G0`, /did not restart/],
  [
    'allocation-changed',
    node([pod('a', gpus('G1'))]),
    `has ${GPU} G1 instead of G0`,
    /allocated it again.*another pod/,
  ],
])('words %s (%#)', (code, after, what, hint) => {
  const result = diff(before, after);
  expect(messageOf(code, result)).toBe(`ns/a (container main) ${what}.`);
  expect(hintOf(code, result)).toMatch(hint);
});

it('words a move of several CPUs', () => {
  const result = diff(node([pod('a', cpus(2, 3))], FIRST), node([pod('a', cpus(4, 5))], RESTARTED));
  expect(messageOf('allocation-changed', result)).toBe('ns/a (container main) has CPUs 4-5 instead of 2-3.');
});

describe('a container that only one side has', () => {
  const withSidecar = node([podWith('a', [container('main'), container('side', G0)])]);
  const alpha = node([pod('a', {}, IN_ALPHA)], ALPHA_API);
  const listed = node([pod('a', G0, { uid: 'u1' })]);
  const recorded = (...held) => fromCheckpoints(checkpoint('devices', [entry('u1', ...held)]));
  const withInit = recorded(G0, { name: 'init', ...gpus('G1') });

  it.each([
    ['a sidecar, then v1alpha1', withSidecar, alpha, ['note api-difference a/side']],
    ['v1alpha1, then a sidecar', alpha, withSidecar, ['note api-difference a/side']],
    ['v1 on both sides', node([pod('a')]), withSidecar, ['note allocation-gained a/side gpu G0']],
    [
      'v1alpha1, then v1',
      node([podWith('a', [container('main', IN_ALPHA), container('x', { ...G0, ...IN_ALPHA })], IN_ALPHA)], ALPHA_API),
      node([pod('a')]),
      ['warning allocation-released a/x gpu G0'],
    ],
    ['an init container, then List', withInit, listed, []],
    ['List, then an init container', listed, withInit, []],
    ['a checkpoint that dropped it', withInit, recorded(G0), ['fault allocation-lost #u1/init gpu G1']],
  ])('%s', (_, earlier, later, expected) => {
    expect(lines(diff(earlier, later))).toEqual(expected);
  });
});

it.each([
  ['an ID that only counts', 'devices.kubevirt.io/kvm', ['kvm0'], ['kvm1'], []],
  ['a share', GPU, ['GPU-a::0'], ['GPU-a::1'], []],
  ['one share of two', GPU, ['GPU-a::0', 'GPU-a::1'], ['GPU-a::2'], ['allocation-lost']],
  ['a device', GPU, ['G0'], ['G1'], ['allocation-changed']],
])('takes another ID for a change or not, for %s', (_, resource, had, has, codes) => {
  const side = (ids, fields) => node([pod('a', { devices: ids.map((id) => device(id, [], resource)) })], fields);
  expect(diff(side(had, FIRST), side(has, RESTARTED)).findings.map(({ code }) => code)).toEqual(codes);
});
