import { expect, it } from 'vitest';
import { config, cpuState, hardware } from '../../../support/machines.ts';
import { allocatable, cpus, node } from '../../../support/nodes.ts';
import { faultsIn, reasonOf } from './support.ts';

const WHOLE = cpuState('0-1,4-7', { u: '2-3' });
const WITHOUT_FIRST = cpuState('1,4-7', { u: '2-3' });
const HOLED = cpuState('0-1,4-7');
const NEITHER = 'online, but in cpu_manager_state neither shared nor pinned';
const option = (name, reservedCpuIds) => config({ cpuOptions: { [name]: true }, reservedCpuIds });
const strict = (reservedCpuIds) => option('strict-cpu-reservation', reservedCpuIds);
const online = (evidence) => ({ ...hardware(), ...evidence });

it.each([
  [WHOLE, hardware('0-6'), 'hardware', 'CPU 7 is in cpu_manager_state, but no longer online.'],
  [WHOLE, hardware('0-9'), 'hardware', `CPUs 8-9 are ${NEITHER}, as happens when CPUs are added.`],
  [HOLED, { ...hardware('0-8'), ...config() }, 'hardware', `CPUs 2-3,8 are ${NEITHER}.`],
  [
    HOLED,
    hardware(),
    'hardware',
    `CPUs 2-3 are ${NEITHER}, which is right only if they are reserved under strict-cpu-reservation or OpenShift's workload partitioning.`,
  ],
  [WITHOUT_FIRST, hardware(), 'hardware', `CPU 0 is ${NEITHER}.`],
  [
    WHOLE,
    config({ reservedCpuIds: [2] }),
    'config',
    'CPU 2 is reserved by the configuration, but pinned in cpu_manager_state.',
  ],
  [
    WHOLE,
    online(strict([0])),
    'config',
    'CPU 0 is reserved under strict-cpu-reservation, but in the shared pool of cpu_manager_state.',
  ],
  [WHOLE, online(strict([])), 'config', 'strict-cpu-reservation is on, and cpu_manager_state sets no CPU apart.'],
])('names the CPUs at fault, and the witness (%#)', (state, evidence, witness, reason) => {
  expect(faultsIn(state, evidence).map((each) => [each.resource, each.witnesses, reasonOf(each)])).toEqual([
    ['cpu', ['checkpoints', witness], reason],
  ]);
});

const offeringCpus = (...ids) => node([], allocatable(cpus(...ids)));

it.each([
  [
    'a reserved CPU, under workload partitioning',
    WITHOUT_FIRST,
    online(option('workload-partitioning', [0])),
    null,
    [],
  ],
  ['more than is strictly reserved', cpuState('1,4-7'), online(strict([0])), null, ['fault 2,3']],
  [
    'just the reserved CPUs, which are not the first',
    HOLED,
    online(config({ reservedCpuIds: [2, 3] })),
    null,
    ['warning 2,3'],
  ],
  [
    'a CPU, while the pool has another that is not offered',
    WITHOUT_FIRST,
    hardware(),
    offeringCpus(2, 3, 4, 5, 6, 7),
    ['warning 0'],
  ],
  ['nothing, where the hardware is unknown', WHOLE, strict([]), null, []],
  ['every CPU, under the policy none', cpuState('0', {}, 'none'), hardware(), null, []],
  ['every CPU, as a new one does', cpuState(''), hardware(), null, []],
])('judges a checkpoint that lacks %s', (_, state, evidence, listing, expected) => {
  expect(faultsIn(state, evidence, listing).map(({ severity, ids }) => `${severity} ${ids}`)).toEqual(expected);
});
