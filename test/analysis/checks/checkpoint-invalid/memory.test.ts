import { expect, it } from 'vitest';
import { config, GI, hardware, memoryState } from '../../../support/machines.ts';
import { faultsIn, reasonOf } from './support.ts';

const PAGES = 'hugepages-1Gi';
const [first, second] = memoryState().numaMemory;
const numaMemory = [{ ...first, type: PAGES, totalBytes: 2 * GI }, { ...first, reservedBytes: GI }, second];
const STATE = { ...memoryState(), numaMemory };
const reserving = (...reserved) =>
  config({
    reservedMemory: reserved.map(([numaNode, size, type = 'memory']) => ({ numaNode, type, bytes: size * GI })),
  });
const RECORDS = 'than memory_manager_state records.';

it.each([
  ['nothing', STATE, { ...hardware(), ...reserving([0, 1]) }, []],
  ['nothing that is known', STATE, config({ reservedMemory: null }), []],
  [
    'the NUMA nodes',
    STATE,
    hardware('', [8]),
    ['hardware: memory_manager_state has the NUMA nodes 0,1, and the machine has 0.'],
  ],
  [
    'the memory',
    STATE,
    hardware('', [7, 10]),
    [`hardware: The machine has 1Gi less memory on NUMA node 0 and 2Gi more memory on NUMA node 1 ${RECORDS}`],
  ],
  [
    'the place of the reservation',
    STATE,
    reserving([1, 1]),
    [`config: The configuration reserves 1Gi less memory on NUMA node 0 and 1Gi more memory on NUMA node 1 ${RECORDS}`],
  ],
  [
    'the reserved huge pages',
    STATE,
    reserving([0, 1], [0, 1, PAGES]),
    [`config: The configuration reserves 1Gi more ${PAGES} on NUMA node 0 ${RECORDS}`],
  ],
  ['the memory, under the policy None', { ...STATE, policy: 'None' }, hardware('', [8]), []],
  ['the memory, while the file is empty', memoryState([]), hardware('', [8]), []],
])('tells what differs after a change of %s', (_, state, evidence, expected) => {
  expect(faultsIn(state, evidence).map((each) => `${each.witnesses[1]}: ${reasonOf(each)}`)).toEqual(expected);
});

it('offers the way out that loses nothing', () => {
  expect(faultsIn(STATE, reserving([0, 2]))).toMatchObject([
    { resource: 'memory', hint: expect.stringContaining('Or set reservedMemory back') },
  ]);
});
