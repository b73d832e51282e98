import { describe, expect, it } from 'vitest';
import { readAllocateResponses } from '../../../src/evidence/runtime/allocation.ts';
import { isInspectOutput, readInspectOutput } from '../../../src/evidence/runtime/runtime.ts';
import { jsonIn } from '../../support/in-process.ts';
import { inspected, recordedContainers, uuid, visible } from '../../support/runtime.ts';

const [A, B] = [uuid('a'), uuid('b')];
const CDI = 'k8s.device-plugin.nvidia.com/gpu';
const CAP = '/dev/nvidia-caps/nvidia-cap';
const containerOf = (fields) => readInspectOutput(inspected('p', fields)).containers[0];

describe.each(['containerd', 'cri-o'])('in the shape of %s', (runtime) => {
  it.each([
    ['a list in any order', visible(`${B},${A}`), [A, B]],
    ["the plugin's value over the image's", { imageEnv: visible('all').env, ...visible(A) }, [A]],
    ["the pod's value over the plugin's", visible(A, B), [B]],
    ['a list that the pod widens', visible(A, 'all'), [A, 'all']],
    ['a list that the pod empties', visible(A, 'void'), []],
    ["an image's wish", { imageEnv: visible('all').env }, ['all']],
    ['no ID', visible('none'), []],
    ['a MIG device', visible(`MIG-${A}/1/0`), [`MIG-${A}/1/0`]],
    [
      'mounts',
      { ...visible('/var/run/nvidia-container-devices'), mounts: [`/var/run/nvidia-container-devices/${A}`] },
      [A],
    ],
    ['an annotation', { annotations: { 'example.com/nvidia-device-plugin_1': `${CDI}=${A},${CDI}=${B}` } }, [A, B]],
    ['all through CDI', { annotations: { 'cdi.k8s.io/x': 'management.nvidia.com/gpu=all' } }, ['all']],
    ['an annotation of another kind', { annotations: { note: `${CDI}=${A}` } }, []],
    ['SR-IOV', { env: ['PCIDEVICE_X=0000:3b:02.0', 'PCIDEVICE_X_INFO={"0000:3b:02.1":{}}'] }, ['0000:3b:02.0']],
    ['QAT', { env: ['QAT0=0000:3d:01.0'] }, ['0000:3d:01.0']],
    [
      'only the numbered nodes',
      { nodes: ['/dev/kfd', '/dev/neuron0', '/run/nvidia/driver/dev/nvidia3'] },
      ['/dev/neuron0', '/dev/nvidia3'],
    ],
    ['control nodes', { nodes: ['/dev/nvidiactl', '/dev/nvidia-uvm', '/dev/vfio/vfio', '/dev/kvm'] }, []],
    ["a MIG device's parents", { nodes: ['/dev/nvidia0', `${CAP}2`, `${CAP}21`, `${CAP}22`] }, [`${CAP}22`]],
    ['a hostPath', { mounts: ['/dev/dri', '/dev/nvidia0'] }, []],
    ['what privilege adds', { privileged: true, specNodes: ['/dev/nvidia0'], ...visible('all') }, []],
    ['what a plugin names for a privileged container', { privileged: true, ...visible(A) }, [A]],
    ['a secret where an ID belongs', { env: ['PCIDEVICE_X=hunter2', 'TOKEN=hunter2', ...visible('hunter2').env] }, []],
  ])('%s', (_, fields, expected) => {
    const { given } = containerOf({ runtime, ...fields });
    expect([...given.deviceNames, ...given.deviceNodes, ...(given.seesAll ? ['all'] : [])]).toEqual(expected);
  });

  it('tells the runtime, and the nodes of the spec', () => {
    const specNodes = ['/dev/null', '/dev/nvidiactl', '/dev/nvidia1'];
    expect(readInspectOutput(inspected('p', { runtime })).name).toBe(runtime);
    expect(containerOf({ runtime, specNodes }).given.specNodes).toEqual(['/dev/nvidia1']);
    expect(containerOf({ runtime, specNodes, privileged: true }).given.specNodes).toBeNull();
  });

  it.each([
    [{ cgroupsPath: 'kubepods-pod1.slice:crio:2a' }, { usesSystemdCgroup: true }],
    [{ cgroupsPath: '/kubepods/pod1/2a' }, { usesSystemdCgroup: false }],
    [{}, { usesSystemdCgroup: null, sharesCpus: false }],
    [{ env: ['OPENSHIFT_SHARED_CPUS=1'] }, { sharesCpus: true }],
  ])('reads %j as %j', (fields, expected) => {
    expect(containerOf({ runtime, ...fields }).given).toMatchObject(expected);
  });
});

it("keeps a DRA driver's CDI names whole, and a plugin's as IDs", () => {
  const { given } = containerOf({ cdi: ['dra.example.com/accel=accel-0', `${CDI}=${A}`] });
  expect(given.deviceNames).toEqual([A, 'dra.example.com/accel=accel-0']);
});

it('knows no devices of a container that has exited, or under cri-dockerd', () => {
  expect(containerOf({ state: 'EXITED', ...visible(A) })).toMatchObject({ given: null, pid: null, exitCode: 0 });
  expect(containerOf({ runtime: 'cri-dockerd' })).toMatchObject({ given: null, pid: 100, exitCode: null });
});

it.each([
  ['RUNNING', 'EXITED', 'exited'],
  ['CREATED', 'RUNNING', 'running'],
  ['UNKNOWN', 'RUNNING', 'running'],
])('takes a container saved as %s and as %s for %s, in either order', (one, other, state) => {
  const saved = [one, other].map((each) => inspected('p', { state: each }));
  for (const order of [saved, saved.toReversed()])
    expect(readInspectOutput(order).containers).toMatchObject([{ state }]);
});

it('reads a real answer, with the cpuset that follows the updates', () => {
  const { containers } = readInspectOutput(recordedContainers('cpu-state-deleted'));
  expect(containers.find(({ pod }) => pod === 'first-lab-node')).toMatchObject({
    uid: 'aeae57dae6eeff5e2424d80ab6ae3e57',
    state: 'running',
    finishedAt: null,
    pid: 428,
    cpuset: '1',
  });
});

it('recognises containers, alone or in a list, and no sandbox or pod', () => {
  const documents = [inspected('p'), [inspected('p')], { status: { state: 'SANDBOX_READY' } }, { status: {} }, []];
  expect(documents.map(isInspectOutput)).toEqual([true, true, false, false, false]);
});

it.each([
  ['.info.config.envs', (each) => Object.assign(each.info.config, { envs: 'TOKEN=hunter2' })],
  ['.status.startedAt', (each) => Object.assign(each.status, { startedAt: 'hunter2' })],
  ['.status.labels', (each) => Object.assign(each.status, { labels: 'hunter2' })],
])('names the place of the damage at %s, and not its value', (place, damage) => {
  const document = inspected('p');
  damage(document);
  expect(() => readInspectOutput(document)).toThrow(place);
  expect(() => readInspectOutput(document)).not.toThrow('hunter2');
});

it('takes the documents that an older crictl prints one after another', async () => {
  const input = recordedContainers('second-pod').map((each) => JSON.stringify(each, null, 2));
  const { findings } = await jsonIn(
    'runtime/second-pod',
    'check v1-list.bin --with kubelet_internal_checkpoint --with -',
    input.join('\n'),
  );
  expect(findings.filter(({ code }) => code === 'double-allocation')).toHaveLength(9);
});

it("makes nothing of a plugin's answer that is cut short", () => {
  const base64 = Buffer.from([10, 40, 10]).toString('base64');
  expect(readAllocateResponses([{ uid: 'u', container: 'main', resource: 'x/y', ids: ['0'], base64 }])).toEqual([]);
});

it.each(['0001-01-01T00:00:00Z', '0001-01-01 00:00:00Z', '0001-01-01 00:00:00 +0000 UTC', '1970-01-01 00:00:00Z'])(
  'reads %s as no time',
  (finishedAt) => {
    const document = inspected('p', {});
    const [container] = readInspectOutput({ ...document, status: { ...document.status, finishedAt } }).containers;
    expect(container.finishedAt).toBeNull();
  },
);
