import { expect, it } from 'vitest';
import { advanceWatch, startWatch } from '../../../src/workflows/watch/state.ts';
import { lines } from '../../support/analysis.ts';
import { cpus, device, FIRST, gpus, NIC, node, pod, REBOOTED, RESTARTED } from '../../support/nodes.ts';

/** What each poll reports of the pods, and how many losses are remembered after the last. */
function watchOver(first, ...polls) {
  let state = startWatch(first, 0);
  const reports = polls.map((snapshot, atMs) => {
    const step = advanceWatch(state, { snapshot, atMs, waitMs: 0 });
    state = step.state;
    return lines(step).filter((line) => !line.includes('kubelet-'));
  });
  return { reports, lossCount: state.losses.length };
}

const G0 = gpus('G0');
const healthy = node([pod('a', G0)], FIRST);
const restarted = (...pods) => node(pods, RESTARTED);
const lost = restarted(pod('a'));
const LOST = 'fault allocation-lost a/main gpu G0';
const ARRIVAL = ['note pod-added b', 'note allocation-gained b/main gpu G0'];

it('says nothing of a pod seen without its devices for one poll', () => {
  const back = restarted(pod('a', G0));
  expect(watchOver(healthy, lost, back, lost, back).reports).toEqual([[], [], [], []]);
});

it('reports a new pod and its devices at once', () => {
  expect(watchOver(node([]), node([pod('b', G0)])).reports).toEqual([ARRIVAL]);
});

it('confirms a loss, remembers it, and reports the double allocation once', () => {
  const taken = restarted(pod('a'), pod('b', G0));
  const conflict = ['fault double-allocation b/main gpu G0 with a/main', ...ARRIVAL];
  expect(watchOver(healthy, lost, lost, lost, taken, taken, taken, taken).reports).toEqual([
    [],
    [LOST],
    [],
    [],
    conflict,
    [],
    [],
  ]);
});

it('reports on a node that never holds still, after three polls in doubt', () => {
  const pods = [...'abcd'].map((name) => pod(name));
  const { reports } = watchOver(node(pods), ...[1, 2, 3, 4].map((gone) => node(pods.slice(gone))));
  expect(reports).toEqual([[], [], [], [...'abcd'].map((name) => `note pod-removed ${name}`)]);
});

it.each([
  ['its holder stays', lost, 1],
  ['its holder gets another device', restarted(pod('a', gpus('G1'))), 1],
  ['its holder gets the ID of another resource', restarted(pod('a', { devices: [device('G0', [], NIC)] })), 1],
  ['its holder has it again', restarted(pod('a', G0)), 0],
  ['its holder finishes', restarted(pod('a', {}, { phase: 'Succeeded' })), 0],
  ['its holder goes', restarted(pod('b', G0)), 0],
  ['the node reboots', node([pod('a'), pod('b', G0)], REBOOTED), 0],
])('keeps or forgets a loss, without a conflict, when %s', (_, next, expected) => {
  const { reports, lossCount } = watchOver(healthy, lost, lost, next, next);
  expect([lossCount, reports.flat().filter((line) => line.includes('double-allocation'))]).toEqual([expected, []]);
});

it('does not remember lost CPUs, which the container no longer runs on', () => {
  expect(watchOver(node([pod('a', cpus(1))], FIRST), lost, lost).lossCount).toBe(0);
});
