// A node that changes at given seconds, on a clock that takes no time.
import { onTestFinished, vi } from 'vitest';
import { readerOf } from '../../src/collect/source.ts';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { KubeletUnavailable } from '../../src/model/snapshot.ts';

export const T0 = Date.parse('2026-03-01T12:00:00Z');

/** The fields of a kubelet that started at this second. */
export function startedAt(second: number, bootId = 'a') {
  return { kubeletStartedAt: new Date(T0 + second * 1000).toISOString(), bootId };
}

/** It starts at `second`. `steps` has the seconds at which the wall clock jumps, and by how many. */
export function fakeClock(steps: Record<number, number> = {}, second = 0) {
  vi.useFakeTimers({ now: T0 + second * 1000, toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const seconds = () => (Date.now() - T0) / 1000;
  const jump = () => Object.entries(steps).reduce((total, [at, by]) => total + (seconds() >= +at ? by * 1000 : 0), 0);
  return {
    seconds,
    now: () => Date.now() + jump(),
    monotonic: () => Date.now() - T0 - second * 1000,
    sleep: (ms: number, signal?: AbortSignal) =>
      new Promise<void>((done) => {
        const wake = () => {
          clearTimeout(timer);
          signal?.removeEventListener('abort', wake);
          done();
        };
        const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
        signal?.addEventListener('abort', wake);
      }),
  };
}

export type Timeline = Record<number, Snapshot | 'down' | 'hangs'>;

export function readerOver(timeline: Timeline, clock: ReturnType<typeof fakeClock>) {
  const changes = Object.entries(timeline).sort(([a], [b]) => +a - +b);
  return readerOf(async () => {
    const [, state] = changes.findLast(([second]) => +second <= clock.seconds());
    if (state === 'down') throw new KubeletUnavailable('the kubelet is down');
    if (state === 'hangs') return new Promise(() => {});
    return { snapshot: { ...state, capturedAt: new Date(clock.now()).toISOString() } };
  });
}

/** Runs the fake clock until the work is done. */
export async function inNoTime<T>(work: Promise<T>): Promise<T> {
  let isDone = false;
  const done = work.finally(() => {
    isDone = true;
  });
  const runClock = async () => {
    // The work may read files before it sets its first timer.
    while (!isDone) await vi.runAllTimersAsync();
  };
  return (await Promise.all([done, runClock()]))[0];
}
