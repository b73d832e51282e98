// Healthy recordings, with one pod stalled or one resource withdrawn. The errors are ones that podres has never seen.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SEEDED } from '../support/arbitraries.ts';
import { jsonIn } from '../support/in-process.ts';
import { FIXTURES, scratch } from '../support/podres.ts';

const SCENES = ['nvidia-cdi-cri', 'nvidia-mig-mixed', 'nvidia-time-slicing', 'nvidia-dra', 'amd-partitions', 'sriov'];
const WORDS = 'flux lattice refused bad handle quota 0x7f while during vendor hook unit busy state errno=71'.split(' ');
const unseen = fc.array(fc.constantFrom(...WORDS), { minLength: 2, maxLength: 9 }).map((words) => words.join(' '));

const isExtended = (name: string) => name.includes('/');
const limitsOf = (pod) => Object.keys(pod.spec.containers[0].resources?.limits ?? {}).filter(isExtended);
const hasDevice = (pod) => limitsOf(pod).length > 0 || pod.spec.resourceClaims;

/** The scene's files, an hour after they were recorded. */
function sceneOf(name: string) {
  const read = (file: string) => JSON.parse(readFileSync(`${FIXTURES}/vendors/${name}-healthy/${file}`, 'utf8'));
  const [list, { items }] = [read('list.json'), read('api.json')];
  const node = items.find(({ kind }) => kind === 'Node');
  const ready = node.status.conditions.find(({ type }) => type === 'Ready');
  ready.lastHeartbeatTime = new Date(Date.parse(ready.lastHeartbeatTime) + 3_600_000).toISOString();
  const pods = items.filter((item) => item.kind === 'Pod' && item.status.phase === 'Running' && hasDevice(item));
  return { list, items, node, pods, now: ready.lastHeartbeatTime };
}

async function checked({ list, items }, withList: boolean) {
  const folder = scratch({ 'list.json': JSON.stringify(list), 'api.json': JSON.stringify({ kind: 'List', items }) });
  return jsonIn(folder, withList ? 'check list.json --with api.json' : 'check api.json');
}

/** `isEvent`: the error is in an Event, and the container only says that it is being created. */
function stall(scene, pod, reason: string, message: string, isEvent: boolean) {
  const waiting = isEvent ? { reason: 'ContainerCreating' } : { reason, message };
  pod.status.phase = 'Pending';
  pod.status.containerStatuses = pod.spec.containers.map(({ name }) => ({ name, state: { waiting } }));
  const involvedObject = { kind: 'Pod', ...pod.metadata };
  const times = { firstTimestamp: pod.metadata.creationTimestamp, lastTimestamp: scene.now };
  if (isEvent) scene.items.push({ kind: 'Event', type: 'Warning', involvedObject, reason, message, ...times });
}

const pick = (items, choice: number) => items[choice % items.length];
const RUNS = { ...SEEDED, numRuns: 60 };
const anyScene = fc.constantFrom(...SCENES);

it('gives status 1 for a pod that does not start, whatever the error', async () => {
  const reasons = fc.constantFrom(
    ['CreateContainerError', false],
    ['RunContainerError', false],
    ['NeverSeenError', false],
    ['FailedCreatePodSandBox', true],
  );
  const isReported = fc.asyncProperty(
    anyScene,
    fc.nat(),
    reasons,
    unseen,
    fc.boolean(),
    async (name, choice, [reason, isEvent], error, withList) => {
      const scene = sceneOf(name);
      const pod = pick(scene.pods, choice);
      stall(scene, pod, reason, error, isEvent);
      const { status, findings } = await checked(scene, withList);
      expect([status, findings]).toMatchObject([
        1,
        expect.arrayContaining([expect.objectContaining({ code: 'start-blocked', pod: pod.metadata.name })]),
      ]);
    },
  );
  await fc.assert(isReported, RUNS);
});

it('gives status 1 for a resource that a pod wants and that is withdrawn', async () => {
  const withPlugin = anyScene.filter((name) => name !== 'nvidia-dra');
  const isReported = fc.asyncProperty(
    withPlugin,
    fc.nat(),
    fc.boolean(),
    fc.boolean(),
    async (name, choice, isLongAgo, withList) => {
      const scene = sceneOf(name);
      const [resource] = limitsOf(pick(scene.pods, choice));
      scene.node.status.allocatable[resource] = '0';
      if (isLongAgo) scene.node.status.capacity[resource] = '0';
      const { status, findings } = await checked(scene, withList);
      expect([status, findings]).toMatchObject([
        1,
        expect.arrayContaining([expect.objectContaining({ severity: 'warning', resource })]),
      ]);
    },
  );
  await fc.assert(isReported, RUNS);
});

it.each([
  ['ImagePullBackOff', 'Back-off pulling image "a"', false],
  ['Pulling', 'Pulling image "a"', true],
  ['FailedMount', 'MountVolume.SetUp failed for volume "v" : secret "s" not found', true],
  ['CreateContainerConfigError', 'configmap "c" not found', false],
  ['CrashLoopBackOff', 'back-off 5m0s restarting failed container', false],
  ['RunContainerError', 'unable to start container process: exec: "serve": executable file not found in $PATH', false],
])('stays quiet for a pod that waits with %s', async (reason, message, isEvent) => {
  for (const name of SCENES) {
    const scene = sceneOf(name);
    stall(scene, scene.pods[0], reason, message, isEvent);
    expect((await checked(scene, true)).status, name).toBe(0);
  }
});

it('waits two minutes with an error that names no device', async () => {
  const scene = sceneOf('sriov');
  const [pod] = scene.pods;
  pod.status.startTime = new Date(Date.parse(scene.now) - 100_000).toISOString();
  stall(scene, pod, 'CreateContainerError', 'context deadline exceeded', false);
  const { status, gaps } = await checked(scene, true);
  expect([status, gaps.map(({ reason }) => reason)]).toEqual([0, expect.arrayContaining(['in-transit'])]);
});

it.each([
  ['nobody wants it', 0, () => {}],
  [
    'an unscheduled pod wants it',
    1,
    (_, waiting) => Object.assign(waiting.spec.containers[0].resources.limits, { 'a.io/fpga': '1' }),
  ],
  [
    'its pod is behind a scheduling gate',
    0,
    (_, waiting) =>
      Object.assign(waiting.spec, {
        schedulingGates: [{ name: 'queue' }],
        containers: [{ name: 'main', resources: { limits: { 'a.io/fpga': '1' } } }],
      }),
  ],
  [
    'the node is leaving',
    0,
    (node, waiting) => [
      Object.assign(node.metadata, { deletionTimestamp: node.metadata.creationTimestamp }),
      Object.assign(waiting.spec.containers[0].resources.limits, { 'a.io/fpga': '1' }),
    ],
  ],
  [
    'the node is joining',
    0,
    (node, waiting, now) => [
      Object.assign(node.metadata, { creationTimestamp: now }),
      Object.assign(waiting.spec.containers[0].resources.limits, { 'a.io/fpga': '1' }),
    ],
  ],
])('judges a resource at 0 where %s', async (_, status, change) => {
  const scene = sceneOf('sriov');
  const containers = [{ name: 'main', resources: { limits: {} } }];
  const waiting = { kind: 'Pod', metadata: { name: 'waits' }, spec: { containers }, status: { phase: 'Pending' } };
  scene.items.push(waiting);
  scene.node.status.capacity['a.io/fpga'] = '0';
  change(scene.node, waiting, scene.now);
  expect((await checked(scene, true)).status).toBe(status);
});
