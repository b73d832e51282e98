import { expect, it } from 'vitest';
import { unreadEvidence } from '../../../src/model/gap.ts';
import { diff, fromCheckpoints, given } from '../../support/analysis.ts';
import { lives } from '../../support/lives.ts';
import {
  ALPHA_API,
  checkpoint,
  cpus,
  entry,
  FIRST,
  gpus,
  node,
  pod,
  REBOOTED,
  RESTARTED,
  status,
} from '../../support/nodes.ts';

const BEFORE = node([pod('a', { ...gpus('G0'), ...cpus(1) })], FIRST);
const AFTER = node([pod('a')], RESTARTED);
const recorded = (id) => fromCheckpoints(checkpoint('devices', [entry('u', gpus(id))]));

it.each([
  ['two Lists', BEFORE, AFTER, ['list']],
  ['two checkpoints', recorded('G0'), recorded('G1'), ['checkpoints']],
  ['a pod list', BEFORE, given(AFTER, { pods: [status('a', 'Running')] }), ['list', 'pods']],
  ['the runtime', BEFORE, given(AFTER, lives({ a: [{}] })), ['list', 'runtime']],
])('names the witnesses of a change, with %s', (_, before, after, witnesses) => {
  expect(diff(before, after).findings[0].witnesses).toEqual(witnesses);
});

it('hands on the lost devices, unless the node has rebooted', () => {
  expect(diff(BEFORE, AFTER).losses).toMatchObject([{ ids: ['G0'] }]);
  expect(diff(BEFORE, { ...AFTER, ...REBOOTED }).losses).toEqual([]);
});

it("takes the node's name from either side", () => {
  const nameOf = (before, after) => diff(node([], { node: before }), node([], { node: after })).node;
  expect([nameOf('n1', null), nameOf(null, 'n2')]).toEqual(['n1', 'n2']);
});

const at = (time) => ({ capturedAt: `2026-03-01T${time}:00Z` });
const UNREAD = { gaps: [unreadEvidence('config', 'Denied.')] };

it.each([
  [{ settled: false }, {}, ['unsettled: BEFORE was taken']],
  [{}, { settled: false }, ['unsettled: AFTER was taken']],
  [UNREAD, {}, []],
  [{}, UNREAD, ['evidence-missing: Denied.']],
  [{ node: 'n1' }, { node: 'n2' }, ['different-nodes: BEFORE is from node n1 and AFTER from n2.']],
  [at('11:00'), at('10:00'), ['different-sources: BEFORE was captured later than AFTER']],
  [
    ALPHA_API,
    {},
    [
      'not-compared: Not compared, because BEFORE and AFTER do not both report them: CPUs, memory and DRA claims.',
      'different-sources: The two sides come from different API versions',
    ],
  ],
  [{ apis: [] }, {}, []],
  [{}, { apis: [] }, []],
])('says what keeps %j and %j from being compared in full', (before, after, expected) => {
  const gaps = diff(node([], before), node([], after)).gaps.filter(({ skipped }) => skipped.length === 0);
  expect(gaps.map(({ code, message }) => `${code}: ${message}`)).toEqual(
    expected.map((each) => expect.stringContaining(each)),
  );
});
