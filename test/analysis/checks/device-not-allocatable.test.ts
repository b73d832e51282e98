import { expect, it } from 'vitest';
import {
  check,
  fromCheckpoints,
  hintOf,
  linesOf,
  messageOf,
  withCheckpoints,
  withPodList,
} from '../../support/analysis.ts';
import {
  allocatable,
  checkpoint,
  claiming,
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
} from '../../support/nodes.ts';

const CODE = 'device-not-allocatable';
const LIVE = { capturedAt: '2026-01-01T00:00:00.000Z' };
const holder = pod('a', gpus('G0', 'G1'));
const file = checkpoint('devices', [entry('u1', gpus('G0', 'G1'))], registered('G0'));

it.each([
  ['all are offered', node([holder], offering('G0', 'G1')), []],
  ['one is not', node([holder], offering('G0')), ['warning a/main gpu G1']],
  [
    'another resource has the IDs',
    node([holder], allocatable({ devices: [device('G0', [], NIC)] })),
    ['warning a/main gpu G0,G1'],
  ],
  ['nothing says what is offered', node([holder]), []],
  ['only the checkpoint says it', withCheckpoints(node([holder]), [file]), ['warning a/main gpu G1']],
  [
    'a reply of 1.22 has a device that the checkpoint of the same look lacks',
    withCheckpoints(node([holder], { ...offering('G0', 'G1'), ...LIVE }), [file]),
    ['warning a/main gpu G1'],
  ],
  [
    'the checkpoint of the same look has no IDs yet',
    withCheckpoints(node([holder], { ...offering('G0', 'G1'), ...LIVE }), [checkpoint('devices', [], registered())]),
    [],
  ],
  [
    'the reply overrules a checkpoint of another time',
    withCheckpoints(node([holder], offering('G0', 'G1')), [file]),
    [],
  ],
  ['the holder has finished', node([{ ...holder, phase: 'Succeeded' }], offering()), []],
  ["the checkpoint's entry may be dead", fromCheckpoints(file), []],
  [
    'a pod list confirms the entry',
    withPodList(fromCheckpoints(file), [status('a', 'Running', { uid: 'u1' })]),
    ['warning a#u1/main gpu G1'],
  ],
  ['the pod holds no plugin device', node([pod('a', { ...cpus(1), ...claiming('c', 'd') })], offering()), []],
])('judges held devices when %s', (_, snapshot, expected) => {
  expect(linesOf(CODE, check(snapshot))).toEqual(expected);
});

it('tells a sick device from a plugin that is down', () => {
  const sick = check(node([holder], offering('G0')));
  expect(messageOf(CODE, sick)).toBe(`ns/a (container main) holds ${GPU} G1, which the node no longer offers.`);
  expect(hintOf(CODE, sick)).toContain('unhealthy or gone');
  expect(hintOf(CODE, check(node([holder], offering())))).toContain('plugin is probably down');
});
