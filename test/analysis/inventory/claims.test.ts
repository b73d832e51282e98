import { expect, it } from 'vitest';
import { claimInventory } from '../../../src/analysis/inventory/devices.ts';
import { viewOf } from '../../../src/view/node-view.ts';
import { filtered, fromCheckpoints, gapsIn, holderText, withCheckpoints, withPodList } from '../../support/analysis.ts';
import {
  claimingAll,
  claimObject,
  DRIVER,
  NO_CLAIMS,
  naming,
  nodeObject,
  reading,
  runningWith,
  sliceObject,
  withAsker,
} from '../../support/dra.ts';
import {
  ALPHA_API,
  checkpoint,
  claiming,
  container,
  entry,
  node,
  pod,
  podWith,
  specs,
  status,
} from '../../support/nodes.ts';

const inventory = (snapshot) => claimInventory(viewOf(snapshot));
const statesIn = (snapshot) =>
  inventory(snapshot).devices.map(({ id, state, holders }) =>
    [
      id.slice('pool/'.length),
      state,
      ...holders.flatMap((each) => [holderText({ ...each, uid: null }), ...each.witnesses]),
    ]
      .filter(Boolean)
      .join(' '),
  );

const offering = (snapshot, ...more) => reading(snapshot, sliceObject(['x', 'y']), ...more);
const idle = node([pod('a')]);
const holding = node([pod('a', claiming('c', 'x'))]);
const lost = withAsker(idle, 'c');
const prepared = [checkpoint('claims', [entry('uid-a', claiming('c', 'x'))])];
const HELD = ['x held a/main list', 'y free'];
const FREE = ['x free', 'y free'];
const UNKNOWN = ['x unknown', 'y unknown'];

it.each([
  ['List alone', holding, ['x held a/main list'], false, ['slices']],
  ['no DRA', idle, [], false, []],
  ['slices', offering(holding), HELD, true, ['claims']],
  ['slices that are all held', reading(holding, sliceObject(['x'])), ['x held a/main list'], true, []],
  ['slices and claims', offering(withAsker(holding, 'c'), claimObject('c', ['x'], ['a'])), HELD, true, []],
  ['a pod list that List agrees with', offering(withAsker(holding, 'c')), HELD, true, ['claims']],
  ['a List that may hide claims', offering(idle), UNKNOWN, false, ['claims']],
  ['a kubelet that lists claims', offering(idle, nodeObject('v1.34.0')), FREE, true, ['claims']],
  [
    'an unsettled List',
    offering({ ...holding, settled: false }),
    ['x held a/main list', 'y unknown'],
    false,
    ['claims'],
  ],
  ['a pod list that asks for none', offering(withAsker(idle)), FREE, true, ['claims']],
  ['an empty checkpoint', offering(withCheckpoints(idle, [checkpoint('claims', [])])), FREE, true, ['claims']],
  ['v1alpha1 and no claims at all', offering(node([], ALPHA_API), NO_CLAIMS), FREE, true, []],
  ['a part of the node', filtered(offering(idle, NO_CLAIMS), { pod: 'a' }), UNKNOWN, false, []],
  ['a lost claim', offering(lost), UNKNOWN, true, ['claims', 'cannot-tell']],
  ['a lost claim that the claims lack', offering(lost, NO_CLAIMS), UNKNOWN, true, ['cannot-tell']],
  [
    'one of two claims',
    offering(withAsker(holding, 'c', 'e'), NO_CLAIMS),
    ['x held a/main list', 'y unknown'],
    true,
    ['cannot-tell'],
  ],
  [
    'a lost extended resource',
    offering(withPodList(idle, [status('a', 'Running', specs({ claimedResources: ['a.io/gpu'] }))]), NO_CLAIMS),
    UNKNOWN,
    true,
    ['cannot-tell'],
  ],
  ['a lost claim that was read', offering(lost, claimObject('c', ['x'])), ['x held a/main claims', 'y free'], true, []],
  [
    'a claim in the checkpoint only',
    offering(withCheckpoints(lost, prepared)),
    ['x held a checkpoints', 'y free'],
    true,
    ['claims'],
  ],
  [
    'a claim in List and the checkpoint',
    offering(withCheckpoints(withAsker(holding, 'c'), prepared)),
    HELD,
    true,
    ['claims'],
  ],
  [
    'the checkpoint as the source',
    offering(fromCheckpoints(...prepared)),
    ['x held checkpoints', 'y free'],
    true,
    ['claims'],
  ],
  [
    'a finished pod',
    offering(
      withPodList(withCheckpoints(holding, prepared), [
        runningWith('a', [naming('main', 'c')], { phase: 'Succeeded' }),
      ]),
    ),
    FREE,
    true,
    ['claims'],
  ],
  [
    'a pod that the kubelet lacks',
    offering(withAsker(node([]), 'c'), claimObject('c', ['x'], ['a'])),
    ['x held a claims', 'y free'],
    true,
    [],
  ],
  ['a claim that no pod has yet', offering(idle, claimObject('c', ['x'])), ['x held', 'y free'], true, []],
  ['a claim without devices', offering(withAsker(node([pod('a', claimingAll('c'))]), 'c')), FREE, true, ['claims']],
])('tells held from free with %s', (_, snapshot, states, knowsFree, gaps) => {
  const result = inventory(snapshot);
  expect([statesIn(snapshot), result.knowsFree(DRIVER), gapsIn(result)]).toEqual([states, knowsFree, gaps]);
});

it('names the pod whose devices nothing shows', () => {
  expect(inventory(offering(lost, NO_CLAIMS)).gaps[0].message).toContain('the devices of ns/a.');
});

it.each([
  ['list', claimingAll('c', 'x', 'y', 'z')],
  ['claims', {}],
])("gives each container its own request's devices, and the pod the rest, by the %s", (witness, held) => {
  const listed = node([podWith('a', [container('left', held), container('right', held)])]);
  const named = withPodList(listed, [runningWith('a', [naming('left', 'c/x'), naming('right', 'c/y')])]);
  const object = claimObject(
    'c',
    [...'xyz'].map((device) => ({ device, request: device })),
  );
  expect(statesIn(reading(named, object))).toEqual(
    ['x held a/left', 'y held a/right', 'z held a'].map((each) => `${each} ${witness}`),
  );
});

const partition = (name, value, counterSet = 'gpu-0') => ({
  name,
  consumesCounters: [{ counterSet, counters: { memory: { value } } }],
});
const PARTITIONS = [
  partition('x', '20Gi'),
  partition('half', '20Gi'),
  partition('whole', '40Gi'),
  partition('next', '40Gi', 'gpu-1'),
];
const sharedCounters = ['gpu-0', 'gpu-1'].map((name) => ({ name, counters: { memory: { value: '40Gi' } } }));

it.each([
  ['the counters leave room', [sliceObject([], { sharedCounters }, 'counters')], 'free'],
  ['the counters are missing', [], 'unavailable'],
  [
    "the counters are another pool's",
    [sliceObject([], { sharedCounters, pool: { name: 'other' } }, 'counters')],
    'unavailable',
  ],
])('judges the partitions beside a held one when %s', (_, more, half) => {
  expect(statesIn(reading(holding, sliceObject(PARTITIONS), ...more))).toEqual([
    'x held a/main list',
    `half ${half}`,
    'whole unavailable',
    'next free',
  ]);
});

it('does not call a tainted device free, nor one of which a share is held', () => {
  const tainted = (name, effect) => ({ name, taints: [{ effect }] });
  const devices = [{ name: 'x', allowMultipleAllocations: true }, tainted('y', 'NoExecute'), tainted('z', 'None')];
  expect(statesIn(reading(holding, sliceObject(devices)))).toEqual(['x held a/main list', 'y unavailable', 'z free']);
});

it("takes a device's NUMA node and other names from its slice", () => {
  const attributes = { numa: { int: 1 }, uuid: { string: 'GPU-1' } };
  const snapshot = reading(
    node([pod('a', claimingAll('c', 'x', 'y'))], { node: 'n1' }),
    sliceObject([{ name: 'x', attributes }]),
  );
  const { devices, knowsFree } = inventory(snapshot);
  expect(devices).toMatchObject([{ node: 'n1', resource: DRIVER, numaNodes: [1] }, { numaNodes: [] }]);
  expect([devices.map(({ names }) => names.includes('GPU-1')), knowsFree('other.io')]).toEqual([[true, false], false]);
});
