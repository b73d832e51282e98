import { expect, it } from 'vitest';
import { worthWaitingFor } from '../../src/view/awaited.ts';
import { podTable } from '../../src/view/pods.ts';
import { filtered, given } from '../support/analysis.ts';
import { exited, lives } from '../support/lives.ts';
import { node, pod, RESTARTED, specs, status } from '../support/nodes.ts';

const listed = node([pod('a')], RESTARTED);
const pods = (phase, fields = {}) => ({ pods: [status('a', phase, fields)] });
const FILE = { isWhole: false };

it.each([
  ['nothing', {}, false, null],
  ['a running container', lives({ a: [{}] }), false, true],
  ['an older attempt that still runs', lives({ a: [{}, { attempt: 1, state: 'created' }] }), false, true],
  ['a stopped sandbox', lives({ a: [exited(0)] }), true, false],
  ['a crash loop', lives({ a: [exited(1)] }, { isReady: true }), false, false],
  ['what a reboot leaves', lives({ a: [exited(255)] }), false, false],
  ['a sandbox without containers', lives({ a: [] }), false, false],
  ['a pod that the runtime lacks', lives({}), false, false],
  ['a saved answer', lives({ a: [exited(0)] }, FILE), false, false],
  ['a saved answer about another container', lives({ a: [{ name: 'x' }] }, FILE), false, null],
  [
    'a pod that will start again',
    { ...lives({ a: [exited(0)] }), ...pods('Running', { restartPolicy: 'Always' }) },
    false,
    false,
  ],
  [
    'a runtime that knows better',
    { ...lives({ a: [{}] }), ...pods('Pending', specs({ state: 'waiting' })) },
    false,
    true,
  ],
  ['a runtime without a trace of it', { ...lives({}), ...pods('Running', specs({})) }, false, true],
  ['a runtime that has seen it exit', { ...lives({ a: [exited(255)] }), ...pods('Running', specs({})) }, false, false],
  ['a phase', pods('Running'), false, true],
  ['a last phase', pods('Failed'), true, false],
  ['a state', pods('Running', specs({ state: 'waiting' })), false, false],
  ['an init container without a state', pods('Running', specs({ state: null, role: 'init' })), false, false],
])('tells from %s whether a pod has finished and its container runs', (_, evidence, isFinished, isRunning) => {
  const snapshot = given(listed, evidence);
  const main = podTable(snapshot).containerOf(snapshot.pods[0], 'main');
  expect([main.pod.isFinished, main.isRunning]).toEqual([isFinished, isRunning]);
});

it('believes an empty runtime over the pod list while the kubelet is young', () => {
  const young = { ...listed, capturedAt: '2026-03-01T11:01:00.000Z' };
  expect(podTable(given(young, { ...lives({}), ...pods('Running', specs({})) })).pods[0].isRunning).toBe(false);
});

const ofOtherNamespace = { ...listed, podList: [status('x', 'Running', { namespace: 'other' })] };

it.each([
  ['nothing', listed, false],
  ['a pod list without it', given(listed, pods('Running')), true],
  ['a pod list with it', given(listed, { pods: [status('a', 'Running'), status('b', 'Running')] }), false],
  ['a pod list in which it has ended', given(listed, { pods: [status('a', 'Running'), status('b', 'Failed')] }), true],
  ['the Pods API', given(listed, pods('Running', { isFromKubelet: true })), false],
  ['a pod list of another namespace', ofOtherNamespace, false],
  ['a filtered pod list', filtered(given(listed, pods('Running')), { pod: 'a' }), false],
  ['a runtime without it', given(listed, lives({ a: [{}] })), true],
  ['a runtime with it', given(listed, lives({ a: [{}], b: [{}] })), false],
  ['a runtime that a reboot has emptied', given(listed, lives({ a: [exited(255)] })), false],
  ['a saved answer without it', given(listed, lives({ a: [{}] }, FILE)), false],
])('tells from %s whether an unlisted pod is gone', (_, snapshot, expected) => {
  expect(worthWaitingFor([{ namespace: 'ns', name: 'b', uid: null }], snapshot).length === 0).toBe(expected);
});
