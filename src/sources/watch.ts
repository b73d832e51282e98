// Polling a kubelet through its outages.

import { advanceWatch, startWatch } from '../analysis/watch.ts';
import { apiServerGap, lacksApiServerPods } from '../model/api-server.ts';
import type { Clock } from '../model/clock.ts';
import { type Finding, newFinding } from '../model/finding.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { Interrupted, Trouble } from '../model/trouble.ts';
import type { NodeReader } from '../node/reader.ts';
import { Unsettled } from '../node/settle.ts';
import type { Surroundings } from './request.ts';

/** At the end, a change that was seen only once gets its second poll after this long at most. */
const LAST_CONFIRMATION_MS = 500;

export interface Watch {
  reader: NodeReader;
  /** Waits until a kubelet that has just started has what `before` had. */
  settle(before: Snapshot): Promise<Snapshot>;
  report(findings: Finding[]): void;
  intervalMs: number;
  clock: Clock;
  signal: AbortSignal;
}

function kubeletDown(node: string | null, message: string): Finding {
  return newFinding({ code: 'kubelet-down', node, message });
}

function kubeletUp(node: string | null, awayMs: number): Finding {
  const message = `The kubelet answers again, after about ${formatDuration(awayMs)}.`;
  return newFinding({ code: 'kubelet-up', node, message });
}

/** Runs until the signal fires. False if the kubelet was away or unsettled then, so that its state is unknown. */
export async function watchFrom(first: Snapshot, watch: Watch): Promise<boolean> {
  const { clock, signal, report } = watch;
  const { node } = first;
  let state = startWatch(first);
  let startedAt = first.kubeletStartedAt;
  let seenAt = clock.monotonic();
  let isDown = false;
  let isSettled = true;

  const noteDown = (message: string): void => {
    if (!isDown) report([kubeletDown(node, message)]);
    isDown = true;
    isSettled = false;
  };

  const poll = async (): Promise<Snapshot> => {
    const { snapshot } = await watch.reader.look();
    if (snapshot.kubeletStartedAt !== startedAt) noteDown('The kubelet restarted between two polls.');
    if (isDown) report([kubeletUp(node, clock.monotonic() - seenAt)]);
    [isDown, seenAt, startedAt] = [false, clock.monotonic(), snapshot.kubeletStartedAt];
    if (isSettled) return snapshot;
    const settled = await watch.settle(state.baseline);
    // However long the API server stays away, the pods that come from it are not taken for removed.
    if (lacksApiServerPods(settled, state.baseline.pods)) throw new Unsettled(apiServerGap(settled).message, settled);
    [isSettled, startedAt] = [true, settled.kubeletStartedAt];
    return settled;
  };

  const step = async (): Promise<void> => {
    try {
      const next = advanceWatch(state, await poll());
      state = next.state;
      report(next.findings);
    } catch (error) {
      if (!(error instanceof Trouble)) throw error;
      if (!(error instanceof Unsettled || error instanceof Interrupted)) noteDown(`No answer: ${error.message}.`);
    }
  };

  // The signal cuts a sleep short, so the last poll covers the time up to the end.
  while (!signal.aborted) {
    await clock.sleep(watch.intervalMs, signal);
    if (!signal.aborted || isSettled) await step();
  }
  while (isSettled && state.doubts.size > 0) {
    await clock.sleep(Math.min(watch.intervalMs, LAST_CONFIRMATION_MS));
    await step();
  }
  return isSettled;
}

/** Fires at Ctrl-C, or when the time of `--for` is over. `stop` frees its timer. */
export function endAfter(
  forMs: number | undefined,
  { clock, interruption }: Surroundings,
): { signal: AbortSignal; stop(): void } {
  const end = new AbortController();
  const signal = AbortSignal.any([end.signal, interruption()]);
  const countDown = async (deadline: number): Promise<void> => {
    // A timer holds no more than 24 days.
    while (!signal.aborted && clock.monotonic() < deadline)
      await clock.sleep(Math.min(deadline - clock.monotonic(), 2 ** 30), signal);
    end.abort();
  };
  if (forMs !== undefined) void countDown(clock.monotonic() + forMs);
  return { signal, stop: () => end.abort() };
}
