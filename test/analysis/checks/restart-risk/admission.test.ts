import { expect, it } from 'vitest';
import { riskFinder } from '../../../../src/analysis/checks/restart-risk/admission.ts';
import { unreadEvidence } from '../../../../src/model/gap.ts';
import { viewOf } from '../../../../src/view/node-view.ts';
import { fromCheckpoints, given, withCheckpoints, withPodList } from '../../../support/analysis.ts';
import { exited, lives } from '../../../support/lives.ts';
import { cpuState, hardware, having, nodeObject } from '../../../support/machines.ts';
import {
  ALPHA_API,
  asking,
  checkpoint,
  cpus,
  entry,
  GPU,
  gpus,
  IN_ALPHA,
  node,
  offering,
  pod,
  registered,
  specs,
  status,
} from '../../../support/nodes.ts';

// A kubelet of this version rejects even running pods, so that every state is a risk.
const HARSH = { node: [{ name: 'n', kubeletVersion: 'v1.27.2', resources: [] }] };
function risksOf(snapshot) {
  const view = viewOf({ ...snapshot, evidence: { ...snapshot.evidence, ...HARSH } });
  return view.pods.flatMap((pod) => riskFinder(view, false)(pod) ?? []);
}
const stateOf = (key: string) => key.split('/')[1].replace(/version|forgotten/, 'running');
const states = (snapshot) =>
  risksOf(snapshot).map(({ container, key, ids }) => `${container} ${stateOf(key)} ${ids}`.trim());
const LISTED = node([pod('a', { ...gpus('G0'), ...cpus(1) })]);
const IDLE = node([pod('a')]);
const recording = (...held) => checkpoint('devices', [entry('ua', ...held)], registered('G0'));
const asked = (snapshot, phase = 'Running', fields = {}) =>
  withPodList(snapshot, [status('a', phase, { uid: 'ua', ...asking(1, fields) })]);

it.each([
  ['Running', { state: 'running' }, 'running'],
  ['Running', { state: 'running', restarts: 1 }, 'restarted'],
  ['Running', { state: 'terminated' }, 'not-running'],
  ['Running', { state: null }, 'running'],
  ['Pending', { state: null }, 'not-running'],
  ['Running', { state: null, role: 'init' }, 'finished-init'],
  ['Pending', { state: 'waiting', role: 'init' }, 'not-running'],
  ['Pending', { state: 'running', role: 'init' }, 'running'],
])('goes by the pod list in the phase %s, with %j', (phase, fields, state) => {
  expect(states(asked(LISTED, phase, fields))).toEqual([`main ${state} G0`]);
});

const WITH_INIT = [recording({ name: 'setup', ...gpus('G0') }, gpus('G0'))];

it.each([
  ['List alone', LISTED, ['main running G0']],
  ['a first attempt', given(LISTED, lives({ a: [{}, { name: 'log', attempt: 1 }] })), ['main running G0']],
  ['a second attempt', given(LISTED, lives({ a: [exited(1), { attempt: 1 }] })), ['main restarted G0']],
  ['a container that has exited', given(LISTED, lives({ a: [exited(1), { name: 'log' }] })), ['main not-running G0']],
  ['a container that v1 does not list', withCheckpoints(LISTED, WITH_INIT), ['setup finished-init G0']],
  [
    'such a container that runs',
    given(LISTED, { checkpoints: WITH_INIT, ...lives({ a: [{}, { name: 'setup' }] }) }),
    ['main running G0'],
  ],
  [
    'a container that v1alpha1 does not list',
    withCheckpoints(node([pod('a', gpus('G0'), IN_ALPHA)], ALPHA_API), WITH_INIT),
    ['main running G0'],
  ],
  ['the entry of a pod that is gone', withCheckpoints(IDLE, [recording(gpus('G0'))]), []],
])('guesses without a pod list, from %s', (_, snapshot, expected) => {
  expect(states(snapshot)).toEqual(expected);
});

it.each([
  ['nothing shows a plugin', asked(IDLE), []],
  ['it is offered', asked({ ...IDLE, ...offering('G0') }), ['main running']],
  ['it is registered', asked(withCheckpoints(IDLE, [checkpoint('devices', [], registered())])), ['main running']],
  ['the source has no devices', asked(fromCheckpoints(cpuState('0'))), ['main running']],
  ['the runtime has seen the pod end', given(asked(LISTED), lives({ a: [exited(0)] })), []],
  ['an unlisted pod has ended', asked(node([], offering('G0')), 'Failed'), []],
  ['an unlisted pod waits', asked(node([], offering('G0')), 'Pending', { state: 'waiting' }), ['main not-running']],
])('counts a request or not where %s', (_, snapshot, expected) => {
  expect(states(snapshot)).toEqual(expected);
});

it.each([
  ['has its record', WITH_INIT, []],
  ['has lost its record', [recording(gpus('G0'))], ['restart-risk/finished-init']],
])('judges a finished init container under a lenient kubelet that %s', (_, checkpoints, keys) => {
  const requests = [{ resource: GPU, count: 1 }];
  const containers = specs({ name: 'setup', role: 'init', state: 'terminated', exitCode: 0, requests }, { requests });
  const snapshot = withPodList(withCheckpoints(LISTED, checkpoints), [
    status('a', 'Running', { uid: 'ua', ...containers }),
  ]);
  const view = viewOf(having(snapshot, nodeObject('v1.25.3')));
  expect(view.pods.flatMap((pod) => riskFinder(view, false)(pod)?.key ?? [])).toEqual(keys);
});

const OTHER_FILES = having(withCheckpoints(LISTED, [cpuState('0', { ua: '1' })]), hardware());
const OWN_LOOK = { ...OTHER_FILES, capturedAt: '2026-03-01T10:30:00.000Z' };
const unread = (name) => ({
  ...OWN_LOOK,
  gaps: [unreadEvidence('config', 'Denied.'), unreadEvidence(name, 'Denied.')],
});

it.each([
  ['has it', withCheckpoints(LISTED, [recording(gpus('G0'))]), false],
  ['lacks it', withCheckpoints(LISTED, [checkpoint('devices', [])]), true],
  ['lacks what List lacks too', asked(withCheckpoints(IDLE, [checkpoint('devices', [], registered('G0'))])), false],
  ['was not given', OTHER_FILES, false],
  ['is not on the node', OWN_LOOK, true],
  ['is not on a node with other unreadable files', unread('runtime'), true],
  ['could not be read', unread('checkpoints'), false],
  ['was out of sight, as /sys was', { ...OWN_LOOK, evidence: {} }, false],
  ['was out of sight, as all checkpoints were', { ...OWN_LOOK, checkpoints: [] }, false],
])('tells whether an allocation is unsaved where the device checkpoint %s', (_, snapshot, isUnsaved) => {
  expect(risksOf(snapshot).map(({ key }) => key === 'restart-risk/unsaved')).toEqual([isUnsaved]);
});

it.each([
  ['its own', 'ua', 'restarted'],
  ['those of an earlier pod of its name', 'earlier', 'running'],
])('a running pod, where the restarts are %s', (_, uid, state) => {
  const snapshot = given(node([pod('a', gpus('G0'))]), lives({ a: [{ ...exited(1), attempt: 1, uid }, {}] }));
  expect(states(snapshot)).toEqual([`main ${state} G0`]);
});
