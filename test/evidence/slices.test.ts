import { expect, it } from 'vitest';
import { slicesEvidence } from '../../src/evidence/slices.ts';
import { evidenceValuesIn } from '../../src/evidence/table.ts';
import { filtered, gapsIn, withPodList } from '../support/analysis.ts';
import { DRIVER, nodeObject, reading, sliceObject } from '../support/dra.ts';
import { claiming, node, pod, status } from '../support/nodes.ts';
import { read } from '../support/read.ts';

const TRAITS = {
  attributes: {
    uuid: { string: 'MIG-1' },
    parentUUID: { string: 'GPU-1' },
    'resource.kubernetes.io/pciBusID': { string: '0000:3b:00.0' },
    'resource.kubernetes.io/pcieRoot': { string: 'pci0000:3a' },
    'resource.kubernetes.io/numaNode': { int: 1 },
    type: { string: 'mig' },
    token: { string: 'secret' },
  },
  allowMultipleAllocations: true,
  taints: [{ key: 'k', value: 'v', effect: 'NoSchedule' }],
  consumesCounters: [{ counterSet: 'gpu-0', counters: { memory: { value: '1Ki' } } }],
};
const namesIn = ({ evidence }) => evidence.slices?.flatMap(({ devices }) => devices.map(({ name }) => name));

it.each([
  ['v1 and v1beta2', { name: 'd', ...TRAITS }],
  ['v1beta1', { name: 'd', basic: TRAITS }],
])('keeps only the listed fields of %s, also through a snapshot', async (_, device) => {
  const sharedCounters = [{ name: 'gpu-0', counters: { memory: { value: '2Ki' } } }];
  const snapshot = await read(reading(node([]), sliceObject([device], { sharedCounters })));
  const kept = {
    name: 'd',
    aliases: ['0000:3b:00.0', 'GPU-1', 'MIG-1'],
    numaNodes: [1],
    isShareable: true,
    isTainted: true,
    taints: TRAITS.taints,
    uuid: 'MIG-1',
    parentUuid: 'GPU-1',
    pciAddress: '0000:3b:00.0',
    type: 'mig',
  };
  expect(snapshot.evidence.slices).toEqual([
    {
      ...{ name: 'slice', node: 'n1', driver: DRIVER, pool: 'pool', generation: 1, sliceCount: 1, missingSlices: 0 },
      counters: [{ name: 'gpu-0/memory', amount: 2048 }],
      devices: [{ ...kept, consumes: [{ name: 'gpu-0/memory', amount: 1024 }] }],
    },
  ]);
});

it.each([
  ['500m', 0.5],
  [0, 0],
  ['80Gi', 80 * 2 ** 30],
  ['1Pi', 2 ** 50],
])('reads the counter %s', (value, amount) => {
  const sharedCounters = [{ name: 'set', counters: { part: { value } } }];
  expect(slicesEvidence.parse(sliceObject([], { sharedCounters }))[0].counters).toEqual([{ name: 'set/part', amount }]);
});

it.each([
  [{ int: -1 }, []],
  [{ ints: [1, 0] }, [0, 1]],
])('reads the NUMA node %j', (numa, expected) => {
  const [{ devices }] = slicesEvidence.parse(sliceObject([{ name: 'd', attributes: { numa } }]));
  expect(devices[0].numaNodes).toEqual(expected);
});

it('takes the newest generation of each pool, in whatever order it comes', () => {
  const slices = [
    sliceObject(['new'], { pool: { name: 'pool', generation: 2 } }, 'a'),
    sliceObject(['old'], {}, 'b'),
    sliceObject(['other'], { driver: 'other.io' }, 'c'),
  ];
  for (const items of [slices, slices.toReversed()]) {
    expect(namesIn(reading(node([]), { kind: 'List', items }))).toEqual(['new', 'other']);
  }
});

const FLEET = [
  sliceObject(['one']),
  sliceObject(['two'], { nodeName: 'n2', pool: { name: 'far' } }, 'b'),
  sliceObject(['remote'], { nodeName: undefined, pool: { name: 'network' } }, 'c'),
  sliceObject(
    [
      { name: 'three', nodeName: 'n3' },
      { name: 'four', nodeName: 'n4' },
    ],
    { nodeName: undefined, pool: { name: 'rack' } },
    'd',
  ),
];
const scheduledOn = (name) => withPodList(node([pod('a')], { node: 'n1' }), [status('a', 'Running', { node: name })]);

it.each([
  ['its name', node([], { node: 'n2' }), ['two']],
  ['the name in its devices', node([], { node: 'n3' }), ['three']],
  ['the pod list, not the host name', scheduledOn('n2'), ['two']],
  ['the pod list, when it has none', scheduledOn('n9'), []],
  ['the Node', reading(node([]), nodeObject('v1.34.0')), ['one']],
  ['a pool in use', node([pod('a', claiming('c', 'two', { pool: 'far' }))], { node: 'host' }), ['two']],
  ['nothing', node([]), undefined],
])("finds a node's slices by %s", (_, snapshot, expected) => {
  const joined = reading(snapshot, FLEET);
  expect([namesIn(joined), gapsIn(joined)]).toEqual([expected, expected ? [] : ['slices']]);
});

it("does not give a node another's slices because they are the only ones", () => {
  expect(namesIn(reading(node([], { node: 'n2' }), sliceObject(['d'])))).toBeUndefined();
  expect(namesIn(reading(node([pod('a', claiming('c', 'd', { pool: 'far' }))]), sliceObject(['d'])))).toBeUndefined();
});

it('is filtered by driver', () => {
  const snapshot = reading(node([]), sliceObject(['d']));
  expect([DRIVER, 'cpu'].map((resource) => namesIn(filtered(snapshot, { resource })))).toEqual([['d'], []]);
});

it('names what is wrong in a damaged slice', () => {
  expect(() => evidenceValuesIn(sliceObject([{}]))).toThrow('.items[0].spec.devices[0].name is missing');
});
