import { expect, it } from 'vitest';
import { offeredDevices } from '../../src/view/offered.ts';
import { check, gapsIn, withCheckpoints } from '../support/analysis.ts';
import { allocatable, checkpoint, device, node, pod, registered } from '../support/nodes.ts';

const nodeWith = (replied, held) =>
  withCheckpoints(node([pod('a', { devices: held })], allocatable({ devices: replied })), [
    checkpoint('devices', [], registered('G0', 'G1')),
  ]);

it.each([
  ['all have an empty topology', [], [device('G0')], ['G0', 'G1'], true],
  ['the plugin of devices with a topology has gone', [], [device('G0', [0])], [], false],
  ['one has an empty topology', [device('G0', [0])], [], ['G0', 'G1'], false],
  ['one that has a topology is unhealthy', [device('G0', [0])], [device('G1', [1])], ['G0'], false],
  ['the plugin sends no topology, and one is unhealthy', [device('G0')], [], ['G0'], false],
])('completes the reply from the checkpoint, or not, when %s', (_, replied, held, expected, isUnsure) => {
  const snapshot = nodeWith(replied, held);
  expect(offeredDevices(snapshot).map(({ id }) => id)).toEqual(expected);
  expect(gapsIn(check(snapshot)).includes('cannot-tell')).toBe(isUnsure);
});
