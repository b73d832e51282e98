import { expect, it } from 'vitest';
import {
  check,
  fromCheckpoints,
  hintOf,
  linesOf,
  messageOf,
  withCheckpoints,
  withPodList,
} from '../../../support/analysis.ts';
import {
  asking,
  checkpoint,
  cpus,
  device,
  entry,
  GPU,
  gpus,
  NIC,
  node,
  offering,
  pod,
  registered,
  status,
} from '../../../support/nodes.ts';

const CODE = 'request-unmet';
const idle = node([pod('a')]);
const offered = node([pod('a')], offering('G0'));
const asked = (snapshot, spec = asking(1), phase = 'Running') =>
  check(withPodList(snapshot, [status('a', phase, spec)]));
const FAULT = ['fault a/main gpu count 1'];
const recording = (file) => withCheckpoints(idle, [file]);

it.each([
  ['it holds what it asks for', asked(node([pod('a', gpus('G0'))])), []],
  ['it holds more', asked(node([pod('a', gpus('G0', 'G1'))])), []],
  ['it asks for 2 and holds 1', asked(node([pod('a', gpus('G0'))]), asking(2)), ['fault a/main gpu G0 count 1']],
  [
    'it holds another resource',
    asked(node([pod('a', { devices: [device('N0', [], NIC)] })])),
    ['note gpu with a/main'],
  ],
  ['the resource may be a mere number on the Node', asked(idle, asking(2)), ['note gpu with a/main']],
  ['the resource is allocatable', asked(offered), FAULT],
  ['another pod holds the resource', asked(node([pod('a'), pod('b', gpus('G0'))])), FAULT],
  ['its plugin is registered', asked(recording(checkpoint('devices', [], registered()))), FAULT],
  ['the checkpoint has a holder', asked(recording(checkpoint('devices', [entry('u2', gpus('G0'))]))), FAULT],
  ['the container is waiting', asked(offered, asking(1, { state: 'waiting' })), []],
  ['the container runs in a Pending pod', asked(offered, asking(1), 'Pending'), FAULT],
  ['only the pod is known to run', asked(offered, asking(1, { state: null })), FAULT],
  ['the pod is Pending', asked(offered, asking(1, { state: null }), 'Pending'), []],
  ['the pod has finished', asked(offered, asking(1), 'Failed'), []],
  ['a container that is not listed asks', asked(offered, asking(1, { name: 'side' })), []],
  [
    'only a checkpoint has the container',
    asked(fromCheckpoints(checkpoint('cpus', [entry('u1', cpus(1))])), { uid: 'u1', ...asking(1) }),
    [],
  ],
  ['there is no pod list', check(offered), []],
])('judges a request when %s', (_, result, expected) => {
  expect(linesOf(CODE, result)).toEqual(expected);
});

it('says how sure it is', () => {
  expect(messageOf(CODE, asked(offered))).toBe(`ns/a (container main) is running, asks for 1 of ${GPU} and holds 0.`);
  expect(hintOf(CODE, asked(offered))).toContain('can give the device to another pod');
  expect(hintOf(CODE, asked(idle))).toContain('all is well');
});

const SIDECAR = { uid: 'u1', ...asking(1, { name: 'side', role: 'sidecar' }) };

it.each([
  ['has its device', [entry('u1', { name: 'side', ...gpus('G0') })], []],
  ['lacks the pod', [], [['checkpoints', 'pods']]],
  ['has only another container', [entry('u1', { name: 'setup', ...gpus('G0') })], [['checkpoints', 'pods']]],
])('judges a sidecar that List leaves out by a checkpoint that %s', (_, entries, expected) => {
  const { findings } = asked(recording(checkpoint('devices', entries, registered('G0'))), SIDECAR);
  expect(findings.filter(({ code }) => code === CODE).map(({ witnesses }) => witnesses)).toEqual(expected);
});

it('rests on List and the pod list', () => {
  expect([...asked(offered).findings, ...asked(idle).findings]).toMatchObject([
    { witnesses: ['list', 'pods'] },
    { witnesses: ['list', 'pods'], message: expect.stringContaining(`${GPU}, which 1 running container asked for`) },
  ]);
});
