import { expect, it } from 'vitest';
import { checkpointDetails } from '../../../../src/analysis/checks/checkpoint-invalid.ts';
import { newFinding } from '../../../../src/analysis/words.ts';
import { viewOf } from '../../../../src/view/node-view.ts';
import { fromCheckpoints, withPodList } from '../../../support/analysis.ts';
import { config, cpuState, guaranteed, hardware, memoryState } from '../../../support/machines.ts';
import { entry, memory, node } from '../../../support/nodes.ts';
import { faultsIn } from './support.ts';

const PINNING = cpuState('0-1,4-7', { u: '2-3' });
const WRITTEN = 'cpu_manager_state was written under the policy static, and the configuration';
const UNSET = config({ cpuPolicy: null });
const logged = (...events) => ({ log: { starts: [{ time: null, events }] } });
const problem = (kind, problem) => ({ event: 'checkpoint', kind, problem });

it.each([
  [
    'another policy',
    config({ cpuPolicy: 'none' }),
    [],
    `${WRITTEN} says none. The kubelet will not start with this file.`,
  ],
  [
    'no policy',
    UNSET,
    [],
    `${WRITTEN} sets none. The kubelet will not start with this file, unless a flag or a drop-in sets it.`,
  ],
  [
    'no policy, and a refusal in the log',
    { ...UNSET, ...logged(problem('cpus', 'policy-differs'), problem('claims', 'corrupt')) },
    ['log'],
    `${WRITTEN} sets none. The kubelet has refused to start with this file.`,
  ],
  [
    'no policy, and a refusal of another file',
    { ...UNSET, ...logged(problem('claims', 'corrupt')) },
    [],
    expect.stringContaining('will not start with this file, unless'),
  ],
])('says how sure the outcome is, with %s', (_, evidence, more, message) => {
  expect(faultsIn(PINNING, evidence).filter(({ resource }) => resource === 'cpu')).toMatchObject([
    { message, witnesses: ['checkpoints', 'config', ...more] },
  ]);
});

it.each([
  ['the default policy, which nothing need set', cpuState('', {}, 'none'), UNSET],
  ['no policy', cpuState('', {}, null), config()],
])('finds no fault in a file with %s', (_, state, evidence) => {
  expect(faultsIn(state, evidence)).toEqual([]);
});

it.each([
  ['cpus', 'corrupt', 'cpu_manager_state is damaged'],
  ['cpus', 'policy-differs', 'cpu_manager_state was written under another policy'],
  ['cpus', 'cpus-differ', 'cpu_manager_state does not have the CPUs that are online'],
  ['cpus', 'reserved-cpus-differ', 'cpu_manager_state does not match the reserved CPUs'],
  ['cpus', 'pool-overlaps', 'cpu_manager_state has a CPU both pinned and shared'],
  ['cpus', 'pool-empty', 'cpu_manager_state has an empty shared pool'],
  ['memory', 'memory-differs', "memory_manager_state does not match the machine's memory"],
  ['claims', 'corrupt', 'dra_manager_state is damaged'],
])("gives the log's reason where the files show none: %s, %s", (kind, name, reason) => {
  expect(faultsIn(PINNING, logged(problem(kind, name)))).toMatchObject([
    { severity: 'fault', witnesses: ['log'], message: expect.stringContaining(`The kubelet logged that ${reason}`) },
  ]);
});

it.each([
  ['a missing file', [problem('cpus', 'missing')], 0],
  ['a corrupt device checkpoint', [problem('devices', 'corrupt')], 0],
  ['a plugin', [{ event: 'plugin-registered', resource: 'example.com/gpu' }], 0],
  ['one file twice', [problem('cpus', 'corrupt'), problem('cpus', 'policy-differs')], 1],
  ['two files', [problem('cpus', 'corrupt'), problem('memory', 'corrupt')], 2],
])('counts the refusals in a log that tells of %s', (_, events, count) => {
  expect(faultsIn(PINNING, logged(...events))).toHaveLength(count);
});

const FINISHED = withPodList(fromCheckpoints(PINNING), [guaranteed('u', [], { phase: 'Succeeded' })]);

it.each([
  ['cpus', fromCheckpoints(PINNING), 'That loses the record of the CPUs of uid:u:'],
  ['memory', fromCheckpoints(memoryState([7, 8], [entry('u', memory(1))])), 'the record of the memory of uid:u:'],
  ['claims', node([]), 'the record of the claims of every pod:'],
  ['cpus', FINISHED, 'It records no pod, so nothing is lost.'],
])('says what is lost with the file of the %s (%#)', (kind, snapshot, loss) => {
  expect(newFinding('checkpoint-invalid', checkpointDetails(kind, viewOf(snapshot))).hint).toContain(loss);
});

it('offers to undo only what can be undone', () => {
  expect(faultsIn(PINNING, hardware('0-6'))[0].hint).toMatch(/Or bring the CPUs back, which loses nothing\.$/);
  expect(faultsIn(PINNING, hardware('0-9'))[0].hint).toMatch(/can get others, or none\.$/);
});
