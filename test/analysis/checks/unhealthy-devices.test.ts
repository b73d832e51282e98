import { expect, it } from 'vitest';
import { check, linesOf } from '../../support/analysis.ts';
import { having, nodeObject } from '../../support/machines.ts';
import { GPU, node, offering } from '../../support/nodes.ts';

it.each([
  ['all that it has', 2, {}, []],
  ['less than it has', 1, offering('G0'), ['warning gpu count 1']],
  ['nothing', 0, {}, ['warning gpu count 2']],
  ['less than the kubelet does by now', 0, offering('G0', 'G1'), []],
])('judges a Node that offers %s', (_, allocatable, fields, expected) => {
  const snapshot = having(node([], fields), nodeObject('v1.34.3', [{ resource: GPU, capacity: 2, allocatable }]));
  expect(linesOf('unhealthy-devices', check(snapshot))).toEqual(expected);
});
