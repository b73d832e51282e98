import { expect, it } from 'vitest';
import { blindSpots } from '../../src/analysis/blind-spots.ts';
import { viewOf } from '../../src/analysis/view.ts';
import { cpus, node, pod } from '../support/nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from '../support/runtime.ts';

const [A, B] = [uuid('a'), uuid('b')];
const FPGA = 'example.com/fpga';
const holder = (resource, id, fields = offer(resource, id)) => node([pod('a', holding(resource, id))], fields);
const SILENT = { runtime: 'cri-dockerd' };
const TELLS_NONE = ['The container runtime does not tell which devices its containers have.'];

it.each([
  ['tells no devices', holder(NVIDIA, A), [inspected('a', SILENT)], TELLS_NONE],
  [
    'tells those of exited containers only',
    holder(NVIDIA, A),
    [inspected('a', SILENT), inspected('b', { state: 'EXITED' })],
    TELLS_NONE,
  ],
  ['tells none, on a node without any', node([pod('a')], offer(NVIDIA)), [inspected('a', SILENT)], []],
  ['tells those of the holder', holder(NVIDIA, A), [inspected('a', visible(A)), inspected('b', SILENT)], []],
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
  expect(blindSpots(viewOf(snapshot), snapshot.evidence.runtime)).toMatchObject(
    expected.map((message) => ({
      message: expect.stringContaining(message),
      skipped: ['double-allocation', 'unrecorded-device', 'orphan-container'],
    })),
  );
});
