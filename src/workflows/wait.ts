// Polling one node until conditions hold, through a kubelet that is down, young or flapping.

import { waitStatusOf } from '../analysis/wait/conditions.ts';
import type { NodeReader, ReadResult } from '../collect/reader.ts';
import type { ReadOptions } from '../collect/request.ts';
import { allOf } from '../model/phrases.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Filter, Snapshot } from '../model/schema/snapshot.ts';
import type { Condition, NodeWait, WaitStatus } from '../model/schema/wait.ts';
import { YOUNG_MS } from '../model/snapshot.ts';
import { KubeletUnavailable, Trouble } from '../model/trouble.ts';
import { conditionText } from '../model/waiting.ts';
import { shortfallOf } from './expectation.ts';
import { ageKeeper, fingerprint, POLL_MS, tryLook } from './settle.ts';

export interface Awaiting {
  conditions: Condition[];
  filter: Filter;
  stableMs: number;
}

function unknownCount({ conditions }: WaitStatus, { allocatable, apis }: Snapshot): Trouble | null {
  const unknown = conditions.find(({ count }) => count === null);
  if (!unknown) return null;
  const isUnreported = unknown.subject === 'held' ? !apis.includes('v1') : !allocatable;
  return new Trouble(
    `${conditionText(unknown)} cannot be judged: ${isUnreported ? 'this kubelet does not tell that count' : 'the evidence leaves that count open'}`,
    isUnreported
      ? 'What is allocatable comes with Kubernetes 1.23, and CPUs with 1.20. Both need the API v1.'
      : '`podres devices` says what is unknown, and why. --resource counts one resource only.',
  );
}

/** What is still awaited, or null. A young kubelet lists no pod at first, which must not pass for `pods=0`. */
function awaitedAt(look: ReadResult, { conditions }: WaitStatus, ageMs: number): string | null {
  const { missing, isEmpty, lacksApiServer } = shortfallOf(look, null, ageMs);
  const isYoung = ageMs < YOUNG_MS;
  const lacksPods = isEmpty || lacksApiServer || look.snapshot.pods.length === 0;
  const unmet = conditions
    .filter(({ holds }) => !holds)
    .map((each) => `${conditionText(each)} (it is ${each.count ?? 'unknown'})`);
  if (unmet.length > 0) return allOf(unmet);
  const isShort = conditions.length > 0 ? isYoung && lacksPods : isYoung || lacksApiServer;
  return isShort && missing ? `the kubelet to list ${missing}` : null;
}

/** Ends in trouble if the time runs out without an answer, or with a count that is unknown. */
export async function waitOn(
  reader: NodeReader,
  awaiting: Awaiting,
  readOptions: ReadOptions,
): Promise<{ wait: NodeWait; snapshot: Snapshot }> {
  const {
    request: { waitMs },
    environment: { clock },
    signal,
  } = readOptions;
  const { conditions, filter, stableMs } = awaiting;
  const ageOf = ageKeeper(clock);
  const startedAt = clock.monotonic();
  let heldSince: number | null = null;
  let lastStart: string | null = null;
  let previous: string | undefined;

  for (;;) {
    const look = await tryLook(reader.look);
    const now = clock.monotonic();
    const waitedMs = Math.round(now - startedAt);
    const isLate = waitedMs >= waitMs;
    if (look instanceof KubeletUnavailable) {
      if (isLate) throw new Trouble(`after waiting ${formatDuration(waitMs)}: ${look.message}`, look.advice);
      heldSince = null;
    } else {
      const { snapshot } = look;
      const { node, kubeletStartedAt } = snapshot;
      const ageMs = ageOf(snapshot);
      const waitStatus = waitStatusOf(snapshot, conditions, filter);
      const unknown = unknownCount(waitStatus, snapshot);
      // A kubelet that has no allocatable reply will not grow one.
      if (unknown && (isLate || !snapshot.allocatable)) throw unknown;
      const unmet = awaitedAt(look, waitStatus, ageMs);
      if (unmet !== null || kubeletStartedAt !== lastStart) heldSince = null;
      if (unmet === null) heldSince ??= now;
      lastStart = kubeletStartedAt;
      // A young kubelet's pods arrive one at a time, so a count that is passed on the way does not do.
      const isStill = ageMs >= YOUNG_MS || waitMs === 0 || fingerprint(snapshot) === previous;
      const isMet = heldSince !== null && isStill && now - heldSince >= stableMs;
      const awaited =
        unmet ??
        (stableMs > 0
          ? `${allOf(conditions.map(conditionText)) || 'a whole answer'} to last ${formatDuration(stableMs)}`
          : 'the kubelet to hold still');
      if (isMet || isLate)
        return { wait: { node, isMet, waitedMs, awaited: isMet ? null : awaited, ...waitStatus }, snapshot };
      previous = fingerprint(snapshot);
    }
    await clock.sleep(Math.min(POLL_MS, waitMs - waitedMs), signal);
  }
}
