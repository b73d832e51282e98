// A kubelet that has just started answers with no pods, then with some. This waits until its answer can be believed.

import type { NodeReader, ReadResult } from '../collect/source.ts';
import { devicesIn, resourcesIn } from '../model/allocation.ts';
import { apiServerGap, lacksApiServerPods, listsOnlyStaticPods } from '../model/api-server.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import type { Clock } from '../model/clock.ts';
import { unique, without } from '../model/collections.ts';
import { newGap, withGaps } from '../model/gap.ts';
import { nameKey, ownerFinder, type PodIdentity } from '../model/identity.ts';
import { counted, someOf } from '../model/phrases.ts';
import { podLabel } from '../model/pod.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { KubeletUnavailable, kubeletAge, STARTUP_MS } from '../model/snapshot.ts';
import { Interrupted, Trouble } from '../model/trouble.ts';
import { awaitedDrivers, awaitedPods, awaitedResources, uncountedResources, worthWaitingFor } from '../view/awaited.ts';
import { offeredDevices } from '../view/offered.ts';
import { podTable, unfinishedPods } from '../view/pods.ts';
import type { PodRow } from '../view/rows.ts';

/** Three or four calls a look: under a tenth of the rate limit that all agents on the node share. */
export const POLL_MS = 500;

export interface Waiting {
  waitMs: number;
  /** How long to wait where only ResourceSlices are missing. A driver publishes them again after up to a minute. */
  slicesWaitMs?: number;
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
  const { before, clock, signal } = waiting;
  const startedAt = clock.monotonic();
  let { waitMs } = waiting;
  let deadline = startedAt + waitMs;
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

    let awaited: string | null;
    if (result instanceof KubeletUnavailable) {
      if (clock.monotonic() >= deadline)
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
      if (shortfall.lacksOnlySlices && waitMs < (waiting.slicesWaitMs ?? 0))
        [waitMs, deadline] = [waiting.slicesWaitMs ?? 0, startedAt + (waiting.slicesWaitMs ?? 0)];
      if (clock.monotonic() >= deadline || (ageMs >= waitMs && !(isEmpty && hasWaited)))
        return lastWord(result, shortfall, waitMs, hasWaited);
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

/** Entries that `before` accounts for need no wait of their own: their pod is either expected anyway, or dead. */
function unlistedCheckpointPods(snapshot: Snapshot, before: Snapshot | null): Pod[] {
  const earlier = before ? [...before.pods, ...(checkpointOf(before, 'devices')?.pods ?? [])] : [];
  const findOwner = ownerFinder([...earlier, ...snapshot.pods]);
  const listed = new Set(snapshot.pods.map(nameKey));
  const entries = checkpointOf(snapshot, 'devices')?.pods ?? [];
  return entries.filter((entry) => !findOwner(entry) && !listed.has(nameKey(entry)));
}

export function missingPods({ snapshot, logged = [] }: ReadResult, before: Snapshot | null): PodIdentity[] {
  const listed = new Set(snapshot.pods.map(nameKey));
  // Static pods need no API server, so they come first. Log directories linger, and so count only until then.
  const goesByLogs = !before?.reports.includes('pods') && listsOnlyStaticPods(snapshot);
  const withLogs = goesByLogs ? logged.filter((pod) => !listed.has(nameKey(pod))) : [];
  return [
    ...(before ? awaitedPods(snapshot, before) : []),
    ...worthWaitingFor([...unlistedCheckpointPods(snapshot, before), ...withLogs], snapshot),
  ];
}

/**
 * The checkpoint has the last kubelet's plugins until the first one registers again, and from then on those that are
 * back. Before that, a plugin that is late cannot be told from one whose devices the reply leaves out for their empty
 * topology. So an empty reply is doubted, but only for as long as plugins take.
 */
function missingResources(snapshot: Snapshot, before: Snapshot | null, ageMs: number): string[] {
  if (before?.allocatable || (before && !snapshot.allocatable)) return awaitedResources(snapshot, before);
  const offered = offeredDevices(snapshot);
  if (!offered) return [];
  const mayBeStale = snapshot.allocatable?.devices.length === 0 && ageMs < STARTUP_MS.registration;
  const registered = checkpointOf(snapshot, 'devices')?.registered ?? [];
  const lackedBy = (pods: Pod[]): string[] =>
    without(resourcesIn([...registered, ...devicesIn(pods)]), mayBeStale ? [] : resourcesIn(offered));
  // Which pods have finished takes far longer to tell.
  return lackedBy(snapshot.pods).length > 0 ? lackedBy(unfinishedPods(snapshot)) : [];
}

export interface Shortfall {
  /** In words, or null if the answer looks whole. */
  missing: string | null;
  /** No pod is listed, though some are expected. */
  isEmpty: boolean;
  /** No pod is listed, or only static ones, though others are expected. */
  lacksApiServer: boolean;
  lacksOnlySlices: boolean;
}

/** `ageMs` is the kubelet's. A caller that looks more than once takes it from an `ageKeeper`. */
export function shortfallOf(
  look: ReadResult,
  before: Snapshot | null,
  ageMs = kubeletAge(look.snapshot) ?? 0,
): Shortfall {
  const { snapshot } = look;
  const unlisted = missingPods(look, before);
  const pods = unique(unlisted.map(podLabel));
  const resources = missingResources(snapshot, before, ageMs);
  const unreported = look.asksApiServer ? unreportedPods(snapshot) : [];
  const counts = look.asksApiServer ? uncountedResources(snapshot) : [];
  const drivers = look.asksApiServer ? awaitedDrivers(snapshot, before) : [];
  const parts = [
    ...(pods.length > 0 ? [`${counted(pods.length, 'pod')} (${someOf(pods, 4)})`] : []),
    ...(resources.length > 0 ? [`the devices of ${someOf(resources, 4)}`] : []),
    ...(unreported.length > 0 ? [`the new status of ${someOf(unreported.map(podLabel), 4)}`] : []),
    ...(counts.length > 0 ? [`the Node's count of ${someOf(counts, 4)}`] : []),
    ...(drivers.length > 0 ? [`the ResourceSlices of ${someOf(drivers, 4)}`] : []),
  ];
  const listsNothing = snapshot.pods.length === 0;
  if (listsNothing && pods.length === 0 && !before) parts.unshift('any pod');
  return {
    missing: parts.join(' and ') || null,
    isEmpty: listsNothing && pods.length > 0,
    lacksApiServer: lacksApiServerPods(snapshot, unlisted),
    lacksOnlySlices: drivers.length > 0 && parts.length === 1,
  };
}

/**
 * The kubelet refuses a pod at once, but may take 10 s to give the API server its reason. Until then the pod is
 * still Running there, first with its old container statuses and then with none.
 */
function unreportedPods(snapshot: Snapshot): PodRow[] {
  return podTable(snapshot).pods.filter(({ listEntry, status, phase, isFinished, isRunning }) => {
    const states = status?.containers.map(({ state }) => state) ?? [];
    if (!listEntry || phase !== 'Running' || states.length === 0) return false;
    return (states.includes('running') && isRunning === false) || isFinished || states.every((state) => state === null);
  });
}
