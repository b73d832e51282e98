import { expect, it } from 'vitest';
import { newSnapshot } from '../../../src/model/snapshot.ts';
import { check, filtered, given, linesOf, messageOf } from '../../support/analysis.ts';
import { exited } from '../../support/lives.ts';
import { checkpoint, entry, node, pod } from '../../support/nodes.ts';
import { AMD, holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const CODE = 'unrecorded-device';
const [A, B] = [uuid('a'), uuid('b')];
const OFFER = offer(NVIDIA, A, B);
const found = (snapshot) => linesOf(CODE, check(snapshot));

it('fires only for what the kubelet does not record', () => {
  const snapshot = node([pod('a', holding(NVIDIA, A))], OFFER);
  expect(found(running(snapshot, [inspected('a', visible(A))]))).toEqual([]);
  expect(found(running(snapshot, [inspected('a', visible(`${A},${B}`))]))).toEqual([`fault a#ua/main ${NVIDIA} ${B}`]);
});

it('takes swapped records for that, and for no double allocation', () => {
  const swapped = node([pod('a', holding(NVIDIA, B)), pod('b', holding(NVIDIA, A))], OFFER);
  const result = check(running(swapped, [inspected('a', visible(A)), inspected('b', visible(B))]));
  expect(result.findings.map(({ code }) => code)).toEqual([CODE, CODE]);
  expect(messageOf(CODE, result)).toContain('which the kubelet records for ns/b');
});

it('tells a device that was given away from one that was not', () => {
  const snapshot = node([pod('a'), pod('b', holding(NVIDIA, B))], OFFER);
  expect(found(running(snapshot, [inspected('a', visible(`${A},${B}`))]))).toEqual([
    `fault a#ua/main ${NVIDIA} ${A}`,
    `fault a#ua/main ${NVIDIA} ${B} with b/main`,
  ]);
});

it('judges a container that List leaves out by the checkpoint alone', () => {
  const withEntries = (...entries) =>
    running(node([pod('a')], OFFER), [inspected('a', { name: 'sidecar', ...visible(A) })], {
      ...(entries.length > 0 && { checkpoints: [checkpoint('devices', entries)] }),
    });
  expect(found(withEntries())).toEqual([]);
  expect(found(withEntries(entry('ua', { name: 'sidecar', ...holding(NVIDIA, A) })))).toEqual([]);
  expect(found(withEntries(entry('ua', { name: 'sidecar', ...holding(NVIDIA, B) })))).toHaveLength(1);
});

it.each([
  ['runs', {}, []],
  ['is a finished init container', exited(0), [`fault a#ua/main ${NVIDIA} ${A}`]],
])('judges a device that is recorded only for another container of the pod, which %s', (_, state, expected) => {
  const checkpoints = [checkpoint('devices', [entry('ua', { name: 'other', ...holding(NVIDIA, A) })])];
  const containers = [inspected('a', visible(A)), inspected('a', { name: 'other', ...state })];
  expect(found(running(node([pod('a')], OFFER), containers, { checkpoints }))).toEqual(expected);
});

it('works from a checkpoint, with no List', () => {
  const state = checkpoint('devices', [entry('ub', holding(NVIDIA, B))], {
    registered: [{ resource: NVIDIA, ids: [A, B] }],
  });
  const snapshot = running(given(newSnapshot({}), { checkpoints: [state] }), [
    inspected('a', visible(A)),
    inspected('b', visible(B)),
  ]);
  expect(found(snapshot)).toEqual([`fault a#ua/main ${NVIDIA} ${A}`]);
});

it.each([
  ['holds nothing', {}, [`fault a#ua/main ${AMD} /dev/dri/renderD128`]],
  ["holds one of the vendor's", holding(AMD, '0000:19:00.0'), []],
  ['holds what a general-purpose plugin offers', holding('squat.ai/dri', 'f00'), []],
])('judges the bare node of a container that %s', (_, held, expected) => {
  const snapshot = node([pod('a', held)], offer(AMD, '0000:19:00.0'));
  expect(found(running(snapshot, [inspected('a', { nodes: ['/dev/dri/renderD128'] })]))).toEqual(expected);
});

it.each([{ resource: 'cpu' }, { holding: true }, { container: 'other' }])(
  'misses nothing that %j has hidden',
  (filter) => {
    const snapshot = running(node([pod('a', { ...holding(NVIDIA, A), cpuIds: [1] })], OFFER), [
      inspected('a', visible(A)),
    ]);
    expect(found(filtered(snapshot, filter))).toEqual([]);
  },
);
