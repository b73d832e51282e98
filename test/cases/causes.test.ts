// Reports in which the answer lay in the hardware, the configuration, the log or the pods' requests.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { jsonIn, runIn } from '../support/in-process.ts';
import { brief, FIXTURES, podresJson, scratch } from '../support/podres.ts';

const GI = 2 ** 30;
const run = (name: string, command: string) => runIn(`cases/${name}`, command);
const json = (name: string, command: string) => jsonIn(`cases/${name}`, command);
const saying = (pattern: RegExp) => expect.stringMatching(pattern);
const INVALID = { code: 'checkpoint-invalid', severity: 'fault' };
const REFUSED = { code: 'admission-failed', severity: 'fault' };

it.each([
  [
    'memory-drift-after-reboot',
    'check memory_manager_state --host-root .',
    {
      ...INVALID,
      cause: 'hardware-changed',
      message: saying(/36Mi less memory on NUMA node 0 and 36Mi more/),
      hint: saying(/8e1709ff/),
    },
  ],
  [
    'cpus-in-neither-set',
    'check cpu_manager_state --host-root host',
    {
      ...INVALID,
      message: saying(/6-13,22-29 .*strict-cpu-reservation/),
      hint: saying(/Drain.*move cpu_manager_state/),
    },
  ],
  ['empty-shared-pool', 'check cpu_manager_state', { ...INVALID, message: saying(/empty shared pool.*pinned ones/) }],
  [
    'policy-changed-journal',
    'check host/var/lib/kubelet/cpu_manager_state --host-root host',
    { ...INVALID, cause: 'policy-changed', witnesses: ['checkpoints', 'config'] },
  ],
  [
    'policy-changed-journal',
    'check host/var/lib/kubelet/cpu_manager_state --with journal.txt',
    { ...INVALID, cause: 'policy-changed', witnesses: ['log'] },
  ],
  [
    'small-pod-blocks-wide-pod',
    'check memory_manager_state --with pods.json',
    {
      ...REFUSED,
      cause: 'numa-group-blocked',
      otherHolders: [{ pod: 'probe-0' }],
      message: saying(/160Gi.*125Gi.*126Gi/),
      hint: saying(/fails again.*ops\/probe-0/),
    },
  ],
  [
    'pinned-cpus-gone-after-container-restart',
    'check after.txt --with pods.json',
    { code: 'request-unmet', severity: 'warning', pod: 'feed-0', resource: 'cpu', count: 4 },
  ],
  [
    'pinned-cpus-gone-after-container-restart',
    'diff before.txt after.txt --with pods.json',
    { code: 'allocation-lost', cause: 'container-restarted', hint: expect.not.stringMatching(/removed|policy/) },
  ],
  [
    'rejected-though-asking-for-zero',
    'check podresources.json --with kubelet_internal_checkpoint --with pods.json',
    { ...REFUSED, cause: 'zero-request', hint: saying(/Remove the resource.*fails again/) },
  ],
  [
    'init-container-ties-pod-to-full-numa',
    'check cpu_manager_state --with pods.json --host-root host',
    {
      ...REFUSED,
      cause: 'init-container',
      otherHolders: [{ pod: 'solver-0' }],
      message: saying(/asks for 12 cpu.*16 cpu on NUMA node 1/),
      hint: saying(/setup was given cpu 7 on NUMA node 0/),
    },
  ],
  ['admission-reasons', 'check list.json --with pods-memory.json', { ...REFUSED, resource: 'memory' }],
])('%s: %s', async (name, command, expected) => {
  const { findings, status } = await json(name, command);
  expect([status, findings.find(({ severity }) => severity !== 'note')]).toMatchObject([1, expected]);
});

it('tells the free memory of an idle node from its checkpoint', async () => {
  const { memory } = await json('free-memory-idle-node', 'devices --from terminal.txt');
  expect(memory.map(({ type, numaNodes, freeBytes }) => `${type} ${numaNodes} ${freeBytes / GI}`)).toEqual([
    'hugepages-1Gi 0 8',
    'hugepages-1Gi 1 8',
    'memory 0 50',
    'memory 1 55',
  ]);
});

it('notes the CPU of a deleted pod', async () => {
  const { findings, status } = await json('cpu-of-deleted-pod', 'check cpu_manager_state --with pods.json');
  expect([status, brief(findings)]).toEqual([0, ['note stale-entry c154528c-86c9-48fa-b86c-aa83ef17cfd2 5']]);
});

it("tells a plugin's error once for twelve replicas, which only need deleting", async () => {
  const { stdout } = await run('plugin-error-many-replicas', 'check podresources.json --with pods.json');
  expect(stdout.match(/plugin's log has the cause.*vrkgz.*only need deleting/g)).toHaveLength(1);
  expect(stdout).toContain('the kubelet rejected 12 pods');
});

it('places CPUs and GPUs on NUMA nodes without a memory manager', async () => {
  const { findings } = await json('cpus-and-gpus-across-numa', 'check terminal.txt --host-root host');
  expect(brief(findings)).toEqual([
    'note numa-split 05e98052-31f0-4ab0-93e5-c44af92e80a2 13,14,15',
    'note numa-split 6d64c2d5-60f6-41eb-9eaa-5b113cf98e44 GPU-7bb37a56-d6d2-49a6-a075-d7fea8d2f8a6',
  ]);
});

it('reads a key in the case that the kubelet also reads', async () => {
  const { pods } = await json('cpu-checkpoint-key-case', 'list cpu_manager_state');
  expect(pods[0].containers.map(({ cpuIds }) => cpuIds.join())).toEqual(['2,3', '4,5']);
});

it('shows what a container asked for beside what it holds', async () => {
  const command = 'get trading/feed-0 before.txt --with pods.json';
  expect((await run('pinned-cpus-gone-after-container-restart', command)).stdout).toMatch(
    /Asks for: +4 cpu, 1Gi memory\n +cpu: +2-3,10-11/,
  );
});

it('saves no line of a log in a snapshot', async () => {
  const cwd = scratch({ 'list.json': { podResources: [{ name: 'a', namespace: 'ns' }] } });
  const input = readFileSync(`${FIXTURES}/logs/1.34.3-pod-refused.txt`);
  const { evidence } = await podresJson(['list', 'list.json', '--with', '-'], { cwd, input });
  expect(evidence.log.starts).toHaveLength(2);
  expect(JSON.stringify(evidence)).not.toMatch(/NVIDIA_VISIBLE|Allocate failed|\.go:/);
});
