// Inputs modelled on public bug reports, each with its right answer.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { standIn } from './support/kubelet.ts';
import { brief, FIXTURES, podres, podresJson } from './support/podres.ts';

function inCase(name: string) {
  const cwd = `${FIXTURES}/cases/${name}`;
  return {
    cwd,
    run: (command: string) => podres(command.split(' '), { cwd }),
    json: (command: string) => podresJson(command.split(' '), { cwd }),
  };
}

const GI = 2 ** 30;

it('names the extra pod in the log of an upstream test', async () => {
  const { json } = inCase('e2e-extra-pod-go-log');
  const { findings, status, stderr } = await json('check build-log.txt --expect widget-suite-*/*');
  expect([status, brief(findings)]).toEqual([1, ['fault unexpected-pod hog-7c1d']]);
  expect(stderr).toContain('has 2 dumps. Taking @2 (v1');
  expect(await json('diff build-log.txt@v1alpha1 build-log.txt@v1')).toMatchObject({ findings: [] });
  expect((await json('list build-log.txt --api both')).apis).toEqual(['v1', 'v1alpha1']);
  expect((await json('devices W-2 --from build-log.txt@1')).devices).toMatchObject([
    { holders: [{ pod: 'widget-user-31ab', container: 'user' }] },
  ]);
});

it('reads the leftover pod in a gomega failure, whose CPUs are unknown', async () => {
  expect(await inCase('e2e-leftover-gomega-yaml').json('list build-log.txt')).toMatchObject({
    apis: ['v1alpha1'],
    reports: ['pods', 'devices'],
    pods: [{ namespace: 'cgroup-suite-77', name: 'oomcheck-5e20', containers: [{ name: 'oomcheck', devices: [] }] }],
  });
});

it('sees that finished pods show memory, but only with a pod list', async () => {
  const { json } = inCase('finished-pods-hold-memory');
  expect((await json('check podresources.json')).findings).toEqual([]);
  expect(brief((await json('check podresources.json --with pods.json')).findings)).toEqual([
    'note finished-pod report-4xk2p 512Mi@0',
    'note finished-pod report-m9w7c 512Mi@0',
  ]);
  expect((await json('get du-0 podresources.json')).pods[0].containers).toMatchObject([
    { cpuIds: [4, 5, 36, 37], memory: [{ type: 'hugepages-1Gi', bytes: 2 * GI, numaNodes: [1] }, { bytes: 4 * GI }] },
  ]);
});

it.each(['v1.json@v1 v1alpha1.json@v1alpha1', 'v1alpha1.json@v1alpha1 v1.json@v1'])(
  'loses nothing in diff %s',
  async (sources) => {
    const { findings, caveats } = await inCase('v1-and-v1alpha1-disagree').json(`diff ${sources}`);
    expect(brief(findings)).toEqual(['note api-difference serve-0', 'note api-difference train-done-zt5']);
    expect(findings[0].container).toBe('gpu-sidecar');
    expect(caveats[0]).toContain('CPUs');
  },
);

it('warns of one GPU that an old checkpoint has for two pods', async () => {
  const { json } = inCase('same-gpu-two-pods-old-checkpoint');
  const { findings, caveats } = await json('check kubelet_internal_checkpoint');
  expect(findings).toMatchObject([
    {
      code: 'double-allocation',
      severity: 'warning',
      uid: '2d5bd230-d6f8-4f48-9664-8141dbfc1968',
      ids: ['GPU-661fd961-5dec-4494-9a2c-79fe29305c44'],
      otherHolders: [{ uid: 'fa2a8483-84e1-456a-9991-7e98568f0ee2', container: 'lab' }],
    },
  ]);
  expect(caveats[0]).toContain('confirm against a live list');
  expect((await json('devices --from kubelet_internal_checkpoint')).totals).toMatchObject([{ held: 2, free: 2 }]);
});

it('finds the devices lost in an upgrade, joining UID to name', async () => {
  const { json } = inCase('upgrade-checkpoint-unreadable');
  const sources = 'diff before/kubelet_internal_checkpoint after/podresources.json';
  expect(brief((await json(`${sources} --with after/pods.json`)).findings)).toEqual([
    'fault allocation-lost router-0 0000:af:06.0,0000:af:06.1',
    'fault request-unmet router-0',
    'fault request-unmet router-1',
  ]);
  expect((await json(sources)).caveats).toContainEqual(expect.stringContaining('only UIDs'));
});

it('finds one VF in two pods in both forms of protobuf text', async () => {
  const { json } = inCase('same-vf-two-pods-prototext');
  expect((await json('list go-log.txt')).pods).toEqual((await json('list grpcurl-text.txt')).pods);
  expect((await json('check go-log.txt')).findings).toMatchObject([
    {
      severity: 'fault',
      pod: 'fw-a',
      resource: 'telco.example/right',
      ids: ['0000:00:1b.0'],
      otherHolders: [{ pod: 'fw-b' }],
    },
  ]);
});

it('does not call the CPUs free that an init container strands', async () => {
  const { json } = inCase('init-container-cpu-leak');
  const sources = 'podresources.json --with pods.json --with cpu_manager_state --with allocatable.json';
  expect(brief((await json(`check ${sources}`)).findings)).toEqual(['note stranded-allocation db-1 5,13']);
  expect((await json(`devices --from ${sources}`)).cpus).toMatchObject([{ freeIds: [1, 7, 9, 15] }]);
});

it.each([
  ['v1', { uid: null, container: expect.stringMatching(/^80914f0274ce/) }],
  ['v2', { uid: '87c01f67-0a16-433b-abfe-33d704d2aa25', container: 'loop' }],
  ['v4', { uid: '87c01f67-0a16-433b-abfe-33d704d2aa25', container: 'loop' }],
])('finds a pinned CPU in the shared pool of a %s checkpoint', async (format, holder) => {
  const { findings } = await inCase('cpu-state-overlaps-shared-pool').json(`check ${format}/cpu_manager_state`);
  expect(findings).toMatchObject([{ code: 'cpu-in-shared-pool', severity: 'fault', ids: ['2'], ...holder }]);
});

it('reports that DRA entries grow, and names the pod that bloats a 17.8 MB reply', async () => {
  const { json, cwd } = inCase('dra-duplicates-grow');
  const bloated = (count: number) => [{ code: 'duplicate-entries', pod: 'stuck-0', count, ids: { length: 4 } }];
  expect((await json('diff before.json after.json')).findings).toMatchObject(bloated(20));
  expect((await json('diff after.json before.json')).findings).toEqual([]);
  expect((await json('check huge-list.pb.gz')).findings).toMatchObject(bloated(168_000));

  const kubelet = await standIn(() => gunzipSync(readFileSync(`${cwd}/huge-list.pb.gz`)));
  const { pods, stderr } = await podresJson(['list', ...kubelet.flags]);
  expect(pods.map(({ name }) => name)).toEqual(['fine-0', 'stuck-0']);
  expect(stderr).toContain('ml/stuck-0 (container train) has 168000 entries');
});

it('warns of two claims on one device, and not of a shared claim', async () => {
  const { findings } = await inCase('dra-checkpoint-double-claim').json('check dra_manager_state');
  expect(findings).toMatchObject([
    {
      code: 'double-allocation',
      severity: 'warning',
      ids: ['worker-a/gpu-0'],
      message: expect.stringContaining('ml/new-gpu, ml/old-gpu'),
    },
  ]);
});

it('finds the holders of a GPU behind its replicas, which are no conflict', async () => {
  const { json, run } = inCase('shared-gpu-id-spellings');
  for (const file of ['timeslice.json', 'gke.json']) expect((await json(`check ${file}`)).findings).toEqual([]);
  expect((await run('devices GPU-56539fa6-a4ca-44eb-bd5d-fbb8278ed996 --from timeslice.json -o name')).stdout).toBe(
    't/a\nt/b\n',
  );
  expect((await run('devices nvidia0 --from gke.json -o name')).stdout).toBe('t/d\nt/e\n');
});

it('takes an empty file in a support bundle for a failed capture, and {} for an empty node', async () => {
  const { json } = inCase('must-gather-fleet');
  const { items, failures, status } = await json('list nodes');
  expect(items.map(({ node, pods }) => [node, pods.length])).toEqual([
    ['worker-a', 2],
    ['worker-b', 1],
    ['worker-d', 0],
  ]);
  expect([status, failures]).toEqual([2, [{ node: 'worker-c', error: expect.stringContaining('0 bytes') }]]);
  expect((await json('check .')).findings).toMatchObject([{ code: 'numa-split', node: 'worker-b', pod: 'du-1' }]);
});

it('counts pod-level CPUs once, and refuses a cut-off frame', async () => {
  const { json, run } = inCase('pod-level-cpus-raw-frame');
  expect((await json('list list.grpc')).pods).toEqual((await json('list same-as-grpcurl.json')).pods);
  expect((await json('check list.grpc')).findings).toEqual([]);
  expect((await json('devices --from list.grpc')).totals).toMatchObject([
    { held: 6, free: null },
    { held: 8 * GI, free: null },
  ]);
  expect(await run('list truncated.grpc')).toMatchObject({ status: 2, stderr: expect.stringContaining('cut short') });
});
