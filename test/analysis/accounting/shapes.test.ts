// Each row changes the recording of a healthy node in all the witnesses that would show the change.
import { expect, it } from 'vitest';
import { check, verdictOn } from '../../support/analysis.ts';
import { joined, witnessesOf } from '../../support/falsify.ts';
import { NVIDIA, uuid } from '../../support/runtime.ts';

const HEALTHY = witnessesOf('lab/healthy.json');
const [HELD, FREE] = HEALTHY.hardware.deviceAliases.map(({ names }) => names[1]);
const ago = (seconds: number) => new Date(Date.parse(HEALTHY.rest.capturedAt) - seconds * 1000).toISOString();
const named = (items, name: string) => items.find((each) => each.name === name);
const registered = (node) => node.checkpoints.find(({ kind }) => kind === 'devices').registered;
const countsOf = (node) => node.node[0].resources.find(({ resource }) => resource === NVIDIA);
const runOf = (node, name: string) => node.runtime.containers.find(({ pod }) => pod === name);
const mainOf = (node, name: string) => named(node.pods, name).containers[0];

function offerAlso(node, resource: string, ...ids: string[]) {
  node.allocatable.devices.push(...ids.map((id) => ({ resource, id, numaNodes: [0] })));
  registered(node).push({ resource, ids });
  node.node[0].resources.push({ resource, capacity: ids.length, allocatable: ids.length });
}

function addGpu(node, model = 'Example Accelerator') {
  node.hardware.deviceAliases.push({ pciAddress: '0000:3a:00.0', names: ['/dev/nvidia2', uuid('c')], model });
}

function withdraw(node, id: string) {
  node.allocatable.devices = node.allocatable.devices.filter((each) => each.id !== id);
  for (const each of registered(node)) each.ids = each.ids.filter((other) => other !== id);
  countsOf(node).allocatable--;
}

function wait(node, name: string, reason: string, { age = 600, problem = null, hasSandbox = true } = {}) {
  Object.assign(named(node.pods, name), { phase: 'Pending', createdAt: ago(age), admittedAt: ago(age) });
  Object.assign(mainOf(node, name), { state: 'waiting', id: null, startedAt: null, waiting: { reason, problem } });
  node.runtime.containers = node.runtime.containers.filter(({ pod }) => pod !== name);
  if (!hasSandbox) node.runtime.pods = node.runtime.pods.filter((pod) => pod.name !== name);
}

function unprepared(node, age: number) {
  wait(node, 'infer', 'ContainerCreating', { age, hasSandbox: false });
  named(node.list, 'infer').containers[0].claims[0].devices = [];
  node.checkpoints.find(({ kind }) => kind === 'claims').pods = [];
}

function stop(node, name: string) {
  Object.assign(runOf(node, name), { state: 'exited', exitCode: 1, finishedAt: ago(20) });
}

function deleted(node, name: string, secondsLate: number) {
  Object.assign(named(node.pods, name), { isDeleted: true, deletionDeadline: ago(secondsLate) });
}

const problem = (kind: string) => ({ kind, driver: null, claim: null, devices: [], otherClaimUid: null });

function eventOn(node, name: string, kind: string, age: number) {
  const { namespace, uid } = named(node.pods, name);
  node.events = [
    { namespace, name, uid, node: 'lab-node', reason: 'Failed', time: ago(age), problem: problem(kind), refusal: null },
  ];
}

function changed(change) {
  const node = structuredClone(HEALTHY);
  change(node);
  return joined(node);
}

const alarmsOn = (snapshot) => check(snapshot).findings.filter(({ severity }) => severity !== 'note');

it.each<[string, string, (node) => unknown]>([
  [
    'a GPU in MIG mode',
    'ok',
    (node) => [addGpu(node), offerAlso(node, 'nvidia.com/mig-3g.20gb', 'MIG-aaaaaaaa-1111-2222-3333-444444444444')],
  ],
  [
    'a GPU that is offered in shares',
    'ok',
    (node) => [addGpu(node), offerAlso(node, 'nvidia.com/gpu.shared', `${uuid('c')}::0`, `${uuid('c')}::1`)],
  ],
  [
    'one small number under two resources',
    'ok',
    (node) => [offerAlso(node, 'example.com/a', '0'), offerAlso(node, 'example.org/b', '0')],
  ],
  ['a display GPU', 'ok', (node) => addGpu(node, 'NVIDIA T400')],
  [
    'an extended resource without a plugin',
    'ok',
    (node) => {
      node.node[0].resources.push({ resource: 'example.com/dongle', capacity: 4, allocatable: 4 });
      mainOf(node, 'train').requests.push({ resource: 'example.com/dongle', count: 1 });
    },
  ],
  [
    'the name of a resource that its vendor has replaced',
    'ok',
    (node) => node.node[0].resources.push({ resource: 'nvidia.com/mig-1g.5gb', capacity: 0, allocatable: 0 }),
  ],
  ['a slow image pull', 'ok', (node) => wait(node, 'train', 'ContainerCreating')],
  ['a slow image pull with a claim', 'ok', (node) => wait(node, 'infer', 'ContainerCreating')],
  ['an image that does not exist', 'ok', (node) => wait(node, 'infer', 'ImagePullBackOff')],
  [
    'a crash loop',
    'ok',
    (node) => {
      stop(node, 'train');
      Object.assign(mainOf(node, 'train'), {
        state: 'waiting',
        restarts: 5,
        waiting: { reason: 'CrashLoopBackOff', problem: null },
      });
    },
  ],
  ['an error that the pod has got past', 'ok', (node) => eventOn(node, 'infer', 'driver-unregistered', 30)],
  [
    'the error of a pod that is gone',
    'ok',
    (node) => {
      eventOn(node, 'infer', 'prepare-failed', 30);
      Object.assign(node.events[0], { name: 'gone', uid: 'gone' });
    },
  ],
  ['a long grace period', 'ok', (node) => deleted(node, 'train', -600)],
  [
    'a pod in its first seconds',
    'partial',
    (node) => wait(node, 'train', 'ContainerCreating', { age: 3, hasSandbox: false }),
  ],
  ['a claim in its first seconds', 'partial', (node) => unprepared(node, 3)],
  ['a pod in its last seconds', 'partial', (node) => [deleted(node, 'infer', 5), stop(node, 'infer')]],
  [
    'a static pod in its last seconds',
    'partial',
    (node) => {
      const uid = 'a'.repeat(32);
      for (const each of [runOf(node, 'router'), named(node.runtime.pods, 'router'), named(node.pods, 'router')])
        each.uid = uid;
      node.list = node.list.filter(({ name }) => name !== 'router');
    },
  ],
  [
    'a running container of which the runtime has no trace',
    'partial',
    (node) => node.runtime.containers.splice(node.runtime.containers.indexOf(runOf(node, 'train')), 1),
  ],
])('is quiet on %s', (_, verdict, change) => {
  const snapshot = changed(change);
  expect([alarmsOn(snapshot), verdictOn(snapshot)]).toEqual([[], verdict]);
});

it.each<[string, object[], (node) => unknown]>([
  [
    'an unhealthy GPU',
    [{ code: 'unhealthy-devices', ids: [FREE], cause: 'device-unhealthy' }],
    (node) => withdraw(node, FREE),
  ],
  [
    'a GPU that the plugin has left out',
    [{ code: 'device-not-offered', severity: 'warning', ids: [uuid('c')] }],
    (node) => addGpu(node),
  ],
  [
    'a free GPU that is gone',
    [{ code: 'device-gone', severity: 'warning', ids: [FREE] }],
    (node) => node.hardware.deviceAliases.pop(),
  ],
  [
    'a held GPU that is gone',
    [{ code: 'device-gone', severity: 'fault', pod: 'train', ids: [HELD] }],
    (node) => node.hardware.deviceAliases.shift(),
  ],
  [
    'a free GPU under two resources',
    [{ code: 'offered-twice', ids: [FREE] }],
    (node) => offerAlso(node, 'nvidia.com/a100', FREE),
  ],
  [
    'a plugin that has been gone for five minutes, while a pod waits for it',
    [{ code: 'unhealthy-devices', resource: 'example.net/fpga', cause: 'plugin-down' }],
    (node) => [
      node.node[0].resources.push({ resource: 'example.net/fpga', capacity: 0, allocatable: 0 }),
      node.node[0].unscheduled.push({ namespace: 'ml', name: 'waits', resource: 'example.net/fpga' }),
    ],
  ],
  [
    'a tainted DRA device',
    [{ code: 'unhealthy-devices', ids: ['lab-node/accel-1'] }],
    (node) =>
      Object.assign(node.slices[0].devices[1], { isTainted: true, taints: [{ key: 'lost', effect: 'NoSchedule' }] }),
  ],
  [
    'a container without its GPU',
    [{ code: 'device-missing', pod: 'train', ids: [HELD] }],
    (node) => runOf(node, 'train').given.deviceNames.pop(),
  ],
  [
    'a claim that stays unprepared',
    [{ code: 'start-blocked', pod: 'infer', certainty: 'probable' }],
    (node) => unprepared(node, 600),
  ],
  [
    'a young pod with an error on its claim',
    [{ code: 'start-blocked', certainty: 'sure', cause: 'driver-unregistered' }],
    (node) => [unprepared(node, 3), eventOn(node, 'infer', 'driver-unregistered', 1)],
  ],
  [
    'a missing CDI file',
    [{ code: 'start-blocked', container: 'main', cause: 'cdi-missing' }],
    (node) => wait(node, 'infer', 'CreateContainerError', { age: 3, problem: problem('cdi-missing') }),
  ],
  [
    'a pod that stays terminating',
    [{ code: 'release-blocked', pod: 'train', ids: [HELD] }],
    (node) => [deleted(node, 'train', 600), stop(node, 'train')],
  ],
  [
    'a pinned CPU that is reserved',
    [{ code: 'unaccounted', pod: 'train', resource: 'cpu' }],
    (node) => node.allocatable.cpuIds.shift(),
  ],
])('names %s, and nothing else', (_, findings, change) => {
  expect(alarmsOn(changed(change))).toMatchObject(findings);
});

it.each([
  ['before', 120, []],
  ['after', 10, ['start-blocked']],
])('judges a stopped pod whose driver was missing %s its container last started', (_, age, codes) => {
  const snapshot = changed((node) => {
    stop(node, 'infer');
    runOf(node, 'infer').startedAt = ago(60);
    named(node.runtime.pods, 'infer').isReady = false;
    eventOn(node, 'infer', 'driver-unregistered', age);
  });
  expect(alarmsOn(snapshot).map(({ code }) => code)).toEqual(codes);
});
