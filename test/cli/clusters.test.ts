// What only a whole cluster shows: a node among its peers, two lists of Nodes, and the state of each node.
import { describe, expect, it } from 'vitest';
import { alarmsIn, clusterNode, clusterPod, NVIDIA_GPU as GPU, jsonOn, runOn } from '../support/cluster.ts';
import { sliceObject } from '../support/dra.ts';

const NIC = 'example.com/nic';
const FULL = { [GPU]: 8, [NIC]: 1 };
const FEWER_GPUS = [`odd fewer-than-peers ${GPU}`];
const NO_NIC = [`odd fewer-than-peers ${NIC}`];
const others = (count = 3, capacity: object = FULL, options = {}, prefix = 'n') =>
  Array.from({ length: count }, (_, at) => clusterNode(`${prefix}${at}`, capacity, options));
const odd = (changes: object, options = {}) => clusterNode('odd', { ...FULL, ...changes }, options);
const alarmsOf = async (items: object[]) => alarmsIn(await jsonOn('check 0.json', items));

describe('a node among its peers', () => {
  it.each([
    ['has a GPU fewer', odd({ [GPU]: 7 }), FEWER_GPUS],
    ['has half the GPUs', odd({ [GPU]: 4 }), FEWER_GPUS],
    ['has never had the resource', odd({ [GPU]: undefined }), FEWER_GPUS],
    ['has a capacity of 0', odd({ [NIC]: 0 }), NO_NIC],
    ['offers none of what it has', odd({}, { allocatable: { [NIC]: 0 } }), [`odd unhealthy-devices ${NIC}`]],
    ['has another kind of device too', odd({ [GPU]: 7, 'a.io/fuse': 1 }), FEWER_GPUS],
    ['has labels that change nothing', odd({ [GPU]: 7 }, { labels: { 'nvidia.com/gpu.replicas': '1' } }), FEWER_GPUS],
    ['has a MIG layout and no NIC', odd({ [NIC]: 0 }, { labels: { 'nvidia.com/mig.config': 'all-1g' } }), NO_NIC],
    ['is cordoned', odd({ [GPU]: 7 }, { spec: { unschedulable: true } }), FEWER_GPUS],
    ['is new, and its plugin has found 7', odd({ [GPU]: 7 }, { age: 30 }), FEWER_GPUS],
    ['is new, and its plugin has found no NIC', odd({ [NIC]: 0 }, { age: 200, heartbeatAge: 150 }), NO_NIC],
    ['has only just become Ready', odd({ [NIC]: 0 }, { age: 60 }), []],
    ['is new, and waits for its plugin', odd({ [NIC]: undefined }, { age: 200 }), []],
    ['is new, and waits for its drivers', odd({ [GPU]: 0, [NIC]: 0 }, { age: 200 }), []],
    ['has the same', odd({}), []],
    ['has more', odd({ [GPU]: 16 }), []],
    ['is of another type', odd({ [GPU]: 0, [NIC]: 0 }, { type: 'small' }), []],
    ['has MIG devices in place of a GPU', odd({ [GPU]: 7, 'nvidia.com/mig-1g.10gb': 7 }), []],
    ['has another NIC in its place', odd({ [NIC]: 0, 'rdma/hca': 63 }), []],
    [
      'keeps its GPUs for VMs',
      odd({ [GPU]: 0 }, { labels: { 'nvidia.com/gpu.workload.config': 'vm-passthrough' } }),
      [],
    ],
    ['is being removed', odd({ [GPU]: 0 }, { spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler' }] } }), []],
    ['is not Ready', odd({ [GPU]: 0 }, { ready: 'Unknown' }), []],
  ])('%s', async (_, node, expected) => {
    expect(await alarmsOf([node, ...others()])).toEqual(expected);
  });

  const seven = odd({ [GPU]: 7 });
  const sliced = { labels: { 'nvidia.com/gpu.replicas': '4' } };
  const inPool = (pool: string) => ({ type: 'n1-standard-8', labels: { 'cloud.google.com/gke-nodepool': pool } });
  const varying = [9, 8, 7, 6, 5].map((count) => clusterNode(`n${count}`, { 'a.io/spare': count }));
  it.each([
    ['there are only two', [seven, ...others(2)], []],
    [
      'three in four have more',
      [seven, ...others(), clusterNode('z', { ...FULL, [GPU]: 7 })],
      [...FEWER_GPUS, `z fewer-than-peers ${GPU}`],
    ],
    ['three in five have more', [seven, ...others(), ...others(2, { ...FULL, [GPU]: 7 }, {}, 'z')], []],
    ['they are time-sliced', [odd({}), ...others(3, { ...FULL, [GPU]: 32 }, sliced)], []],
    ['they are time-sliced without a label', [odd({}), ...others(3, { ...FULL, [GPU]: 16 })], []],
    ['all are time-sliced', [odd({ [GPU]: 16 }, sliced), ...others(3, { ...FULL, [GPU]: 32 }, sliced)], FEWER_GPUS],
    [
      'their type is only the name of k3s',
      [odd({ [GPU]: 0 }, { type: 'k3s' }), ...others(3, FULL, { type: 'k3s' })],
      [],
    ],
    ['their node pool chose their GPUs', [odd({ [GPU]: 4 }, inPool('a')), ...others(3, FULL, inPool('b'))], []],
    ['the resource is no device', [odd({}), ...others(3, { ...FULL, 'vpc.amazonaws.com/pod-eni': 9 })], []],
    [
      'all have a number that follows their load',
      [
        odd({ [NIC]: 0, 'a.io/spare': 9 }),
        ...[1, 2, 3].map((count) => clusterNode(`n${count}`, { ...FULL, 'a.io/spare': count })),
      ],
      NO_NIC,
    ],
    ['each has another number', varying, []],
    ['none of them offers what it has', others(4, FULL, { allocatable: { [NIC]: 0 } }), []],
  ])('where %s', async (_, nodes, expected) => {
    expect(await alarmsOf(nodes)).toEqual(expected);
  });

  const driver = 'gpu.nvidia.com';
  const slice = (nodeName: string, count: number, parts = 1) => {
    const devices = Array.from({ length: count * parts }, (_, at) => ({
      name: `d${at}`,
      attributes: { parentUUID: { string: `GPU-${nodeName}-${at % count}` } },
    }));
    return sliceObject(devices, { driver, nodeName, pool: { name: nodeName } }, nodeName);
  };
  const withDriver = [...others(3, {}), ...[0, 1, 2].map((at) => slice(`n${at}`, 8, 2)), clusterNode('odd', {})];
  it.each([
    ['a device fewer', [...withDriver, slice('odd', 7)], [`odd fewer-than-peers ${driver}`]],
    ['no slice', withDriver, [`odd fewer-than-peers ${driver}`]],
    ['fewer partitions', [...withDriver, slice('odd', 8)], []],
    ["the driver's GPUs in place of the plugin's", [...others(), odd({ [GPU]: 0 }), slice('odd', 8)], []],
  ])('with DRA and %s', async (_, items, expected) => {
    expect(await alarmsOf(items)).toEqual(expected);
  });

  it('keeps the comparison in its snapshot', async () => {
    const { items } = JSON.parse((await runOn('snapshot - --from 0.json', [seven, ...others()])).stdout);
    expect(items.at(-1).evidence.node[0].peers).toEqual([{ resource: GPU, count: 8, withMore: 3, total: 3 }]);
  });

  it('is not called the same as a node that lacks another device', async () => {
    const { stdout } = await runOn('check 0.json', [clusterNode('a', { [GPU]: 8 }), seven, ...others(8)]);
    expect(stdout).toContain(`The node has 7 of ${GPU}, where its peers have 8`);
  });
});

it.each([
  ['its pods were read', {}, [clusterPod('a', 'odd')], [`odd unhealthy-devices ${GPU}`]],
  ['a DRA driver may run on it', {}, [], []],
  ["GKE's plugin is turned off", { 'gke-no-default-nvidia-gpu-device-plugin': 'true' }, [clusterPod('a', 'odd')], []],
])('judges a node that has the label of a GPU and offers none, where %s', async (_, more, pods, expected) => {
  const labels = { 'cloud.google.com/gke-accelerator': 'nvidia-l4', ...more };
  expect(await alarmsOf([clusterNode('odd', {}, { labels }), ...pods])).toEqual(expected);
});

describe('two lists of Nodes', () => {
  it.each([
    ['nothing changed', odd({}), []],
    ['a GPU is gone', odd({ [GPU]: 7 }), [`warning ${GPU} 1`]],
    ['a GPU is unhealthy', odd({}, { allocatable: { [GPU]: 7 } }), [`warning ${GPU} 1`]],
    ['the resource is gone', odd({ [GPU]: undefined }), [`warning ${GPU} 8`]],
    ['a NIC has come', odd({ [NIC]: 2 }), [`note ${NIC} 1`]],
    [
      'the GPUs were partitioned',
      odd({ [GPU]: 0, 'nvidia.com/mig-1g': 56 }),
      [`note ${GPU} 8`, 'note nvidia.com/mig-1g 56'],
    ],
    ['the node has just rebooted', odd({}, { allocatable: { [GPU]: 0 }, age: 20 }), [`note ${GPU} 8`]],
    ['the node is off', odd({ [GPU]: 0 }, { ready: 'Unknown' }), [`note ${GPU} 8`]],
    ['a number changed that is no device', odd({ 'kubernetes.io/batch-cpu': 5 }), []],
  ])('where %s', async (_, later, expected) => {
    const { findings, failures } = await jsonOn('diff 0.json 1.json', [odd({}), ...others(1)], [later, ...others(1)]);
    const changes = findings.map(({ severity, resource, count }) => `${severity} ${resource} ${count}`);
    expect([changes, failures]).toEqual([expected, []]);
  });

  it('say what came back', async () => {
    const report = await jsonOn('diff 0.json 1.json', [odd({ [NIC]: 0 }), ...others()], [odd({}), ...others()]);
    expect(report).toMatchObject({
      findings: [
        { code: 'allocatable-changed', node: 'odd', message: `The node offers 1 of ${NIC}, and offered none.` },
      ],
      resolved: [{ code: 'fewer-than-peers', node: 'odd' }],
    });
  });
});

it.each([
  ['joining', { age: 200 }, 'has just joined'],
  ['leaving', { spec: { taints: [{ key: 'karpenter.sh/disrupted' }] } }, 'is being removed'],
  ['not-ready', { ready: 'False' }, 'is not Ready'],
  ['cordoned', { spec: { unschedulable: true } }, 'is cordoned'],
])('says that a node is %s', async (nodeState, options, words) => {
  const nodes = [...others(1), odd({}, options)];
  expect(await jsonOn('check 0.json', nodes)).toMatchObject({ status: 0, nodes: [{ nodeState: null }, { nodeState }] });
  expect((await runOn('check 0.json', nodes)).stdout).toContain(`odd: The node ${words}`);
});

it('prints one note for all the nodes that it is true of', async () => {
  const { stdout } = await runOn('check 0.json -o wide', others(6, { [NIC]: 0 }));
  expect(stdout.match(/^NOTE .*/gm)).toEqual([expect.stringContaining('n0, n1, n2, n3 +2 more: The node offers no')]);
});
