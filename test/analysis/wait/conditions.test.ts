import { expect, it } from 'vitest';
import { waitStatusOf } from '../../../src/analysis/wait/conditions.ts';
import { NO_FILTER } from '../../../src/model/filter.ts';
import { parseCondition } from '../../../src/model/waiting.ts';
import { viewOf } from '../../../src/view/node-view.ts';
import { asReplied } from '../../../src/workflows/wait.ts';
import { given } from '../../support/analysis.ts';
import { exited, lives } from '../../support/lives.ts';
import {
  ALPHA_API,
  allocatable,
  asking,
  checkpoint,
  cpus,
  device,
  GPU,
  gpus,
  NIC,
  node,
  offering,
  pod,
  registered,
  status,
} from '../../support/nodes.ts';

const offer = allocatable({
  devices: [...gpus('G0', 'G1', 'G2').devices, device('N0', [], NIC)],
  cpuIds: [1, 2, 3, 4, 5],
});
const busy = node(
  [pod('a', { ...gpus('G0'), ...cpus(1, 2) }), pod('b', { ...gpus('G1'), ...cpus(3) }), pod('c')],
  offer,
);
const measured = (snapshot, text, filter = {}) =>
  waitStatusOf(viewOf(asReplied(snapshot)), [parseCondition(text)], { ...NO_FILTER, ...filter }).conditions[0];

it.each([
  ['pods', busy, {}, 3],
  ['pods', busy, { holding: true }, 2],
  ['held', busy, {}, 2],
  ['held', busy, { pod: 'a' }, 1],
  ['held', busy, { resource: 'cpu' }, 3],
  ['held', busy, { resource: 'cpu', pod: 'a' }, 2],
  ['held', busy, { resource: 'cpu', container: 'x' }, 0],
  ['held', node([], ALPHA_API), { resource: 'cpu' }, null],
  ['held', busy, { resource: 'cpu*' }, 3],
  ['held', busy, { resource: '*pu' }, 5],
  ['held', given(busy, { pods: [status('c', 'Running', asking(1))] }), { pod: 'c' }, null],
  ['pods', node([pod('a')], ALPHA_API), { resource: 'cpu' }, null],
  ['free', busy, { resource: 'c?u' }, 2],
  ['free', busy, {}, 2],
  ['free', busy, { resource: GPU }, 1],
  ['free', busy, { resource: 'cpu' }, 2],
  ['free', node([pod('a')]), {}, null],
  ['free', given(busy, { pods: [status('c', 'Running', asking(1))] }), {}, null],
  ['allocatable', given(busy, { pods: [status('c', 'Running', asking(1))] }), {}, 4],
  ['allocatable', busy, { resource: 'cpu' }, 5],
  ['allocatable', busy, { resource: 'none' }, 0],
  [
    'allocatable',
    given(node([pod('a')], offering()), { checkpoints: [checkpoint('devices', [], registered('G0'))] }),
    {},
    0,
  ],
])('counts %s (%#)', (subject, snapshot, filter, count) => {
  expect(measured(snapshot, `${subject}>=0`, filter)).toMatchObject({ count, holds: count !== null });
});

it.each([
  ['hugepages-1Gi', 'comes in bytes'],
  ['huge*', 'comes in bytes'],
  ['memory', 'comes in bytes'],
  ['CPU', 'nothing here matches'],
])('refuses to count %s', (resource, words) => {
  expect(() => measured(busy, 'held=0', { resource })).toThrow(words);
});

it.each([
  ['=', [false, true, false]],
  ['==', [false, true, false]],
  ['>=', [true, true, false]],
  ['<=', [false, true, true]],
])('compares three pods by %s', (operator, expected) => {
  expect([2, 3, 4].map((wanted) => measured(busy, `pods${operator}${wanted}`).holds)).toEqual(expected);
});

it.each([
  [{}, null],
  [{ pods: [status('a', 'Pending')] }, 'Pending'],
  [{ pods: [status('a', 'Succeeded')] }, 'Succeeded'],
  [{ pods: [status('a', 'Failed', { reason: 'Evicted' })] }, 'Evicted'],
  [{ pods: [status('a', 'Running', { isDeleted: true })] }, 'Terminating'],
  [lives({ a: [{}] }), 'Running'],
  [lives({ a: [exited(0)] }), 'Finished'],
  [lives({}), 'NotRunning'],
])("tells a pod's state (%#)", (evidence, state) => {
  const { pods, devices } = waitStatusOf(
    viewOf(given(node([pod('a', gpus('G0'))]), evidence)),
    [parseCondition('pods=1')],
    NO_FILTER,
  );
  expect([pods, devices]).toMatchObject([[{ name: 'a', state, holds: [{ resource: GPU, ids: ['G0'] }] }], []]);
});
