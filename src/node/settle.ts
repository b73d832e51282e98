// A kubelet that has just started answers with no pods, then with some. This waits until its answer can be believed.

import { apiServerCaveat } from '../model/api-server.ts';
import type { Clock } from '../model/clock.ts';
import { formatDuration } from '../model/quantity.ts';
import { kubeletAge, type Snapshot, withCaveats } from '../model/snapshot.ts';
import { Interrupted, Outage, Trouble } from '../model/trouble.ts';
import { shortfallOf } from './expectation.ts';
import type { Look } from './look.ts';

/** Three or four calls a look: under a tenth of the rate limit that all agents on the node share. */
const POLL_MS = 500;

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

async function tryLook(look: () => Promise<Look>): Promise<Look | Outage> {
  try {
    return await look();
  } catch (error) {
    if (error instanceof Outage) return error;
    throw error;
  }
}

function fingerprint({ kubeletStartedAt, pods, allocatable }: Snapshot): string {
  return JSON.stringify([kubeletStartedAt, pods, allocatable]);
}

function settled(snapshot: Snapshot, caveats: string[] = []): Snapshot {
  return withCaveats({ ...snapshot, settled: true }, caveats);
}

/** What to make of an answer when there is no time left, or the kubelet is no longer young. */
function lastWord(look: Look, { before, waitMs }: Waiting, hasWaited: boolean): Snapshot {
  const { missing, isEmpty, lacksApiServer } = shortfallOf(look, before);
  const wait = formatDuration(waitMs);
  if (isEmpty && hasWaited) {
    const message = `after ${wait} the kubelet still lists no pod; missing: ${missing}`;
    throw new Unsettled(message, { ...look.snapshot, settled: false });
  }
  return settled(look.snapshot, [
    ...(missing && hasWaited ? [`The wait of ${wait} ended without ${missing}.`] : []),
    ...(lacksApiServer ? [apiServerCaveat(look.snapshot)] : []),
  ]);
}

export async function settle(look: () => Promise<Look>, waiting: Waiting): Promise<Snapshot> {
  const { waitMs, before, clock, signal } = waiting;
  const deadline = clock.now() + waitMs;
  let previous: string | undefined;
  let reported: string | undefined;

  for (;;) {
    if (signal?.aborted) throw new Interrupted('stopped while waiting for the kubelet', 'See `podres list`.');
    if (waitMs === 0) return (await look()).snapshot;
    const result = await tryLook(look);
    const isLate = clock.now() >= deadline;
    let awaited: string | null;
    if (result instanceof Outage) {
      if (isLate) throw new Trouble(`after waiting ${formatDuration(waitMs)}: ${result.message}`, result.advice);
      awaited = 'the kubelet, which does not answer';
    } else {
      const { missing, isEmpty } = shortfallOf(result, before);
      const hasWaited = reported !== undefined;
      const isOld = (kubeletAge(result.snapshot) ?? waitMs) >= waitMs;
      if (isLate || (isOld && !(isEmpty && hasWaited))) return lastWord(result, waiting, hasWaited);
      // Pods arrive one at a time, and not all are expected. So a whole-looking answer must also hold still.
      const current = fingerprint(result.snapshot);
      if (!missing && current === previous) return settled(result.snapshot);
      previous = current;
      awaited = missing && `the kubelet, which has just started, to list ${missing}`;
    }
    if (awaited && awaited !== reported) waiting.progress(`Waiting for ${awaited}...`);
    reported = awaited ?? reported;
    await clock.sleep(Math.min(POLL_MS, deadline - clock.now()), signal);
  }
}
