// A kubelet that has just started answers with no pods, then with some. This waits until its answer can be believed.

import type { NodeReader, ReadResult } from '../collect/reader.ts';
import { apiServerGap } from '../model/api-server.ts';
import type { Clock } from '../model/clock.ts';
import { newGap, withGaps } from '../model/gap.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { kubeletAge } from '../model/snapshot.ts';
import { Interrupted, KubeletUnavailable, Trouble } from '../model/trouble.ts';
import { type Shortfall, shortfallOf } from './expectation.ts';

/** Three or four calls a look: under a tenth of the rate limit that all agents on the node share. */
export const POLL_MS = 500;

export interface Waiting {
  waitMs: number;
  before: Snapshot | null;
  clock: Clock;
  progress(message: string): void;
  signal?: AbortSignal | undefined;
}

/** The wait ran out on an empty answer. `snapshot` saves it all the same. */
export class Unsettled extends Trouble {
  constructor(
    message: string,
    readonly snapshot: Snapshot,
  ) {
    super(message, 'Check that it can reach the API server, which it needs first, or allow more time with --wait.');
  }
}

export async function tryLook(look: () => Promise<ReadResult>): Promise<ReadResult | KubeletUnavailable> {
  try {
    return await look();
  } catch (error) {
    if (error instanceof KubeletUnavailable) return error;
    throw error;
  }
}

export function fingerprint({ kubeletStartedAt, pods, allocatable }: Snapshot): string {
  return JSON.stringify([kubeletStartedAt, pods, allocatable]);
}

function settled(snapshot: Snapshot, gaps: Gap[] = []): Snapshot {
  return withGaps({ ...snapshot, settled: true }, gaps);
}

/** What to make of an answer when there is no time left, or the kubelet is no longer young. */
function lastWord({ snapshot }: ReadResult, shortfall: Shortfall, waitMs: number, hasWaited: boolean): Snapshot {
  const { missing, isEmpty, lacksApiServer } = shortfall;
  const wait = formatDuration(waitMs);
  if (isEmpty && hasWaited) {
    const message = `after ${wait} the kubelet still lists no pod; missing: ${missing}`;
    throw new Unsettled(message, { ...snapshot, settled: false });
  }
  return settled(snapshot, [
    ...(missing && hasWaited ? [newGap('unsettled', `The wait of ${wait} ended without ${missing}.`)] : []),
    ...(lacksApiServer ? [apiServerGap(snapshot)] : []),
  ]);
}

/** The node's own clock tells a kubelet's age once. From then on it ages by a clock that cannot step. */
export function ageKeeper(clock: Clock): (snapshot: Snapshot) => number {
  let known: { startedAt: string | null; bornAt: number } | undefined;
  return (snapshot: Snapshot): number => {
    if (known?.startedAt !== snapshot.kubeletStartedAt) {
      const age = Math.max(0, kubeletAge(snapshot) ?? Number.POSITIVE_INFINITY);
      known = { startedAt: snapshot.kubeletStartedAt, bornAt: clock.monotonic() - age };
    }
    return clock.monotonic() - known.bornAt;
  };
}

export async function settle({ look }: NodeReader, waiting: Waiting): Promise<Snapshot> {
  const { waitMs, before, clock, signal } = waiting;
  const deadline = clock.monotonic() + waitMs;
  const ageOf = ageKeeper(clock);
  let previous: string | undefined;
  let reported: string | undefined;

  for (;;) {
    if (signal?.aborted) throw new Interrupted('stopped while waiting for the kubelet', 'See `podres list`.');
    const isUrgent = (previous ?? reported) === undefined || clock.monotonic() >= deadline;
    const result = waitMs === 0 ? await look(true) : await tryLook(() => look(isUrgent));
    if (!(result instanceof KubeletUnavailable)) {
      if (result.isStale) {
        await clock.sleep(POLL_MS, signal);
        continue;
      }
      if (waitMs === 0) return result.snapshot;
    }
    const isLate = clock.monotonic() >= deadline;
    let awaited: string | null;
    if (result instanceof KubeletUnavailable) {
      if (isLate)
        throw new KubeletUnavailable(
          `after waiting ${formatDuration(waitMs)}: ${result.message}`,
          result.advice,
          result.partialSnapshot,
        );
      awaited = 'the kubelet, which does not answer';
    } else {
      const ageMs = ageOf(result.snapshot);
      const shortfall = shortfallOf(result, before, ageMs);
      const { missing, isEmpty } = shortfall;
      const hasWaited = reported !== undefined;
      if (isLate || (ageMs >= waitMs && !(isEmpty && hasWaited))) return lastWord(result, shortfall, waitMs, hasWaited);
      // Pods arrive one at a time, and not all are expected. So a whole-looking answer must also hold still.
      const current = fingerprint(result.snapshot);
      if (!missing && current === previous) return settled(result.snapshot);
      previous = current;
      awaited = missing && `the kubelet, which has just started, to list ${missing}`;
    }
    if (awaited && awaited !== reported) waiting.progress(`Waiting for ${awaited}...`);
    reported = awaited ?? reported;
    await clock.sleep(Math.min(POLL_MS, deadline - clock.monotonic()), signal);
  }
}
