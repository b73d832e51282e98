import { expect, it } from 'vitest';
import { NO_FILTER } from '../../../src/model/filter.ts';
import { newGap, unreadEvidence } from '../../../src/model/gap.ts';
import { newTally } from '../../../src/workflows/watch/tally.ts';
import { findingWith } from '../../support/analysis.ts';

const open = () => newTally({ filter: { ...NO_FILTER, pod: 'a' }, ignored: ['pod-added'] });
const finding = (code, pod) => findingWith({ code, pod, message: '' });

it('counts over all polls what it shows, hides and ignores', () => {
  const account = open();
  const lost = finding('allocation-lost', 'a');
  expect(account.take([lost, finding('allocation-lost', 'b')])).toEqual([lost]);
  expect(account.take([lost, finding('pod-added', 'a')])).toEqual([lost]);
  expect(account.totals).toEqual({
    shown: { fault: 2, warning: 0, note: 0 },
    hidden: { fault: 1, warning: 0, note: 0 },
    ignored: { fault: 0, warning: 0, note: 1 },
  });
});

it('tells each kind of gap once for each node', () => {
  const account = open();
  const [unsettled, pods] = [newGap('unsettled', 'Young.'), unreadEvidence('pods', 'Forbidden.')];
  expect([account.newGaps({ node: 'n1', gaps: [] }), account.hadGaps()]).toEqual([[], false]);
  expect(account.newGaps({ node: 'n1', gaps: [unsettled] })).toEqual([unsettled]);
  expect(account.newGaps({ node: 'n1', gaps: [newGap('unsettled', 'Still young.'), pods] })).toEqual([pods]);
  expect([account.newGaps({ node: 'n2', gaps: [pods] }), account.hadGaps()]).toEqual([[pods], true]);
});
