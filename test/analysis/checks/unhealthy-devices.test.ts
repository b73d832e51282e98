import { expect, it } from 'vitest';
import { check, linesOf } from '../../support/analysis.ts';
import { having, nodeObject } from '../../support/machines.ts';
import { allocatable, device, GPU, NIC, node, offering } from '../../support/nodes.ts';

it.each([
  ['all that it has', 2, {}, []],
  ['less than it has', 1, offering('G0'), ['warning gpu count 1']],
  ['nothing', 0, {}, ['warning gpu count 2']],
  ['less than the kubelet does by now', 0, offering('G0', 'G1'), []],
])('judges a Node that offers %s', (_, allocatable, fields, expected) => {
  const snapshot = having(node([], fields), nodeObject('v1.34.3', [{ resource: GPU, capacity: 2, allocatable }]));
  expect(linesOf('unhealthy-devices', check(snapshot))).toEqual(expected);
});

it.each([
  [0, 'plugin is probably down'],
  [1, 'calls them unhealthy'],
])('tells a plugin that is down from a sick device, where %i of 2 are offered', (count, hint) => {
  const others = allocatable({ devices: [device('N0', [], NIC), device('N1', [], NIC)] });
  const snapshot = having(
    node([], others),
    nodeObject('v1.34.3', [{ resource: GPU, capacity: 2, allocatable: count }]),
  );
  expect(check(snapshot).findings).toMatchObject([
    { message: `The node has 2 of ${GPU} and offers ${count}.`, hint: expect.stringContaining(hint) },
  ]);
});
