// When the inventory may call a device free, and what that word rests on.
import { expect, it } from 'vitest';
import { given, inventoryOf, withPodList } from '../../support/analysis.ts';
import {
  allocatable,
  checkpoint,
  claiming,
  cpus,
  device,
  entry,
  GPU,
  gpus,
  NIC,
  node,
  offering,
  pod,
  registered,
  specs,
  status,
} from '../../support/nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const stateOf = (id, snapshot) => inventoryOf(snapshot).devices.find((each) => each.id === id).state;
const asks = (count, resource = GPU) => ({ requests: [{ resource, count }] });
const init = (count, resource) => ({ name: 'setup', role: 'init', state: 'terminated', ...asks(count, resource) });
const sidecar = (count) => ({ name: 'side', role: 'sidecar', ...asks(count) });
const HOLDER = node([pod('a', { ...gpus('G0'), ...cpus(1, 2) })], offering('G0', 'G1'));
const withSpecs = (...containers) =>
  withPodList(HOLDER, [status('a', 'Running', { uid: 'u', ...specs(...containers) })]);

it.each([
  ['List shows all that it asks for', withSpecs(asks(1)), 'free'],
  ['it has taken over all that its init container had', withSpecs(init(1), asks(1)), 'free'],
  ['its init container had more', withSpecs(init(2), asks(1)), 'unknown'],
  ['its init container had another resource', withSpecs(init(2, NIC), asks(1)), 'free'],
  ['an unlisted sidecar has one too', withSpecs(sidecar(1), asks(1)), 'unknown'],
  ['an unlisted sidecar asks for none', withSpecs(init(1), sidecar(0), asks(1)), 'free'],
  [
    'the checkpoint tells what its init container had',
    given(withSpecs(init(2), asks(1)), {
      checkpoints: [
        checkpoint(
          'devices',
          [entry('u', { name: 'setup', ...gpus('G0', 'G2') }, gpus('G0'))],
          registered('G0', 'G1', 'G2'),
        ),
      ],
    }),
    'free',
  ],
])('judges the device beside a pod where %s', (_, snapshot, state) => {
  expect(stateOf('G1', snapshot)).toBe(state);
});

const [A, B] = [uuid('a'), uuid('b')];

it.each([
  ['names all that was forgotten', {}, 1, 'free'],
  ['names a part of it', {}, 2, 'unknown'],
  ['names only what is on record', holding(NVIDIA, A), 2, 'unknown'],
])('judges the other device where the runtime %s', (_, held, count, state) => {
  const pods = [status('a', 'Running', specs(asks(count, NVIDIA)))];
  expect(stateOf(B, running(node([pod('a', held)], offer(NVIDIA, A, B)), [inspected('a', visible(A))], { pods }))).toBe(
    state,
  );
});

it('does not call free what a finished pod still runs with', () => {
  const listed = node([pod('a', {}, { phase: 'Failed' })], offer(NVIDIA, A));
  expect(stateOf(A, running(listed, [inspected('a', visible(A))]))).toBe('unrecorded');
});

const TWO_RESOURCES = node([pod('a', gpus('G0'))], allocatable({ devices: [device('G0'), device('N0', [], NIC)] }));

it('counts each resource by itself', () => {
  expect(inventoryOf(TWO_RESOURCES).totals).toMatchObject([
    { resource: GPU, held: 1, free: 0 },
    { resource: NIC, held: 0, free: 1 },
  ]);
});

it.each([
  ['a device that only the kubelet calls free', TWO_RESOURCES, ['pods: request-unmet']],
  ['that device and the pod list', withPodList(TWO_RESOURCES, [status('a', 'Running')]), []],
  ['no free device, and free CPUs', node([pod('a', gpus('G0'))], allocatable({ ...gpus('G0'), ...cpus(1) })), []],
  [
    'devices and no offer',
    node([pod('a', { ...gpus('G0'), ...claiming('c', 'd') })]),
    ['allocatable: device-not-allocatable'],
  ],
  ['claims and no offer', node([pod('a', claiming('c', 'd'))]), []],
  ['CPUs, and an offer without them', node([pod('a', cpus(1))], offering()), []],
])('says what it lacks, with %s', (_, snapshot, expected) => {
  const gaps = inventoryOf(snapshot).gaps.filter(({ evidence }) => ['pods', 'allocatable'].includes(evidence));
  expect(gaps.map(({ evidence, skipped }) => `${evidence}: ${skipped}`)).toEqual(expected);
});
