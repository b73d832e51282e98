import { expect, it } from 'vitest';
import { diff, hintOf, lines, linesOf, messageOf, withCheckpoints } from '../../support/analysis.ts';
import { config, cpuState, having, nodeObject } from '../../support/machines.ts';
import {
  allocatable,
  block,
  checkpoint,
  cpus,
  entry,
  GPU,
  gpus,
  memory,
  node,
  pod,
  registered,
} from '../../support/nodes.ts';

const CODE = 'allocatable-changed';
const offers = (fields, pods = []) => node(pods, allocatable(fields));
const pages = (gibibytes) => block(gibibytes, [0], 'hugepages-1Gi');

it.each([
  ['the same', gpus('G0'), gpus('G0'), []],
  ['a device less', gpus('G0', 'G1'), gpus('G0'), ['warning gpu G1']],
  ['a device more', gpus('G0'), gpus('G0', 'G1'), ['note gpu G1']],
  ['another device', gpus('G0'), gpus('G1'), ['warning gpu G1 was G0']],
  ['a resource less', gpus('G0'), {}, ['warning gpu G0']],
  ['a resource more', {}, gpus('G0'), ['note gpu G0']],
  ['a CPU less', cpus(1, 2), cpus(1), ['warning cpu 2']],
  ['less memory', memory(2), memory(1), ['warning memory 1Gi@0 was 2Gi@0']],
  ['more memory', memory(1), memory(2), ['note memory 2Gi@0 was 1Gi@0']],
  ['memory on another node', memory(1), memory(1, [1]), ['note memory 1Gi@1 was 1Gi@0']],
  [
    'huge pages for memory',
    { memory: [block(4), pages(1)] },
    { memory: [block(3), pages(2)] },
    ['warning memory 3Gi@0 was 4Gi@0', 'note hugepages-1Gi 2Gi@0 was 1Gi@0'],
  ],
])('judges a node that offers %s', (_, earlier, later, expected) => {
  expect(linesOf(CODE, diff(offers(earlier), offers(later)))).toEqual(expected);
});

it.each([
  ['a container', offers(cpus(1), [pod('a', cpus(2))])],
  ['a pod', offers(cpus(1), [pod('a', {}, cpus(2))])],
  ["a checkpoint's entry", withCheckpoints(offers(cpus(1)), [checkpoint('cpus', [entry('u1', cpus(2))])])],
])('does not miss a CPU that is pinned to %s on either side', (_, pinned) => {
  const whole = offers(cpus(1, 2));
  expect([linesOf(CODE, diff(whole, pinned)), linesOf(CODE, diff(pinned, whole))]).toEqual([[], []]);
});

it.each([
  ['is in the pool of 1.25', '0-2', nodeObject('v1.25.3'), []],
  ['is in the pool of an unknown version', '0-2', {}, []],
  ['is in the pool of 1.26', '0-2', nodeObject('v1.26.0'), ['warning cpu 2']],
  ['is in the pool, and reserved', '0-2', config({ reservedCpuIds: [0, 2] }), ['warning cpu 2']],
  ['has left the pool', '0-1', nodeObject('v1.25.3'), ['warning cpu 2']],
])('judges a CPU that the reply lacks, and that %s', (_, pool, evidence, expected) => {
  const later = having(withCheckpoints(offers(cpus(1)), [cpuState(pool)]), evidence);
  expect(linesOf(CODE, diff(offers(cpus(1, 2)), later))).toEqual(expected);
});

it('sees in the checkpoint that a device has fallen sick, where the reply of 1.22 keeps it', () => {
  const look = (...healthy) =>
    withCheckpoints({ ...offers(gpus('G0', 'G1')), capturedAt: '2026-01-01T00:00:00.000Z' }, [
      checkpoint('devices', [], registered(...healthy)),
    ]);
  expect(linesOf(CODE, diff(look('G0', 'G1'), look('G0')))).toEqual(['warning gpu G1']);
  expect(linesOf(CODE, diff(look('G0'), look('G0')))).toEqual([]);
});

it('compares nothing without both replies', () => {
  expect([lines(diff(offers(gpus('G0')), node([]))), lines(diff(node([]), offers(gpus('G0'))))]).toEqual([[], []]);
});

it.each([
  [`no longer offers ${GPU} G0 and now offers ${GPU} G1`, gpus('G0'), gpus('G1'), "plugin's pod"],
  ['no longer offers CPUs 2-3', cpus(1, 2, 3), cpus(1), 'reservations or policy'],
  ['now offers CPU 2', cpus(1), cpus(1, 2), 'reservations or policy'],
])('says that the node %s', (what, earlier, later, hint) => {
  const result = diff(offers(earlier), offers(later));
  expect(messageOf(CODE, result)).toBe(`The node ${what}.`);
  expect(hintOf(CODE, result)).toContain(hint);
});
