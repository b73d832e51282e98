import { expect, it } from 'vitest';
import { runtimeGaps } from '../../../src/analysis/checks/runtime-gaps.ts';
import { readInspectOutput } from '../../../src/evidence/runtime/runtime.ts';
import { viewOf } from '../../../src/view/node-view.ts';
import { given } from '../../support/analysis.ts';
import { cpus, GPU, node, pod, specs, status } from '../../support/nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const [A, B] = [uuid('a'), uuid('b')];
const FPGA = 'example.com/fpga';
const holder = (resource, id, fields = offer(resource, id)) => node([pod('a', holding(resource, id))], fields);
const SILENT = { runtime: 'cri-dockerd' };
const TELLS_NONE = ['The container runtime does not report which devices its containers have.'];

it.each([
  ['tells no devices', holder(NVIDIA, A), [inspected('a', SILENT)], TELLS_NONE],
  [
    'tells those of exited containers only',
    holder(NVIDIA, A),
    [inspected('a', SILENT), inspected('b', { state: 'EXITED' })],
    TELLS_NONE,
  ],
  ['tells none, on a node without any', node([pod('a')], offer(NVIDIA)), [inspected('a', SILENT)], []],
  ['tells those of every container', holder(NVIDIA, A), [inspected('a', visible(A)), inspected('b')], []],
  [
    'tells those of the holder only',
    holder(NVIDIA, A),
    [inspected('a', visible(A)), inspected('b', SILENT)],
    ['which devices the containers of ns/b have'],
  ],
  [
    'tells those of all but the holder',
    holder(NVIDIA, A),
    [inspected('a', SILENT), inspected('b')],
    ['which devices the containers of ns/a have'],
  ],
  [
    'has lost touch with a container',
    holder(NVIDIA, A),
    [inspected('a', visible(A)), inspected('b', { state: 'UNKNOWN' })],
    ['whether containers of ns/b still run'],
  ],
  ['runs nothing', holder(NVIDIA, A), [], []],
  [
    'shows a recorded GPU, and no offer is known',
    holder(NVIDIA, A, {}),
    [inspected('a', visible(A)), inspected('b')],
    [],
  ],
  [
    'shows a GPU that nothing names',
    holder(NVIDIA, A, {}),
    [inspected('a', visible(A)), inspected('b', visible(B))],
    ['Not read'],
  ],
  ['shows a GPU that the offer lacks', holder(NVIDIA, A), [inspected('a', visible(A)), inspected('b', visible(B))], []],
  ['shows nothing of a resource', holder(FPGA, 'f0'), [inspected('a')], [`cannot recognise the devices of ${FPGA}`]],
  ['has only a privileged holder of it', holder(FPGA, 'f0'), [inspected('a', { privileged: true })], []],
  ['has no holder of it', holder(FPGA, 'f0'), [inspected('b')], []],
  ['has a holder of CPUs', node([pod('a', cpus(1))]), [inspected('a')], []],
])('knows what silence proves from a runtime that %s', (_, listed, containers, expected) => {
  const snapshot = running(listed, containers);
  expect(runtimeGaps(viewOf(snapshot))).toMatchObject(
    expected.map((message) => ({
      message: expect.stringContaining(message),
      skipped: ['double-allocation', 'unrecorded-device', 'orphan-container'],
    })),
  );
});

const TWO = node([pod('a', holding(NVIDIA, A)), pod('b')], offer(NVIDIA, A));
const ASKS = { name: 'main', state: 'running', requests: [{ resource: GPU, count: 1 }] };
const podB = (phase, ...containers) => ({ pods: [status('b', phase, { uid: 'ub', ...specs(...containers) })] });

it.each([
  ['lacks a listed pod', TWO, [], {}, true],
  ['lacks one container of a pod', TWO, [inspected('b', { name: 'other' })], {}, true],
  ['lacks a container that asks for a device', TWO, [], podB('Running', ASKS), true],
  ['lacks a container with a claim', TWO, [], podB('Running', { name: 'main', state: 'running', claims: ['c'] }), true],
  ['lacks a sidecar', TWO, [inspected('b')], podB('Running', ASKS, { ...ASKS, name: 'side', role: 'sidecar' }), true],
  ['has every container', TWO, [inspected('b')], {}, false],
  ['has the container as exited', TWO, [inspected('b', { state: 'EXITED' })], {}, false],
  ['lacks a container that asks for none', TWO, [], podB('Running', { ...ASKS, requests: [] }), false],
  ['lacks a container that waits', TWO, [], podB('Running', { ...ASKS, state: 'waiting' }), false],
  ['lacks a finished pod', TWO, [], podB('Succeeded', ASKS), false],
  ['lacks a pod on a node without devices', node([pod('a'), pod('b')], offer(NVIDIA)), [], {}, false],
])('knows what is left unproven by saved output that %s', (_, listed, others, evidence, isNamed) => {
  const runtime = readInspectOutput([inspected('a', visible(A)), ...others]);
  const gap = {
    message: expect.stringContaining('lack containers of ns/b.'),
    remedy: expect.stringContaining('ps -a -q'),
  };
  expect(runtimeGaps(viewOf(given(listed, { ...evidence, runtime })))).toMatchObject(isNamed ? [gap] : []);
});
