// When List is called, against a real socket and by a clock that the test moves.
import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { localReader } from '../../../src/collect/node/local.ts';
import { EVERYTHING } from '../../../src/collect/request.ts';
import { devicesIn } from '../../../src/model/allocation.ts';
import { unique } from '../../../src/model/collections.ts';
import { standIn } from '../../support/kubelet.ts';
import { deviceCheckpoint, gpus, node, offering, pod } from '../../support/nodes.ts';
import { answersWith, inspected, standInRuntime } from '../../support/runtime.ts';

const app = (name: string, ...ids: string[]) => pod(name, gpus(...ids));
const STATE = node([app('a', 'G0'), app('idle')], offering('G0', 'G1'));
const CHECKPOINT = 'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint';

async function polled(
  polling?: string,
  { hasRuntime = true, state = STATE, entries = { ua: ['G0'] }, ageMs = 3_600_000 } = {},
) {
  const kubelet = await standIn(state, { files: { [CHECKPOINT]: deviceCheckpoint(entries) } });
  const runtime =
    hasRuntime && (await standInRuntime(kubelet.hostRoot, answersWith([inspected('a'), inspected('idle')])));
  const time = { ms: 0 };
  const began = Date.now();
  async function sleep(ms: number) {
    time.ms += ms;
  }
  const clock = { now: () => began + time.ms, monotonic: () => time.ms, sleep };
  const startKubelet = (agoMs = 0) => utimesSync(kubelet.socket, 0, new Date(clock.now() - agoMs));
  startKubelet(ageMs);
  const target = { socket: null, rootDir: null, hostRoot: kubelet.hostRoot, runtimeEndpoint: null };
  const reader = localReader(target, { ...EVERYTHING, polling }, { timeoutMs: 10_000, clock, signal: undefined });
  await reader.read();
  /** Polls once a second, and gives the second of each call of List. */
  async function listsUntil(seconds: number, isUrgent = false) {
    const times: number[] = [];
    while (time.ms < seconds * 1000) {
      time.ms += 1000;
      kubelet.calls.length = 0;
      await reader.read(isUrgent);
      times.push(...kubelet.calls.filter((path) => path.endsWith('/List')).map(() => time.ms / 1000));
    }
    return times;
  }
  const runs = (...names: string[]) => {
    runtime.answers = answersWith(names.map((name) => inspected(name)));
  };
  return { kubelet, runtime, reader, listsUntil, runs, startKubelet, time };
}

it('calls List twice a minute on an idle node that is watched', async () => {
  expect(await (await polled('adaptive')).listsUntil(125)).toEqual([31, 62, 93, 124]);
});

it('calls List at once when the runtime changes, and for ten seconds after that', async () => {
  const { listsUntil, runs } = await polled('adaptive');
  await listsUntil(5);
  runs('a', 'idle', 'new');
  expect(unique(await listsUntil(40))).toEqual([6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
});

it('notices a change that only List shows', async () => {
  const { kubelet, reader, listsUntil } = await polled('adaptive');
  kubelet.answer(node([app('a'), app('idle')], offering('G0', 'G1')));
  await listsUntil(31);
  expect(devicesIn((await reader.read()).snapshot.pods)).toEqual([]);
});

it.each([undefined, 'adaptive', 'fixed-interval'])(
  'holds List back for ten seconds after a pod with a device ends (%s)',
  async (polling) => {
    const { reader, listsUntil, runs } = await polled(polling);
    runs('idle');
    expect(await listsUntil(10, true)).toEqual([]);
    expect(await reader.read()).toMatchObject({ isStale: true });
    expect(await listsUntil(11)).toContain(11);
  },
);

it.each([
  ['crashes again', 2, 1, true],
  ['crashes for the first time', 0, 1, false],
  ['completes after a restart', 2, 0, false],
  ['is stopped after a restart', 2, 143, false],
])('decides whether to call List when a container with a device %s', async (_, attempt, exitCode, isCalled) => {
  const { runtime, listsUntil } = await polled();
  const ended = inspected('a', { state: 'EXITED' });
  const status = { ...ended.status, metadata: { name: 'main', attempt }, exitCode };
  // The second container keeps the sandbox of the stand-in ready.
  runtime.answers = answersWith([
    { ...ended, status },
    inspected('a', { name: 'next', state: 'CREATED' }),
    inspected('idle'),
  ]);
  expect((await listsUntil(1)).length > 0).toBe(isCalled);
});

it('knows until when a pod ran that stopped while List was held back', async () => {
  const { runtime, reader, listsUntil, runs } = await polled('adaptive');
  const start = (await reader.read()).snapshot.capturedAt;
  runs('idle');
  await listsUntil(5);
  runtime.answers = answersWith([inspected('idle', { state: 'EXITED' }), inspected('new')]);
  await listsUntil(15);
  const { pods } = (await reader.read()).snapshot.evidence.runtime;
  const secondsOf = ({ lastReadyAt }) => lastReadyAt && (Date.parse(lastReadyAt) - Date.parse(start)) / 1000;
  expect(Object.fromEntries(pods.map((each) => [each.name, secondsOf(each)]))).toEqual({ idle: 5, new: undefined });
});

it('does not hold List back for a pod without devices', async () => {
  const { listsUntil, runs } = await polled();
  runs('a');
  expect(await listsUntil(1)).toContain(1);
});

it('stops holding List back when the kubelet has cleaned up after the pod, or the pod runs again', async () => {
  const { kubelet, listsUntil, runs } = await polled();
  runs('idle');
  expect(await listsUntil(2)).toEqual([]);
  runs('a', 'idle');
  expect(await listsUntil(3)).toContain(3);
  runs('idle');
  expect(await listsUntil(5)).toEqual([]);
  writeFileSync(join(kubelet.hostRoot, CHECKPOINT), JSON.stringify(deviceCheckpoint({ ub: ['G1'] })));
  expect(await listsUntil(6)).toContain(6);
});

describe('a kubelet that starts', () => {
  it.each([
    [500, 2500],
    [3000, 0],
    [-60_000, 0],
  ])('is first asked at the age of 3 s: at %i ms, after %i', async (ageMs, waitedMs) => {
    const { time } = await polled(undefined, { ageMs });
    expect(time.ms).toBeCloseTo(waitedMs, -1);
  });

  it.each([undefined, 'adaptive', 'fixed-interval'])('gets no List for three seconds (%s)', async (polling) => {
    const { reader, listsUntil, startKubelet } = await polled(polling);
    const earlier = (await reader.read()).snapshot.kubeletStartedAt;
    startKubelet(100);
    expect(await listsUntil(2, true)).toEqual([]);
    const { isStale, snapshot } = await reader.read(true);
    expect([isStale, snapshot.kubeletStartedAt > earlier]).toEqual([true, true]);
    expect(unique(await listsUntil(5))).toEqual([3, 4, 5]);
  });

  it('gets one every three seconds until it has the pods of the API server', async () => {
    const { kubelet, listsUntil, startKubelet } = await polled();
    startKubelet(100);
    kubelet.answer(node([], offering()));
    expect(unique(await listsUntil(10, true))).toEqual([3, 6, 9]);
    kubelet.answer(STATE);
    expect(unique(await listsUntil(14))).toEqual([12, 13, 14]);
  });
});

describe('without a runtime', () => {
  it('backs off to one call in ten seconds, unless the call is urgent', async () => {
    const { listsUntil } = await polled(undefined, { hasRuntime: false });
    const times = await listsUntil(50);
    expect([unique(times), times.slice(-3)]).toEqual([
      [1, 2, 4, 8, 16, 26, 36, 46],
      [26, 36, 46],
    ]);
    expect(await listsUntil(51, true)).toContain(51);
  });

  it.each([
    ['under --interval', 'fixed-interval', {}],
    ['on a node without plugin devices', undefined, { state: node([app('idle')], offering()), entries: {} }],
  ])('does not back off %s', async (_, polling, more) => {
    const { listsUntil } = await polled(polling, { hasRuntime: false, ...more });
    expect(unique(await listsUntil(20))).toHaveLength(20);
  });
});
