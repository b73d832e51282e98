import { describe, expect, it } from 'vitest';
import { readInspectOutput } from '../../src/evidence/runtime/runtime.ts';
import { groupsOf } from '../../src/model/collections.ts';
import { podOfHolder } from '../../src/model/finding.ts';
import { isIdentified } from '../../src/view/runtime/translate.ts';
import { gapsIn, given } from '../support/analysis.ts';
import { claiming, node, pod } from '../support/nodes.ts';
import {
  AMD,
  granting,
  holding,
  inspected,
  NVIDIA,
  offer,
  running,
  runtimeViewIn,
  showsAll,
  uuid,
  visible,
} from '../support/runtime.ts';

const identifiedIn = (snapshot) =>
  groupsOf(
    runtimeViewIn(snapshot).devices.filter(isIdentified),
    ({ container, resource }) => container.id + resource,
  ).map((group) => ({
    ...group[0],
    witness: 'runtime',
    pod: podOfHolder(group[0].container),
    container: group[0].container.name,
    ids: group.map(({ id }) => id),
  }));

const [A, B] = [uuid('a'), uuid('b')];
const [R0, R1] = ['/dev/dri/renderD128', '/dev/dri/renderD129'];
const [P0, P1] = ['0000:19:00.0', '0000:c1:00.0'];
const INTEL = 'gpu.intel.com/i915';

function held(offered, fields, evidence = {}) {
  const snapshot = running(node([pod('a')], offered), [inspected('a', fields)], evidence);
  return identifiedIn(snapshot).flatMap(({ ids }) => ids);
}

const grants = (...all) => ({ checkpoints: [granting(...all)] });
const aliases = (...deviceAliases) => ({ hardware: { onlineCpuIds: [], numaNodes: [], cpusets: [], deviceAliases } });

describe("a container's devices in the kubelet's words", () => {
  it.each([
    ['a whole ID', offer('x/y', 'Dev-1', 'Dev-10'), { mounts: ['/tmp/Dev-10'] }, {}, ['Dev-10']],
    ['an ID that the kubelet does not know', offer(NVIDIA, A), visible(B), {}, []],
    ['a number, which is no ID', offer('aws.amazon.com/neuron', '0'), visible('0'), {}, []],
    ["a number in a plugin's answer", offer(NVIDIA, A), visible('3'), grants(['b', NVIDIA, [A], ['3']]), [A]],
    ["GKE's node", offer(NVIDIA, 'nvidia1'), { nodes: ['/dev/nvidia1'] }, {}, ['nvidia1']],
    ["a node in a plugin's answer", offer(AMD, P0, P1), { nodes: [R1] }, grants(['b', AMD, [P1], [R1]]), [P1]],
    [
      'all nodes of an answer',
      offer(AMD, P0, P1),
      { nodes: [R0, R1] },
      grants(['b', AMD, [P0, P1], [R0, R1]]),
      [P0, P1],
    ],
    ['one of the nodes of an answer', offer(AMD, P0, P1), { nodes: [R1] }, grants(['b', AMD, [P0, P1], [R0, R1]]), []],
    [
      'the node that two answers leave',
      offer(AMD, P0, P1),
      { nodes: [R0] },
      grants(['b', AMD, [P0, P1], [R0, R1]], ['c', AMD, [P0], [R1]]),
      [P1],
    ],
    [
      'a node that comes with any ID',
      offer(AMD, P0, P1),
      { nodes: [R0] },
      grants(['b', AMD, [P0], [R0]], ['c', AMD, [P1], [R0]]),
      [],
    ],
    ['a node that /sys names', offer(AMD, P0, P1), { nodes: [R0] }, aliases({ pciAddress: P1, names: [R0] }), [P1]],
    [
      "a GPU's node",
      offer(NVIDIA, A),
      { nodes: ['/dev/nvidia3'] },
      aliases({ pciAddress: P0, names: ['/dev/nvidia3', A] }),
      [A],
    ],
    ['a replica', offer(NVIDIA, `${A}::0`, `${A}::1`), visible(A), {}, []],
    ['a token', offer(NVIDIA, `${A}-0`), visible(A), {}, []],
    [
      "Intel's one share",
      offer(INTEL, 'card0-0'),
      { nodes: [R0] },
      grants(['b', INTEL, ['card0-0'], [R0]]),
      ['card0-0'],
    ],
    [
      "one of Intel's shares",
      offer(INTEL, 'card0-0', 'card0-1'),
      { nodes: [R0] },
      grants(['b', INTEL, ['card0-0'], [R0]]),
      [],
    ],
    [
      'what a monitor is given',
      offer(INTEL, 'card0-0'),
      { nodes: [R0] },
      grants(['b', INTEL, ['card0-0'], [R0]], ['a', `${INTEL}_monitoring`, ['all'], [R0]]),
      [],
    ],
  ])('%s', (_, offered, fields, evidence, expected) => {
    expect(held(offered, fields, evidence)).toEqual(expected);
  });

  it('finds a DRA device by its CDI names, but not by one that all claims have', () => {
    const pods = ['0', '1'].map((id) =>
      pod(`p${id}`, claiming(`c${id}`, `d${id}`, { cdi: ['x.io/d=common', `x.io/d=${id}`] })),
    );
    const snapshot = running(node(pods), [
      inspected('p0', { cdi: ['x.io/d=common', 'x.io/d=0'] }),
      inspected('p1', { cdi: ['x.io/d=common'] }),
    ]);
    expect(identifiedIn(snapshot)).toMatchObject([
      { kind: 'claims', ids: ['pool/d0'], pod: { name: 'p0', uid: 'up0' }, container: 'main', witness: 'runtime' },
    ]);
  });
});

it.each([
  ['has another GPU', visible(B), true],
  ['has no GPU', {}, true],
  ['sees all GPUs', visible('all'), false],
  ['picks a GPU by its number', visible('1'), false],
  ['has a node that nothing names', { nodes: ['/dev/nvidia5'] }, false],
  ['is privileged', { privileged: true }, false],
  ['runs under cri-dockerd', { runtime: 'cri-dockerd' }, false],
  ['has exited', { state: 'EXITED' }, false],
  ['has another name', { name: 'other' }, false],
])("the runtime's silence on a container that %s means something: %j %s", (_, fields, expected) => {
  const listed = node([pod('a'), pod('b', holding(NVIDIA, A))], offer(NVIDIA, A, B));
  const snapshot = running(listed, [inspected('a', fields), inspected('b', visible(A))]);

  expect(showsAll(snapshot, 'a', NVIDIA)).toBe(expected);
  expect(showsAll(snapshot, 'a', 'example.com/unknown')).toBe(false);
});

it.each([
  ['a listed pod', inspected('a'), true],
  ["a dropped pod with this node's GPU", inspected('z', visible(A)), true],
  ['another pod with a PCI address that any node can have', inspected('z', { env: [`PCIDEVICE_X=${P0}`] }), false],
])('uses a saved answer about %s', (_, document, isUsed) => {
  const snapshot = given(node([pod('a')], offer(NVIDIA, A, P0)), { runtime: readInspectOutput(document) });
  expect(gapsIn(snapshot)).toEqual(isUsed ? [] : ['runtime']);
});
