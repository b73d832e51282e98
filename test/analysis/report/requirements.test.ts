import { expect, it } from 'vitest';
import { unmetRequirements } from '../../../src/analysis/report/requirements.ts';
import { newGap } from '../../../src/model/gap.ts';

const OTHER_NODES = newGap('different-nodes', 'BEFORE is from another node.');
const UNSETTLED = newGap('unsettled', 'Unsettled.');
const on = (node, fields = {}) => ({ node, evidence: ['list'], gaps: [], ...fields });
const restarted = (node, kubeletRestarted) => on(node, { kubeletRestarted });
const unmet = (required, nodes, gaps = []) => unmetRequirements([required], nodes, gaps, (name) => `--with ${name}`);
const NOT_THE_SAME = 'BEFORE and AFTER do not have the same nodes';

it.each([
  ['list', [on('n1')], [], null],
  ['pods', [on('n1')], [], 'the pod list was not read'],
  ['events', [on('n1')], [], 'the Events were not read'],
  ['pods', [on('n1'), on('n2', { evidence: ['pods'] }), on(null)], [], 'the pod list was not read on n1'],
  ['restart', [restarted('n1', true)], [], null],
  ['restart', [restarted('n1', false)], [], 'the kubelet did not restart'],
  ['restart', [restarted('n1', true), restarted('n2', false)], [], 'the kubelet did not restart on n2'],
  [
    'restart',
    [restarted('n1', null), restarted('n2', false)],
    [],
    'the kubelet is not known to have restarted on n1, n2',
  ],
  ['same-nodes', [on('n1', { gaps: [UNSETTLED] })], [UNSETTLED], null],
  ['same-nodes', [on('n1', { gaps: [UNSETTLED, OTHER_NODES] })], [], NOT_THE_SAME],
  ['same-nodes', [on('n1')], [OTHER_NODES], NOT_THE_SAME],
  ['same-nodes', [on(null)], [], 'BEFORE and AFTER do not name their node'],
  ['complete', [on('n1'), on('n2')], [], null],
  ['complete', [on('n1'), on('n2', { gaps: [UNSETTLED] })], [], 'the answer has 1 gap on n2'],
  ['complete', [on('n1'), on('n2')], [OTHER_NODES], 'the answer has 1 gap'],
])('judges --require %s (%#)', (required, nodes, gaps, why) => {
  const messages = unmet(required, nodes, gaps).map(({ message }) => message);
  expect(messages).toEqual(why ? [`--require ${required} is not met: ${why}`] : []);
});

it.each([
  ['pods', 'To add it:\n  --with pods'],
  ['restart', 'Check that the two sides'],
  ['same-nodes', 'Check that the two sides'],
])('gives a next step for --require %s', (required, advice) => {
  expect(unmet(required, [on('n1')], [OTHER_NODES])[0].advice).toContain(advice);
});
