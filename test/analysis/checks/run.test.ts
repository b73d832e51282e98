import { expect, it } from 'vitest';
import { runCheck } from '../../../src/analysis/checks/run.ts';
import { newOrGrown } from '../../../src/analysis/diff/diff.ts';
import { newGap } from '../../../src/model/gap.ts';
import { viewOf } from '../../../src/view/node-view.ts';
import { findingWith } from '../../support/analysis.ts';
import { GPU, NIC, node, offering } from '../../support/nodes.ts';

const holder = (pod, container = 'main') => ({ namespace: 'ns', pod, uid: null, container });
const finding = (fields = {}) =>
  findingWith({ code: 'device-not-allocatable', message: '', ...holder('a'), resource: GPU, ids: ['G0'], ...fields });
const ran = ({ code = 'double-allocation', ...fields }) =>
  runCheck(code, { needs: [], run: () => [finding()], ...fields }, viewOf(node([], offering())));

it.each([
  ['gives faults', {}, ['pods', 'runtime']],
  ['gives only notes', { code: 'finished-pod' }, []],
  ['does not matter here', { appliesTo: () => false }, []],
  ['gives notes that matter', { code: 'finished-pod', appliesTo: () => true }, ['pods', 'runtime']],
])('skips a check that lacks evidence and %s', (_, fields, missed) => {
  const { findings, gaps } = ran({ needs: ['list', 'pods', 'runtime'], ...fields });
  expect([findings, gaps.map(({ evidence }) => evidence)]).toEqual([[], missed]);
});

it("takes a check's needs for the witnesses of a finding that names none", () => {
  const gaps = [newGap('cannot-tell', 'Unclear.')];
  const run = () => [finding(), finding({ witnesses: ['list'] })];
  expect(ran({ needs: ['allocatable'], run, gaps: () => gaps })).toMatchObject({
    findings: [{ witnesses: ['allocatable'] }, { witnesses: ['list'] }],
    gaps,
  });
  expect(ran({}).gaps).toEqual([]);
});

const conflict = (ids, first, ...others) => ({
  code: 'double-allocation',
  ids,
  ...holder(first),
  otherHolders: others.map((pod) => holder(pod)),
});

it.each([
  ['the same', {}, {}, false],
  ['another code', {}, { code: 'unrecorded-device' }, true],
  ['another resource', {}, { resource: NIC }, true],
  ['another pod', {}, holder('b'), true],
  ['another container', {}, holder('a', 'side'), true],
  ['a device more', {}, { ids: ['G0', 'G1'] }, true],
  ['a device less', { ids: ['G0', 'G1'] }, {}, false],
  ['no devices, as before', { ids: [] }, { ids: [] }, false],
  ['no devices, in another pod', { ids: [] }, { ids: [], ...holder('b') }, true],
  ['a higher count', { count: 1 }, { count: 2 }, true],
  ['a lower count', { count: 2 }, { count: 1 }, false],
  ['the same count, of other devices', { count: 2 }, { count: 2, ids: ['G1'] }, false],
  ['a recreated pod', { uid: 'u1' }, { uid: 'u2' }, true],
  ['the same pod', { uid: 'u1' }, { uid: 'u1' }, false],
  ['a UID that was not known', {}, { uid: 'u2' }, false],
  ['other bystanders', {}, { otherHolders: [holder('b')] }, false],
  ['a conflict with a holder more', conflict(['G0'], 'a', 'b'), conflict(['G0'], 'a', 'b', 'c'), true],
  ['a conflict without its first holder', conflict(['G0'], 'a', 'b', 'c'), conflict(['G0'], 'b', 'c'), false],
  ['a conflict over a device more', conflict(['G0'], 'a', 'b'), conflict(['G0', 'G1'], 'a', 'b'), true],
])('tells whether a finding is news that has %s', (_, earlier, later, isNews) => {
  expect(newOrGrown([finding(later)], () => [finding(earlier)])).toEqual(isNews ? [finding(later)] : []);
});
