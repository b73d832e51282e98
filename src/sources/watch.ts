// Polling a kubelet through its outages.
import { advanceWatch, startWatch } from '../analysis/watch.ts';
import { apiServerCaveat, lacksApiServerPods } from '../model/api-server.ts';
import type { Clock } from '../model/clock.ts';
import { type Finding, newFinding } from '../model/finding.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { Interrupted, Trouble } from '../model/trouble.ts';
import type { Look } from '../node/look.ts';
import { Unsettled } from '../node/settle.ts';

/** At the end, a change that was seen only once gets its second poll after this long at most. */
const LAST_CONFIRMATION_MS = 500;

export interface Watch {
  look(): Promise<Look>;
  /** Waits until a kubelet that has just started has what `before` had. */
  settle(before: Snapshot): Promise<Snapshot>;
  addEvidence(snapshot: Snapshot): Promise<Snapshot>;
  report(findings: Finding[]): void;
  intervalMs: number;
  clock: Clock;
  signal: AbortSignal;
}

function kubeletDown(node: string | null, message: string): Finding {
  const hint = 'The watch goes on, and compares what the kubelet lists when it is back.';
  return newFinding({ code: 'kubelet-down', severity: 'note', node, message, hint });
}

function kubeletUp(node: string | null, awayMs: number): Finding {
  const message = `The kubelet answers again, after about ${formatDuration(awayMs)}.`;
  return newFinding({
    code: 'kubelet-up',
    severity: 'note',
    node,
    message,
    hint: 'Changes follow once it has its pods back.',
  });
}

/** Runs until the signal fires. False if the kubelet was away or unsettled then, so that its state is unknown. */
export async function watchFrom(first: Snapshot, watch: Watch): Promise<boolean> {
  const { clock, signal, report } = watch;
  const { node } = first;
  let state = startWatch(await watch.addEvidence(first));
  let startedAt = first.kubeletStartedAt;
  let seenAt = clock.now();
  let isDown = false;
  let isSettled = true;

  const noteDown = (message: string): void => {
    if (!isDown) report([kubeletDown(node, message)]);
    isDown = true;
    isSettled = false;
  };

  const poll = async (): Promise<Snapshot> => {
    const { snapshot } = await watch.look();
    if (snapshot.kubeletStartedAt !== startedAt) noteDown('The kubelet restarted between two polls.');
    if (isDown) report([kubeletUp(node, clock.now() - seenAt)]);
    [isDown, seenAt, startedAt] = [false, clock.now(), snapshot.kubeletStartedAt];
    if (isSettled) return snapshot;
    const settled = await watch.settle(state.baseline);
    // However long the API server stays away, the pods that come from it are not taken for removed.
    if (lacksApiServerPods(settled, state.baseline.pods)) throw new Unsettled(apiServerCaveat(settled), settled);
    [isSettled, startedAt] = [true, settled.kubeletStartedAt];
    return settled;
  };

  const step = async (): Promise<void> => {
    try {
      const next = advanceWatch(state, await watch.addEvidence(await poll()));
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
