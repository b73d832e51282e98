import { expect, it } from 'vitest';
import { filtered, holderText, inventoryOf, withCheckpoints } from '../support/analysis.ts';
import {
  allocatable,
  checkpoint,
  claim,
  claiming,
  cpus,
  device,
  entry,
  GPU,
  gpus,
  memory,
  node,
  offering,
  pod,
  registered,
} from '../support/nodes.ts';

const G0 = gpus('G0');
const states = (snapshot) =>
  inventoryOf(snapshot).devices.map(({ id, state, holders }) =>
    [id, state, ...holders.map((holder) => holderText(holder))].join(' '),
  );
const offered = (pods, fields = {}) => node(pods, { ...offering('G0', 'G1'), ...fields });
const recording = (snapshot, ...entries) =>
  withCheckpoints(snapshot, [checkpoint('devices', entries, registered('G0', 'G1'))]);
const done = pod('a', { ...G0, ...cpus(1) }, { phase: 'Succeeded' });
const HASH = 'a'.repeat(32);

it.each([
  ['a holder', offered([pod('a', G0)], { settled: true }), ['G0 held a/main', 'G1 free']],
  ['two holders', offered([pod('a', G0), pod('b', G0)]), ['G0 held a/main b/main', 'G1 free']],
  ['a device that is not offered', offered([pod('a', gpus('G2'))]), ['G0 free', 'G1 free', 'G2 unavailable a/main']],
  ['no allocatable reply', node([pod('a', G0)]), ['G0 held a/main']],
  [
    'a checkpoint in its place',
    recording(node([pod('a', G0)]), entry('dead', gpus('G2'))),
    ['G0 held a/main', 'G1 free'],
  ],
  ['a finished pod', offered([done]), ['G0 free', 'G1 free']],
  ['a finished pod and no allocatable reply', node([done]), ['G0 held a/main']],
  [
    'an init container',
    recording(offered([pod('a', G0, { uid: 'u1' })]), entry('u1', G0, { name: 'init', ...gpus('G0', 'G1', 'G2') })),
    ['G0 held a#u1/main', 'G1 held a#u1/init', 'G2 unavailable a#u1/init'],
  ],
  [
    'a standalone kubelet',
    recording(offered([pod('etcd', {}, { uid: HASH })]), entry('b'.repeat(32), G0)),
    ['G0 free', 'G1 free'],
  ],
  [
    'claims',
    node([pod('a', { ...G0, ...claiming('c', 'y') }), pod('b', { claims: [claim('c', 'y'), claim('e', 'x')] })]),
    ['pool/x held b/main', 'pool/y held a/main b/main', 'G0 held a/main'],
  ],
])('gives the states of a node with %s', (_, snapshot, expected) => {
  expect(states(snapshot)).toEqual(expected);
});

it.each([
  ['the kubelet had not settled', offered([pod('a', G0)], { settled: false })],
  ['the source was filtered', filtered(offered([pod('a', G0), pod('b', gpus('G1'))]), { pod: 'a' })],
  ['the source reports no devices', offered([], { reports: ['cpus'] })],
  ['List is empty and the checkpoint is not', recording(offered([]), entry('u1', G0))],
  [
    'List has only a pod with a static UID',
    recording(offered([pod('etcd', G0, { uid: HASH })]), entry('u1', gpus('G1'))),
  ],
  [
    'List has only a pod with a static name',
    recording(offered([pod('etcd-n1', G0)], { node: 'n1' }), entry('u1', gpus('G1'))),
  ],
])('calls no device free when %s', (_, snapshot) => {
  const { devices, totals } = inventoryOf(snapshot);
  expect([devices.filter(({ state }) => state === 'free'), totals.filter(({ free }) => free !== null)]).toEqual([
    [],
    [],
  ]);
});

it('takes the topology from the allocatable reply before List', () => {
  const listed = pod('a', { devices: [device('G0', [0]), device('G1', [1])], ...claiming('c', 'd') });
  expect(inventoryOf(node([listed], { node: 'n1', ...offering('G0') })).devices).toMatchObject([
    { node: 'n1', resource: 'dra.example.com', id: 'pool/d', numaNodes: [] },
    { node: 'n1', resource: GPU, id: 'G0', numaNodes: [] },
    { node: 'n1', resource: GPU, id: 'G1', numaNodes: [1] },
  ]);
});

it.each([
  [
    'with',
    allocatable({ ...gpus('G0', 'G1', 'G2'), ...cpus(1, 2, 3), ...memory(4) }),
    [
      [3, 1, 2, 1],
      [null, 1, null, 0],
      [3, 1, 2, 0],
      [4 * 2 ** 30, 2 ** 30, 3 * 2 ** 30, 0],
    ],
  ],
  [
    'without',
    {},
    [
      [null, 2, null, 0],
      [null, 1, null, 0],
      [null, 1, null, 0],
      [null, 2 ** 30, null, 0],
    ],
  ],
])('totals each resource %s an allocatable reply', (_, fields, counts) => {
  const holder = pod('a', { ...gpus('G0', 'G9'), ...cpus(1), ...memory(1), ...claiming('c', 'd') });
  const { totals } = inventoryOf(node([holder], { node: 'n1', ...fields }));
  expect(totals.map((total) => `${total.node} ${total.kind} ${total.resource}`)).toEqual([
    `n1 devices ${GPU}`,
    'n1 claims dra.example.com',
    'n1 cpus cpu',
    'n1 memory memory',
  ]);
  expect(totals.map((total) => [total.allocatable, total.held, total.free, total.unavailable])).toEqual(counts);
});

it("counts only the devices of a finished pod's stale entry", () => {
  expect(inventoryOf(node([done])).totals).toMatchObject([{ resource: GPU, held: 1 }]);
});
