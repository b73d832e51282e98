import { expect, it } from 'vitest';
import { check, filtered, hintOf, linesOf, messageOf, withCheckpoints, withPodList } from '../../support/analysis.ts';
import {
  ALPHA_API,
  checkpoint,
  cpus,
  entry,
  GPU,
  gpus,
  IN_ALPHA,
  memory,
  node,
  pod,
  specs,
  status,
} from '../../support/nodes.ts';

const CODE = 'stranded-allocation';
const a = pod('a', gpus('G0'), { uid: 'u1' });
const recording = (listed, held = gpus('G0', 'G1'), kind = 'devices', fields = {}) =>
  withCheckpoints(node([listed], fields), [
    checkpoint(kind, [entry('u1', { name: 'init', ...held }, kind === 'devices' ? gpus('G0') : {})]),
  ]);
const described = (init, phase = 'Running') =>
  withPodList(recording(a), [status('a', phase, { uid: 'u1', ...specs({}, { name: 'init', role: 'init', ...init }) })]);
const STRANDED = ['note a#u1/init gpu G1'];

it.each([
  ['has more than the next container reuses', recording(a), STRANDED],
  ['has only what is reused', recording(a, gpus('G0')), []],
  ['has CPUs', recording(pod('a', cpus(1), { uid: 'u1' }), cpus(1, 2), 'cpus'), ['note a#u1/init cpu 2']],
  ['has memory', recording(a, memory(1), 'memory'), []],
  ['is of a pod that is told by its devices', recording(pod('a', gpus('G0'))), ['note a/init gpu G1']],
  ['is of a pod that is gone', recording({ ...a, uid: 'u2' }), []],
  ['is of a finished pod', recording({ ...a, phase: 'Succeeded' }), []],
  ['may be a sidecar that v1alpha1 hides', recording({ ...a, ...IN_ALPHA }, undefined, 'devices', ALPHA_API), []],
  ['has terminated', described({ state: 'terminated' }, 'Pending'), STRANDED],
  ['is running', described({ state: 'running' }), []],
  ['is a sidecar', described({ role: 'sidecar', state: 'terminated' }), []],
  ['has no state, in a Running pod', described({ state: null }), STRANDED],
  ['has no state, in a Pending pod', described({ state: null }, 'Pending'), []],
])('judges an unlisted container that %s', (_, snapshot, expected) => {
  expect(linesOf(CODE, check(snapshot))).toEqual(expected);
});

it.each([
  ['probably a finished init container', recording(a)],
  ['a finished init container', described({ state: 'terminated' })],
])('calls it %s', (what, snapshot) => {
  expect(messageOf(CODE, check(snapshot))).toBe(`ns/a (container init), ${what}, still holds ${GPU} G1.`);
  expect(hintOf(CODE, check(snapshot))).toContain('Ask for less in the init container');
});

it.each([
  [{ pod: 'a' }, 1],
  [{ container: 'setup' }, 0],
])('does not judge under a filter that may hide the container that took over: %j', (filter, count) => {
  const recorded = checkpoint('devices', [entry('u', { name: 'setup', ...gpus('G0', 'G1') }, gpus('G0'))]);
  const snapshot = withCheckpoints(node([pod('a', gpus('G0'), { uid: 'u' })]), [recorded]);
  expect(linesOf('stranded-allocation', check(filtered(snapshot, filter)))).toHaveLength(count);
});
