import { expect, it } from 'vitest';
import { settle } from '../../src/workflows/settle.ts';
import { given, withCheckpoints, withPodList } from '../support/analysis.ts';
import { exited, lives } from '../support/lives.ts';
import { having, nodeObject } from '../support/machines.ts';
import { checkpoint, device, entry, GPU, gpus, NIC, node, offering, pod, status } from '../support/nodes.ts';
import { fakeClock, inNoTime, readerOver, startedAt } from '../support/timeline.ts';

const [APP, IDLE] = [pod('app', gpus('G0')), pod('idle')];
const young = (pods, ids = ['G0']) => node(pods, { ...offering(...ids), ...startedAt(0) });
const BEFORE = { ...young([APP, IDLE]), ...startedAt(-3600) };

async function settled(timeline, before = BEFORE, steps = {}) {
  const clock = fakeClock(steps);
  const told = [];
  const waiting = { waitMs: 30_000, before, clock, progress: (line) => told.push(line) };
  const result = await inNoTime(settle(readerOver(timeline, clock), waiting).catch((error) => error));
  return { result, told, seconds: clock.seconds() };
}

it('waits through no answer, no pods, some pods and a missing plugin, and says for what', async () => {
  const timeline = { 0: 'down', 2: young([], []), 4: young([IDLE], []), 6: young([APP, IDLE], []) };
  const { result, told, seconds } = await settled({ ...timeline, 20: young([APP, IDLE]) });
  expect([seconds, result.settled, result.gaps]).toEqual([20.5, true, []]);
  expect(told.join('\n')).toMatch(/not answer.*\n.*2 pods.*\n.*1 pod \(ns\/app\).*\n.*list the devices of example/);
});

it.each([
  ['stays right', {}],
  ['jumps ahead', { 5: 7200 }],
  ['jumps back', { 5: -7200 }],
])('gives up on a pod after the wait, while the wall clock %s', async (_, steps) => {
  const { result, seconds } = await settled({ 0: young([IDLE]) }, BEFORE, steps);
  expect([seconds, result.caveats]).toEqual([
    30,
    ['After waiting 30s, the kubelet still had not reported 1 pod (ns/app). A missing pod may have been deleted.'],
  ]);
});

const withIdle = (...statuses) => withPodList(young([IDLE]), [status('idle', 'Running'), ...statuses]);
const DEAD_ENTRY = checkpoint('devices', [entry('u1', gpus('G0'))]);

it.each([
  ['is listed without its devices', young([pod('app'), IDLE]), BEFORE, 0.5],
  ['the pod list no longer has', withIdle(), BEFORE, 0.5],
  ['the pod list shows finished', withIdle(status('app', 'Succeeded')), BEFORE, 0.5],
  ['the pod list shows running', withIdle(status('app', 'Running')), BEFORE, 30],
  ['only the checkpoint has', withCheckpoints(young([IDLE]), [DEAD_ENTRY]), null, 30],
])('spends on a pod that %s the time that it may need', async (_, snapshot, before, expected) => {
  expect((await settled({ 0: snapshot }, before)).seconds).toBe(expected);
});

it('says that a pod which only the checkpoint has may have been deleted', async () => {
  const { result } = await settled({ 0: withCheckpoints(young([IDLE]), [DEAD_ENTRY]) }, null);
  expect(result.caveats).toEqual([expect.stringMatching(/1 pod \(uid:u1\)\. A missing pod may have been deleted\.$/)]);
});

it.each([
  ['runs', { app: [{}], idle: [{}] }, 5],
  ['has exited', { app: [exited(0)], idle: [{}] }, 0.5],
])('waits for the clean-up while a deleted pod that %s could be an orphan', async (_, pods, expected) => {
  const snapshot = given(withIdle(), lives(pods));
  expect((await settled({ 0: snapshot }, null)).seconds).toBe(expected);
});

const registering = (snapshot, ids) =>
  withCheckpoints(snapshot, [
    checkpoint('devices', [], { registered: Object.entries(ids).map(([resource, ids]) => ({ resource, ids })) }),
  ]);
const withNic = { ...young([APP]), allocatable: { devices: [device('N0', [0], NIC)], cpuIds: [], memory: [] } };
const HIDDEN = registering(young([APP], []), { [GPU]: ['G0'] });

it.each([
  ['the reply never had', HIDDEN, { ...HIDDEN, ...startedAt(-3600) }, 0.5],
  ['have registered with this kubelet', registering(withNic, { [GPU]: ['G0'], [NIC]: ['N0'] }), null, 0.5],
  ['have not registered with it', registering(withNic, { [GPU]: [], [NIC]: ['N0'] }), null, 30],
  ["only the last kubelet's checkpoint may have", HIDDEN, null, 10],
])('spends on devices that %s the time that they may need', async (_, snapshot, before, expected) => {
  expect((await settled({ 0: snapshot }, before)).seconds).toBe(expected);
});

it('fails when the kubelet stays down, or lists no pod', async () => {
  expect((await settled({ 0: 'down' })).result.message).toBe('after waiting 30s: the kubelet is down');
  expect((await settled({ 0: young([]) })).result).toMatchObject({ snapshot: { settled: false } });
});

const SLICE = {
  name: 's',
  node: 'n1',
  driver: 'dra.example.com',
  pool: 'n1',
  generation: 1,
  counters: [],
  devices: [],
};
const withObjects = (snapshot, slices, allocatable = 1) =>
  having(snapshot, { slices, ...nodeObject('v1.34.3', [{ resource: GPU, capacity: allocatable, allocatable }]) });

it.each([
  ["the Node's count", { 0: [[SLICE], 0], 8: [[SLICE], 1] }, 0, 8, []],
  ['slices that come after the usual wait', { 0: [[], 1], 54: [[SLICE], 1] }, 120_000, 54, []],
  ['slices, but no longer than a --wait that was given', { 0: [[], 1] }, 0, 30, [/ResourceSlices of dra.example.com/]],
  [
    'slices that never come',
    { 0: [[], 1] },
    120_000,
    120,
    [/waiting 2m0s, the kubelet still had not reported the ResourceSlices of dra.example.com\.$/],
  ],
])('waits for %s', async (_, states, slicesWaitMs, seconds, caveats) => {
  const clock = fakeClock();
  const timeline = Object.entries(states).map(([at, state]) => [at, withObjects(young([APP, IDLE]), ...state)]);
  const { read } = readerOver(Object.fromEntries(timeline), clock);
  const reader = { read: async () => ({ ...(await read()), asksApiServer: true }) };
  const waiting = { waitMs: 30_000, slicesWaitMs, before: withObjects(BEFORE, [SLICE]), clock, progress: () => {} };
  const result = await inNoTime(settle(reader, waiting));
  expect([clock.seconds(), result.caveats]).toEqual([seconds, caveats.map((each) => expect.stringMatching(each))]);
});
