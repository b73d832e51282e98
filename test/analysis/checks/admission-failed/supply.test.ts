import { expect, it } from 'vitest';
import { supplyOf } from '../../../../src/analysis/checks/admission-failed/supply.ts';
import { viewOf } from '../../../../src/view/node-view.ts';
import { withCheckpoints, withPodList } from '../../../support/analysis.ts';
import { config, cpuState, GI, guaranteed, having, memoryState, TWO_NODES } from '../../../support/machines.ts';
import {
  allocatable,
  block,
  container,
  cpus,
  device,
  GPU,
  gpus,
  memory,
  node,
  offering,
  pod,
  podWith,
} from '../../../support/nodes.ts';

const holding = (held, fields = {}) => node([pod('a', held, { uid: 'a' })], { numaCpus: TWO_NODES, ...fields });
const PLACED = [device('G0', [0]), device('G1', [1]), device('G2', [1])];
const POOL = withCheckpoints(holding(cpus(1, 2)), [cpuState('0,3-6', { a: '1-2', done: '7' })]);
const TWO_BLOCKS = allocatable({ memory: [block(8), block(8, [1])] });
const UNKNOWN = [null, null, null];

it.each([
  ['devices', GPU, holding(gpus('G0'), allocatable({ devices: PLACED })), [2, 0, 2]],
  ['devices without a place', GPU, holding(gpus('G0'), offering('G0', 'G1')), [1, null, null]],
  ['devices, by List alone', GPU, holding({ devices: [PLACED[0]] }), UNKNOWN],
  ['CPUs that are offered', 'cpu', holding(cpus(1, 2), allocatable(cpus(1, 2, 3, 4, 5))), [3, 1, 2]],
  ['CPUs that are all taken', 'cpu', holding(cpus(1, 2), allocatable(cpus(1, 2))), [0, 0, 0]],
  ['CPUs, by List alone', 'cpu', holding(cpus(1, 2)), UNKNOWN],
  ['the shared pool', 'cpu', POOL, [5, 2, 3]],
  ['the shared pool without the reserved CPUs', 'cpu', having(POOL, config({ reservedCpuIds: [0] })), [4, 1, 3]],
  [
    'the shared pool and the CPUs of a finished pod',
    'cpu',
    withPodList(POOL, [guaranteed('a', []), guaranteed('done', [], { phase: 'Succeeded' })]),
    [6, 2, 4],
  ],
  ['memory', 'memory', holding(memory(3), TWO_BLOCKS), [13 * GI, 5 * GI, 8 * GI]],
  ['memory in a block over both nodes', 'memory', holding(memory(9, [0, 1]), TWO_BLOCKS), UNKNOWN],
  [
    'memory, by its checkpoint',
    'memory',
    withCheckpoints(holding({}), [memoryState([8, 8])]),
    [16 * GI, 8 * GI, 8 * GI],
  ],
])('counts what is free in all and on each NUMA node, of %s', (_, resource, snapshot, expected) => {
  const { free, freeOn } = supplyOf(viewOf(snapshot));
  expect([free(resource), freeOn(resource, 0), freeOn(resource, 1)]).toEqual(expected);
});

it('lists an init container before the one that took over from it', () => {
  const listed = node([podWith('a', [container('main', cpus(1)), container('setup', cpus(1))]), pod('b', {}, cpus(2))]);
  const { held } = supplyOf(viewOf(withPodList(listed, [guaranteed('a', [{ name: 'setup', role: 'init' }, {}])])));
  expect(held('cpu').map(({ holder, id }) => [holder.pod, holder.container, id])).toEqual([
    ['a', 'setup', '1'],
    ['a', 'main', '1'],
    ['b', null, '2'],
  ]);
  expect(held(GPU)).toEqual([]);
});
