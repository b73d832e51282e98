// Answers and checkpoints of real kubelets.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { GrpcError } from '../src/replay/stand-ins.ts';
import { standIn } from './support/kubelet.ts';
import { alarms, brief, FIXTURES, podres, podresJson } from './support/podres.ts';

const RECORDINGS = `${FIXTURES}/recordings`;
const json = (path: string) => JSON.parse(readFileSync(`${RECORDINGS}/${path}`, 'utf8'));

/** A step's best List as the source, and every other file as evidence. */
function withAllEvidence(step: string): string[] {
  const files = readdirSync(`${RECORDINGS}/${step}`).filter((file) => !/runtime|-list\.json/.test(file));
  const source = files.includes('v1-list.bin') ? 'v1-list.bin' : 'v1alpha1-list.bin';
  const path = (file: string) => `recordings/${step}/${file}${file.startsWith('v1alpha1') ? '@v1alpha1' : ''}`;
  return [path(source), ...files.filter((file) => file !== source).flatMap((file) => ['--with', path(file)])];
}

function diffOf(scenario: string) {
  return podresJson(['diff', withAllEvidence(`${scenario}/before`)[0], ...withAllEvidence(`${scenario}/after`)]);
}

describe.each(readdirSync(RECORDINGS))('kubelet %s', (version) => {
  const apis = version === '1.18.8' ? ['v1alpha1'] : ['v1', 'v1alpha1'];

  it.each(apis)('gives the same assignments over a socket as grpcurl did over %s', async (api) => {
    const recorded = `${version}/shapes/${api}-list`;
    const kubelet = await standIn((path) => {
      if (path.startsWith(`/${api}.`)) return readFileSync(`${RECORDINGS}/${recorded}.bin`);
      throw new GrpcError('UNIMPLEMENTED', 'unknown service');
    });
    const live = await podresJson(['list', ...kubelet.flags]);
    const ofGrpcurl = json(`${recorded}.json`).podResources.flatMap(({ name, containers }) =>
      containers.flatMap(({ devices = [] }) =>
        devices.flatMap(({ deviceIds }) => deviceIds.map((id) => `${name} ${id}`)),
      ),
    );
    const ofPodres = live.pods.flatMap(({ name, containers }) =>
      containers.flatMap(({ devices }) => devices.map(({ id }) => `${name} ${id}`)),
    );
    expect(ofPodres.sort()).toEqual([...new Set(ofGrpcurl)].sort());
    expect(live.pods).toEqual((await podresJson(['list', `recordings/${recorded}.json@${api}`])).pods);
    expect(await podres(['diff', `recordings/${recorded}.bin`, `recordings/${recorded}.json`])).toMatchObject({
      status: 0,
    });
  });

  it.each(['container-restart', 'kubelet-restart'])('diffs clean across a %s', async (scenario) => {
    expect(await diffOf(`${version}/${scenario}`)).toMatchObject({ status: 0, findings: [] });
  });

  it('gives a double allocation on exactly the IDs that both containers were given', async () => {
    const runtime = json(`${version}/checkpoint-deleted/after/runtime.json`);
    const given = (pod: string) => runtime.find((each) => each.pod === pod).devices.flatMap((ids) => ids.split(','));
    const overlap = given('second').filter((id) => given('app').includes(id));
    const { findings } = await diffOf(`${version}/checkpoint-deleted`);
    const idsOf = (wanted: string) => findings.flatMap(({ code, ids }) => (code === wanted ? ids : [])).sort();
    expect(overlap).not.toEqual([]);
    expect(idsOf('double-allocation')).toEqual(overlap.sort());
    expect(idsOf('allocation-lost')).toEqual(given('app').sort());
  });
});

describe('check, with all the evidence', () => {
  it.each([
    ['1.20.3/shared-pool/after', ['note shared-cpu-pool 0,5,6,7']],
    ['1.25.3/static-policies/before', []],
    [
      '1.25.3/finished-pod',
      ['note finished-pod done 1,2', 'note finished-pod done Dev-1,Dev-2,Dev-3,Dev-4', 'note finished-pod done 1Gi@0'],
    ],
    ['1.34.3/kubelet-restart/before', ['note numa-split trainer GPU-3']],
    ['1.34.3/dra/before', []],
    ['1.34.3/init-and-sidecar', ['note api-difference app', 'note stranded-allocation app Dev-3']],
    ['1.18.8/unhealthy-device', ['warning device-not-allocatable app Dev-3']],
    ['1.34.3/unhealthy-device/after', ['warning device-not-allocatable app Dev-1']],
    [
      '1.34.3/checkpoint-deleted/after',
      ['fault request-unmet app', 'fault request-unmet app', 'note numa-split second GPU-3'],
    ],
  ])('%s', async (step, expected) => {
    expect(brief((await podresJson(['check', ...withAllEvidence(step)])).findings)).toEqual(expected);
  });

  it.each([
    ['before', []],
    ['after', [expect.stringContaining('the kubelet lists none for them: default/one, default/two.')]],
  ])('names the running pods without their DRA claims %s the checkpoint is deleted', async (step, expected) => {
    const cwd = `${RECORDINGS}/1.34.3/dra`;
    const { gaps } = await podresJson(['check', `${step}/v1-list.bin`, '--with', 'before/pods.json'], { cwd });
    expect(gaps.flatMap(({ evidence, message }) => (evidence ? [] : message))).toEqual(expected);
  });

  it('says that a checkpoint cannot be compared without UIDs', async () => {
    const cwd = `${RECORDINGS}/1.34.3/kubelet-restart/before`;
    const check = ['check', 'v1-list.bin', '--with', 'kubelet_internal_checkpoint'];
    expect((await podresJson(check, { cwd })).caveats[0]).toContain('checkpoints were not compared');
    expect((await podresJson([...check, '--with', 'pods.json'], { cwd })).caveats.join()).not.toContain('compared');
  });

  it('explains a failed admission', async () => {
    const { findings } = await podresJson(['check', ...withAllEvidence('1.31.4/reboot/after')]);
    expect(alarms(findings)).toEqual([
      'fault admission-failed app Dev-2',
      'fault admission-failed static-app-lab-node',
    ]);
    expect(findings[0]).toMatchObject({
      resource: 'example.com/resource',
      hint: expect.stringContaining('before its device plugin'),
    });
  });

  it.each(['pods.json', 'kubelet-pods.json'])('names a static pod by its config hash in %s', async (file) => {
    const cwd = `${RECORDINGS}/1.34.3/kubelet-restart/before`;
    const { pods } = await podresJson(['list', 'kubelet_internal_checkpoint', '--with', file], { cwd });
    expect(pods.map(({ name }) => name)).toEqual(['app', 'static-app-lab-node', 'trainer']);
  });
});

describe('diff', () => {
  it('takes the shrinking shared pool of an old kubelet for no allocation', async () => {
    const { findings } = await diffOf('1.20.3/shared-pool');
    expect(brief(findings.filter(({ resource }) => resource === 'cpu'))).toEqual([
      'note allocation-gained done 3,4',
      'note allocation-gained pinned 1,2',
    ]);
  });

  it('does not count pinned CPUs that leave allocatable after a restart', async () => {
    const before = await podres(['snapshot', '-', '--from', ...withAllEvidence('1.25.3/static-policies/before')]);
    const { findings } = await podresJson(['diff', '-', ...withAllEvidence('1.25.3/static-policies/after')], {
      input: before.stdout,
    });
    expect(brief(findings)).toEqual([
      'note pod-finished done',
      'note allocation-released done 3,4',
      'note allocation-released done 128Mi@0',
    ]);
  });

  it.each([
    ['v1-list.bin', 'PARTIAL: no changes in what could be compared'],
    ['cpu_manager_state', 'PARTIAL: no changes in what could be compared'],
  ])('begins a clean diff of List against %s with "%s"', async (file, verdict) => {
    const { stdout } = await podres(['diff', 'v1-list.bin', file], { cwd: `${RECORDINGS}/1.34.3/dra/before` });
    expect(stdout.split('\n')[0]).toBe(verdict);
  });

  it('warns when a device leaves allocatable', async () => {
    const [before, after] = ['before', 'after'].map(
      (step) => `recordings/1.34.3/unhealthy-device/${step}/v1-allocatable.bin`,
    );
    expect(brief((await podresJson(['diff', before, after])).findings)).toEqual(['warning allocatable-changed Dev-1']);
    expect(brief((await podresJson(['diff', after, before])).findings)).toEqual(['note allocatable-changed Dev-1']);
  });

  it('names the device of a pod that failed admission, though List still shows it', async () => {
    expect(alarms((await diffOf('1.31.4/reboot')).findings)).toContain('fault admission-failed app Dev-2');
  });

  it('reports lost claims, and none between List and the DRA checkpoint of the same moment', async () => {
    expect(brief((await diffOf('1.34.3/dra')).findings)).toEqual([
      'fault allocation-lost one lab-node/accel-0,lab-node/accel-1,lab-node/accel-2',
      'fault allocation-lost two lab-node/accel-2',
    ]);
    const cwd = `${RECORDINGS}/1.34.3/dra/before`;
    expect(
      await podresJson(['diff', 'dra_manager_state', 'v1-list.bin', '--with', 'pods.json'], { cwd }),
    ).toMatchObject({ findings: [] });
  });

  it.each([
    ['1.34.3/dra/before', 'dra_manager_state'],
    ['1.25.3/static-policies/before', 'memory_manager_state'],
  ])('finds nothing in %s between %s and List, even without a pod list', async (step, file) => {
    expect((await podresJson(['diff', file, 'v1-list.bin'], { cwd: `${RECORDINGS}/${step}` })).findings).toEqual([]);
  });

  it('does not take an init container in the checkpoint for a loss', async () => {
    const cwd = `${RECORDINGS}/1.34.3/init-and-sidecar`;
    const { findings } = await podresJson(['diff', 'kubelet_internal_checkpoint', 'v1-list.bin'], { cwd });
    expect(findings).toEqual([]);
  });
});

it("holds an init container's device, and calls no memory free on nodes that a block spans", async () => {
  const { devices } = await podresJson(['devices', 'Dev-3', '--from', ...withAllEvidence('1.34.3/init-and-sidecar')]);
  expect(devices).toMatchObject([{ state: 'held', holders: [{ pod: 'app', container: 'init' }] }]);
  const { memory } = await podresJson([
    'devices',
    '--resource',
    'memory',
    '--from',
    ...withAllEvidence('1.34.3/memory-across-numa'),
  ]);
  expect(memory.map(({ numaNodes, freeBytes }) => [numaNodes.join(), freeBytes])).toEqual([
    ['0', null],
    ['0,1', null],
    ['1', null],
  ]);
});
