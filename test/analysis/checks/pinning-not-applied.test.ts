import { expect, it } from 'vitest';
import { check, gapsIn, linesOf } from '../../support/analysis.ts';
import { jsonIn } from '../../support/in-process.ts';
import { cpus, gpus, node, pod, status } from '../../support/nodes.ts';
import { inspected, running } from '../../support/runtime.ts';

const CODE = 'pinning-not-applied';
const PINNED = node([pod('a', cpus(2, 3)), pod('b')]);
const placed = (a, b, evidence?) => running(PINNED, [inspected('a', a), inspected('b', b)], evidence);

it.each([
  ['is in force', { cpuset: '2-3' }, { cpuset: '0-1' }, []],
  ['is not', { cpuset: '0-1' }, { cpuset: '0-1' }, ['warning a#ua/main cpu 2,3 was 0,1']],
  ['keeps nobody out', { cpuset: '2-3' }, { cpuset: '0-3' }, ['warning a#ua/main cpu 2,3 with b#ub/main']],
  ['is of a container that has exited', { cpuset: '0-1', state: 'EXITED' }, { cpuset: '0-3' }, []],
  ['is on the CPUs of one that has exited', { cpuset: '2-3' }, { cpuset: '0-3', state: 'EXITED' }, []],
])('a pinning that %s', (_, a, b, expected) => {
  expect(linesOf(CODE, check(placed(a, b)))).toEqual(expected);
});

it('believes the cgroup over the runtime', () => {
  const cpusets = [{ uid: 'ua', containerId: 'ua-main', cpuset: '0-3' }];
  const hardware = { onlineCpuIds: [], numaNodes: [], deviceAliases: [], cpusets };
  expect(check(placed({ cpuset: '2-3' }, {}, { hardware })).findings).toMatchObject([
    { code: CODE, witnesses: ['list', 'hardware'], message: expect.stringContaining('its cgroup allows 0-3') },
  ]);
});

it.each([
  ['nothing is pinned', node([pod('a')]), []],
  ['the runtime was not read', PINNED, ['runtime']],
  ['the runtime tells no cpusets', placed({}, {}), ['cannot-tell']],
  ['it tells them', placed({ cpuset: '2-3' }, {}), []],
])('says whether it could look, where %s', (_, snapshot, expected) => {
  expect(gapsIn({ gaps: check(snapshot).gaps.filter(({ skipped }) => skipped.includes(CODE)) })).toEqual(expected);
});

it('finds the cgroup of a bug report through the pod list, with no runtime', async () => {
  const command = 'check podresources.json --with cpu_manager_state --with pods.json --host-root host';
  const { findings, status } = await jsonIn('runtime/cgroup-differs', command);
  expect([status, ...findings.map(({ message }) => message)]).toEqual([
    1,
    'The kubelet pins vms/launcher-db1 (container compute) to CPUs 4-7, but its cgroup allows 0-15.',
  ]);
});

const EVERYWHERE = [inspected('a', { cpuset: '2-3' }), inspected('b', { cpuset: '0-3' })];
const beside = (...pods) => node([pod('a', cpus(2, 3)), ...pods]);

it.each([
  ['has finished', running(beside(pod('b', {}, { phase: 'Failed' })), EVERYWHERE)],
  ['is being deleted', running(PINNED, EVERYWHERE, { pods: [status('b', 'Running', { uid: 'ub', isDeleted: true })] })],
  ['the kubelet has dropped', running(beside(), EVERYWHERE)],
  ['is of the same pod', running(beside(), [EVERYWHERE[0], inspected('a', { name: 'log', cpuset: '0-3' })])],
  [
    'holds a device and keeps to the pool',
    running(beside(pod('b', gpus('G0'))), [EVERYWHERE[0], inspected('b', { cpuset: '0-1' })]),
  ],
])('takes for no intruder a container that %s', (_, snapshot) => {
  expect(linesOf(CODE, check(snapshot))).toEqual([]);
});

it.each([
  [placed({ cpuset: '0-1' }, {}), 'the runtime has given it 0-1'],
  [running(PINNED, EVERYWHERE), 'ns/b (container main) may run on them too'],
])("gives the runtime's word (%#)", (snapshot, word) => {
  expect(check(snapshot).findings).toMatchObject([
    { witnesses: ['list', 'runtime'], message: `The kubelet pins ns/a (container main) to CPUs 2-3, but ${word}.` },
  ]);
});
