import { expect, it } from 'vitest';
import { mayHaveDevices, viewOf } from '../../src/view/node-view.ts';
import { isConfirmedLive, likelyIdentity } from '../../src/view/pods.ts';
import { withCheckpoints, withPodList } from '../support/analysis.ts';
import {
  asking,
  checkpoint,
  claiming,
  cpus,
  entry,
  gpus,
  node,
  offering,
  pod,
  registered,
  specs,
  status,
} from '../support/nodes.ts';

const offeringNone = (...pods) => node(pods, offering());
const bare = offeringNone(pod('a', cpus(1)));
const withSpecs = (...containers) =>
  withPodList(bare, [status('a', 'Running', specs(...containers)), status('b', 'Pending')]);

it.each([
  ['says nothing of its offer', node([]), true],
  ['offers one', node([], offering('G0')), true],
  ['offers none', bare, false],
  ['has one in use', offeringNone(pod('a', cpus(1)), pod('b', gpus('G0'))), true],
  ['has a claim in use', offeringNone(pod('a', claiming('c', 'gpu-0'))), true],
  ['has a plugin', withCheckpoints(bare, [checkpoint('devices', [], registered('G0')), checkpoint('cpus', [])]), true],
  ['has no plugin', withCheckpoints(bare, [checkpoint('devices', [])]), false],
  ['has a pod that asks for one', withSpecs({ name: 'log' }, ...asking(1).containers), true],
  ['has no pod that asks for one', withSpecs({}), false],
])('tells whether a node may have devices that %s', (_, snapshot, expected) => {
  expect(mayHaveDevices(viewOf(snapshot))).toBe(expected);
});

it.each([
  ['that is listed', pod('a'), true],
  ['that is listed and has finished', pod('a', {}, { phase: 'Failed' }), false],
  ['of a checkpoint', entry('u', gpus('G0')), false],
  ['of a checkpoint, with a phase', { ...entry('u', gpus('G0')), phase: 'Running' }, true],
])('tells whether a pod %s is known to live', (_, each, expected) => {
  expect(isConfirmedLive(viewOf(node([each], { apis: each.listedBy })).podOf(each))).toBe(expected);
});

const recording = (kind, uid, held) => checkpoint(kind, [entry(uid, held)]);
const HELD = { ...gpus('G0'), ...cpus(1) };

it.each([
  ['no checkpoint', null, [], null],
  ['an entry with what it holds', null, [recording('devices', 'u', gpus('G0'))], 'u'],
  ['two entries of one UID', null, [recording('devices', 'u', gpus('G0')), recording('cpus', 'u', cpus(1))], 'u'],
  ['entries of two UIDs', null, [recording('devices', 'u', gpus('G0')), recording('cpus', 'v', cpus(1))], null],
  ["another pod's entry", null, [recording('devices', 'u', gpus('G1'))], null],
  ['a UID of its own', 'own', [recording('devices', 'u', gpus('G0'))], 'own'],
])('takes the UID of a pod from %s', (_, uid, checkpoints, expected) => {
  const view = viewOf(node([pod('a', HELD, { uid })], { checkpoints }));
  expect(likelyIdentity(view.pods[0])).toMatchObject({ name: 'a', uid: expected });
});
