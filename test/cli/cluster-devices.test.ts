// `devices` and `check` on API objects alone: what they cannot show, and DRA as drivers deploy it.
import { describe, expect, it } from 'vitest';
import { alarmsIn, clusterNode, clusterPod, NVIDIA_GPU as GPU, jsonOn, runOn } from '../support/cluster.ts';
import { claimObject, DRIVER, sliceObject, taintRule } from '../support/dra.ts';
import { jsonIn, runIn } from '../support/in-process.ts';
import { scratch } from '../support/podres.ts';

const NODE = clusterNode('n1', { [GPU]: 8 });
const POD = clusterPod('a', 'n1', { [GPU]: 2 });
const devicesOn = (items: object[]) => jsonOn('devices --from 0.json', items);
const countsIn = ({ totals }) => totals.map(({ allocatable, held, free }) => [allocatable, held, free]);
const lackedIn = ({ gaps }) => gaps.map(({ evidence, reason }) => evidence ?? reason);

describe('the totals', () => {
  it.each([
    ['pods and Nodes', [NODE, POD], [8, 2, 6], []],
    ['pods alone', [POD], [null, 2, null], ['node']],
    ['Nodes alone', [NODE], [8, null, null], ['pods']],
    ['slices alone', [sliceObject(['x', 'y'])], [2, null, null], ['claims']],
    ['a cordoned node', [clusterNode('n1', { [GPU]: 8 }, { spec: { unschedulable: true } }), POD], [8, 2, 6], []],
    [
      'an unreachable node',
      [clusterNode('n1', { [GPU]: 8 }, { ready: 'Unknown' }), POD],
      [8, 2, null],
      ['node-not-ready'],
    ],
  ])('of %s', async (_, items, counts, lacked) => {
    const list = await devicesOn(items);
    expect([countsIn(list), lackedIn(list)]).toEqual([[counts], lacked]);
  });

  it('have nothing held or free where pages of the pod list are missing', async () => {
    const page = { kind: 'PodList', metadata: { resourceVersion: '1', continue: 'more' }, items: [POD] };
    const folder = scratch({ 'all.json': [NODE, page].map((each) => JSON.stringify(each)).join('\n') });
    expect(countsIn(await jsonIn(folder, 'devices --from all.json'))).toEqual([[8, null, null]]);
  });

  it('mark a node that is not Ready, and leave it out of what is free', async () => {
    const items = [NODE, POD, clusterNode('n2', { [GPU]: 8 }, { ready: 'False' })];
    const { stdout } = await runOn('devices --summary --from 0.json', items);
    expect(stdout.trimEnd().replaceAll(/ +/g, ' ').split('\n').slice(2)).toEqual([
      `n2 ${GPU} 8 0 ? NotReady`,
      `TOTAL ${GPU} 16 2 6+? -`,
    ]);
  });

  it('have no metric for what is unknown', async () => {
    const { stdout } = await runOn('devices -o prometheus --from 0.json', [NODE]);
    expect(stdout).toMatch(/state="unavailable"} 0/);
    expect(stdout).not.toMatch(/state="(held|free)"/);
  });

  it("count an unhealthy device that only the Node shows, beside the kubelet's answer", async () => {
    const { stdout } = await runIn('incidents', 'devices --from unhealthy-free-api.json --summary --state unavailable');
    expect(stdout).toMatch(/UNAVAILABLE\nnvidia.com\/gpu +1 +1 +0 +1\n/);
  });
});

const claiming = (name: string, status = {}) => {
  const containers = [{ name: 'main', resources: { claims: [{ name: 'c' }] } }];
  return clusterPod(name, 'n1', {}, { containers, resourceClaims: [{ name: 'c', resourceClaimName: name }] }, status);
};
const holder = (name: string, devices: (string | object)[], status = {}) => [
  claiming(name, status),
  claimObject(name, devices, [name], 'n1'),
];
const EMPTY_NODE = clusterNode('n1', {});
const SLICE = sliceObject(['x', 'y']);
const USER = holder('a', ['x']);
const EXPORTER = holder(
  'exporter',
  ['x', 'y'].map((device) => ({ device, adminAccess: true, tolerations: [{ operator: 'Exists' }] })),
);
const tolerating = (toleration: object) => holder('a', [{ device: 'x', tolerations: [toleration] }]);
const reporting = (name: string, resourceID: string) => ({
  allocatedResourcesStatus: [{ name, resources: [{ resourceID, health: 'Unhealthy' }] }],
});
const inPool = (name: string, devices: string[], generation = 1) =>
  sliceObject(devices, { pool: { name: 'pool', generation, resourceSliceCount: 2 } }, name);
const HELD_BROKEN = [`n1 device-not-allocatable ${DRIVER}`];
const IDLE_BROKEN = [`n1 unhealthy-devices ${DRIVER}`];

describe('DRA', () => {
  it.each([
    ['admin access', [SLICE, ...USER, ...EXPORTER], 'held free', []],
    [
      'admin access to a tainted device',
      [SLICE, ...USER, ...EXPORTER, taintRule({ device: 'y' })],
      'held unavailable',
      IDLE_BROKEN,
    ],
    [
      'a rule on a held device',
      [SLICE, ...USER, taintRule({ driver: DRIVER, pool: 'pool', device: 'x' })],
      'unavailable free',
      HELD_BROKEN,
    ],
    [
      'a rule on all devices',
      [SLICE, ...USER, taintRule({})],
      'unavailable unavailable',
      [...HELD_BROKEN, ...IDLE_BROKEN],
    ],
    [
      'rules on other devices',
      [SLICE, ...USER, taintRule({ pool: 'other' }), taintRule({ driver: 'other' }), taintRule()],
      'held free',
      [],
    ],
    ['a rule without effect', [SLICE, ...USER, taintRule({}, 'None')], 'held free', []],
    ['a rule that needs CEL', [SLICE, ...USER, taintRule({ selectors: [{ cel: {} }] })], 'held free', []],
    [
      'a taint that reserves devices',
      [SLICE, ...tolerating({ key: 'broken', value: 'ecc' }), taintRule({})],
      'held unavailable',
      [],
    ],
    [
      'a claim that tolerates all',
      [SLICE, ...tolerating({ operator: 'Exists' }), taintRule({})],
      'held unavailable',
      IDLE_BROKEN,
    ],
    [
      'a claim that tolerates another value',
      [SLICE, ...tolerating({ key: 'broken', value: 'hot' }), taintRule({ device: 'x' })],
      'unavailable free',
      HELD_BROKEN,
    ],
    ['a pool of two slices', [inPool('s0', ['x']), inPool('s1', ['y']), ...USER], 'held free', []],
    ['a pool with one old slice', [inPool('s0', ['x']), inPool('s1', ['y'], 2), ...USER], 'held unavailable', []],
    [
      'a pool that names a device twice',
      [inPool('s0', ['x', 'y']), inPool('s1', ['y']), ...USER],
      'held unavailable',
      IDLE_BROKEN,
    ],
    [
      "the one device of a claim, by a pod's status",
      [SLICE, ...holder('a', ['x'], reporting('claim:c', 'k8s.io/claim=1'))],
      'unavailable free',
      HELD_BROKEN,
    ],
    [
      "one of two devices, by a pod's status",
      [SLICE, ...holder('a', ['x', 'y'], reporting('claim:c/r', 'k8s.io/claim=1-y'))],
      'held unavailable',
      HELD_BROKEN,
    ],
    [
      "an unknown one of two, by a pod's status",
      [SLICE, ...holder('a', ['x', 'y'], reporting('claim:c', 'k8s.io/claim=1'))],
      'held held',
      HELD_BROKEN,
    ],
  ])('with %s', async (_, objects, states, alarms) => {
    const items = [EMPTY_NODE, ...objects];
    expect((await devicesOn(items)).devices.map(({ state }) => state).join(' ')).toBe(states);
    expect(alarmsIn(await jsonOn('check 0.json', items))).toEqual(alarms);
  });

  it('marks a holder with admin access', async () => {
    const { stdout } = await runOn('devices --from 0.json', [EMPTY_NODE, SLICE, ...USER, ...EXPORTER]);
    expect(stdout).toMatch(/held +ns\/a\/main,ns\/exporter\/main\(admin\)\n.*free +ns\/exporter\/main\(admin\)\n/);
  });

  it('says that a pool is incomplete, and does not call its other devices lost', async () => {
    const whole = [EMPTY_NODE, inPool('s0', ['x']), inPool('s1', ['y'])];
    const changing = [EMPTY_NODE, inPool('s0', ['x']), inPool('s1', ['y'], 2)];
    const { findings, caveats } = await jsonOn('diff 0.json 1.json', whole, changing);
    expect([findings, caveats.join()]).toEqual([[], expect.stringContaining('incomplete (1 of 2 slices)')]);
  });

  it('counts the slices of a pool on all its nodes, and finds counters that name no node', async () => {
    const pool = { name: 'pool', resourceSliceCount: 3 };
    const counters = (value: string) => ({ memory: { value } });
    const half = (name: string) => ({ name, consumesCounters: [{ counterSet: 'chip', counters: counters('1') }] });
    const slices = [
      sliceObject([half('x'), half('y')], { pool }, 'here'),
      sliceObject(['z'], { pool, nodeName: 'n2' }, 'there'),
      sliceObject([], { pool, nodeName: null, sharedCounters: [{ name: 'chip', counters: counters('2') }] }),
    ];
    expect(await devicesOn([EMPTY_NODE, ...slices, ...USER])).toMatchObject({
      devices: [{ state: 'held' }, { state: 'free' }],
      gaps: [],
    });
  });

  it.each(['resource.kubernetes.io/pciBusID', 'parentPciAddr'])('finds partitions by their %s', async (key) => {
    const parts = ['x', 'y'].map((name) => ({
      name,
      attributes: { [key]: { string: '0000:1a:00.0' }, parentUUID: { string: 'GPU-1' } },
    }));
    expect((await jsonOn('devices 1a:00.0 --from 0.json', [sliceObject([...parts, 'z'])])).devices).toHaveLength(2);
  });

  it.each([
    [['*'], []],
    [[], [`n1 start-blocked ${DRIVER}`]],
  ])('blames the driver for a claim without devices, unless it skips %j', async (skipNodeOperations, alarms) => {
    const pod = claiming('a', { state: { waiting: { reason: 'ContainerCreating' } } });
    Object.assign(pod.status, { phase: 'Pending', startTime: '2026-03-10T11:00:00Z' });
    const dynamicResources = [{ claimName: 'a', claimNamespace: 'ns' }];
    const folder = scratch({
      'list.json': { podResources: [{ name: 'a', namespace: 'ns', containers: [{ name: 'main', dynamicResources }] }] },
      'api.json': {
        kind: 'List',
        items: [EMPTY_NODE, pod, claimObject('a', [{ device: 'x', skipNodeOperations }], ['a'])],
      },
    });
    expect(alarmsIn(await jsonIn(folder, 'check list.json --with api.json'))).toEqual(alarms);
  });
});

it("names the pod and the plugin's device that a pod's status calls unhealthy", async () => {
  const { findings } = await jsonOn('check 0.json', [clusterPod('a', 'n1', { [GPU]: 1 }, {}, reporting(GPU, 'GPU-1'))]);
  expect(findings).toMatchObject([
    { code: 'device-not-allocatable', pod: 'a', ids: ['GPU-1'], cause: 'device-unhealthy' },
  ]);
});
