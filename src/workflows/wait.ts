// Polling one node until conditions hold, through a kubelet that is down, young or flapping.

import { waitStatusOf } from '../analysis/wait/conditions.ts';
import { PLUGIN_GRACE_MS } from '../analysis/wait/plugins.ts';
import type { ReadOptions } from '../collect/request.ts';
import { allOf } from '../model/phrases.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Filter, Snapshot } from '../model/schema/snapshot.ts';
import type { Condition, NodeWait, WaitStatus } from '../model/schema/wait.ts';
import { YOUNG_MS } from '../model/snapshot.ts';
import { KubeletUnavailable, Trouble } from '../model/trouble.ts';
import { conditionText } from '../model/waiting.ts';
import { awaitedTracker } from './awaited.ts';
import { ageKeeper, fingerprint, POLL_MS, tryLook } from './settle.ts';
import { type Look, type Readers, timelyLook } from './timely-look.ts';

export interface Awaiting {
  conditions: Condition[];
  filter: Filter;
  stableMs: number;
}

/** How long after `--wait` the last look on this machine may end. */
const OVERRUN_MS = 1000;
/** For the runtime and the pod list. They get longer where they can change a count. */
const LEAST_PATIENCE_MS = 1000;

/** kubectl is slow to start, so a look through it has the time of `--timeout`. */
function lookWithin(
  readers: Readers,
  awaiting: Awaiting,
  readOptions: ReadOptions,
): (leftMs: number) => Promise<Look | null> {
  const { waitMs, timeoutMs, nodes, context, kubeconfig } = readOptions.request;
  if (waitMs === 0) return () => tryLook(readers.full.look);
  const usesKubectl = Boolean(nodes ?? context ?? kubeconfig);
  const countsHolders = awaiting.conditions.some(({ subject }) => subject === 'held' || subject === 'free');
  const spareMs = Math.min((waitMs - awaiting.stableMs) / 2, timeoutMs / 2, countsHolders ? waitMs : 0);
  const look = timelyLook(
    readers,
    usesKubectl ? timeoutMs / 2 : Math.max(LEAST_PATIENCE_MS, spareMs),
    readOptions.environment.clock,
  );
  return (leftMs: number) => look(leftMs + (usesKubectl ? timeoutMs : OVERRUN_MS));
}

function unknownCount({ conditions }: WaitStatus, { allocatable, apis }: Snapshot): Trouble | null {
  const unknown = conditions.find(({ count }) => count === null);
  if (!unknown) return null;
  const isUnreported = unknown.subject === 'held' || unknown.subject === 'pods' ? !apis.includes('v1') : !allocatable;
  return new Trouble(
    `${conditionText(unknown)} cannot be judged: ${isUnreported ? 'this kubelet does not tell that count' : 'the evidence leaves that count open'}`,
    isUnreported
      ? 'What is allocatable comes with Kubernetes 1.23, and CPUs with 1.20. Both need the API v1.'
      : '`podres devices` says what is unknown, and why. --resource counts one resource only.',
  );
}

function unmetConditions({ conditions }: WaitStatus): string | null {
  const unmet = conditions.filter(({ holds }) => !holds);
  return allOf(unmet.map((each) => `${conditionText(each)} (it is ${each.count ?? 'unknown'})`)) || null;
}

/** Ends in trouble if the time runs out without an answer, or with a count that is unknown. */
export async function waitOn(
  readers: Readers,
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
  const nextLook = lookWithin(readers, awaiting, readOptions);
  const awaitedAt = awaitedTracker(conditions, filter);
  const startedAt = clock.monotonic();
  let heldSince: number | null = null;
  let lastStart: string | null = null;
  let previous: string | undefined;

  for (;;) {
    const look = await nextLook(Math.max(0, startedAt + waitMs - clock.monotonic()));
    if (look === null) {
      throw new Trouble(
        `after waiting ${formatDuration(waitMs)}: the kubelet has not answered the last call`,
        'It may be stuck or starved: see `journalctl -u kubelet`, or allow more time with --wait.',
      );
    }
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
      const lacking = awaitedAt(look, ageMs);
      const unmet = unmetConditions(waitStatus) ?? lacking;
      if (unmet !== null || kubeletStartedAt !== lastStart) heldSince = null;
      if (unmet === null) heldSince ??= now;
      lastStart = kubeletStartedAt;
      // A young kubelet's pods arrive one at a time, so a count that is passed on the way does not do.
      const isStill =
        ageMs >= (conditions.length > 0 ? YOUNG_MS : PLUGIN_GRACE_MS) ||
        waitMs === 0 ||
        fingerprint(snapshot) === previous;
      const isMet = heldSince !== null && isStill && now - heldSince >= stableMs;
      const awaited =
        unmet ??
        (stableMs > 0
          ? `${allOf(conditions.map(conditionText)) || 'a complete answer'} to last ${formatDuration(stableMs)}`
          : 'the kubelet to hold still');
      if (isMet || isLate)
        return { wait: { node, isMet, waitedMs, awaited: isMet ? null : awaited, ...waitStatus }, snapshot };
      previous = fingerprint(snapshot);
    }
    await clock.sleep(Math.min(POLL_MS, waitMs - waitedMs), signal);
  }
}
