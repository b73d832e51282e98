import { expect, it } from 'vitest';
import { check, hasCaveat, lines, withPodList } from '../support/analysis.ts';
import { node, pod, status } from '../support/nodes.ts';

const statuses = [
  status('a', 'Running', { node: 'n1' }),
  status('b', 'Failed', { node: 'n2', reason: 'UnexpectedAdmissionError' }),
];

it("narrows a whole cluster's pod list to the node, whatever its host name", () => {
  const joined = withPodList(node([pod('a')], { node: 'host' }), statuses);
  expect([joined.podList?.length, joined.pods[0].phase, lines(check(joined))]).toEqual([1, 'Running', []]);
});

it('does not use a pod list that has no pod of the node, and says so', () => {
  const joined = withPodList(node([pod('c')]), statuses);
  expect([joined.podList, hasCaveat(check(joined))]).toEqual([null, true]);
});
