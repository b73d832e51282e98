// Waits until a kubelet that has just started gives a complete answer. At first it lists no pods, and then only some.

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
import { isStarting, KubeletUnavailable, kubeletAge, STARTUP_MS } from '../model/snapshot.ts';
import { Interrupted, Trouble } from '../model/trouble.ts';
import {
  awaitedDrivers,
  awaitedPods,
  awaitedResources,
  uncountedResources,
  unlistedRunningPods,
  worthWaitingFor,
} from '../view/awaited.ts';
import { offeredDevices } from '../view/offered.ts';
import { podTable, unfinishedPods } from '../view/pods.ts';
import type { PodRow } from '../view/rows.ts';

/** With three or four calls a poll, this stays under a tenth of the rate limit that all clients on the node share. */
export const POLL_MS = 500;

interface Waiting {
  waitMs: number;
  /** How long to wait where only ResourceSlices are missing. A driver publishes them again after up to a minute. */
  slicesWaitMs?: number;
  before: Snapshot | null;
  clock: Clock;
  progress(message: string): void;
  signal?: AbortSignal | undefined;
}

/** The wait ended while the kubelet still listed no pods. `podres snapshot` still saves that answer. */
export class Unsettled extends Trouble {
  constructor(
    message: string,
    readonly snapshot: Snapshot,
  ) {
    super(
      message,
      'The kubelet lists pods only after it has reached the API server. Check that it can, or allow more time with --wait.',
    );
  }
}

export async function tryRead(read: () => Promise<ReadResult>): Promise<ReadResult | KubeletUnavailable> {
  try {
    return await read();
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

/** The result when the time is up, or when the kubelet has run for too long to still be starting. */
function finalAnswer({ snapshot }: ReadResult, lacking: StillMissing, waitMs: number, hasWaited: boolean): Snapshot {
  const { missing, lacksPods, isEmpty, lacksApiServer } = lacking;
  const wait = formatDuration(waitMs);
  if (isEmpty && hasWaited) {
    const message = `after ${wait} the kubelet still lists no pod; missing: ${missing}`;
    throw new Unsettled(message, { ...snapshot, settled: false });
  }
  // The checkpoint and the log directories also keep a pod that was force-deleted.
  const doubt = lacksPods ? ' A missing pod may have been deleted.' : '';
  const message = `After waiting ${wait}, the kubelet still had not reported ${missing}.${doubt}`;
  return settled(snapshot, [
    ...(missing && hasWaited ? [newGap('unsettled', message)] : []),
    ...(lacksApiServer ? [apiServerGap(snapshot)] : []),
  ]);
}

/** Reads a kubelet's age from the node's clock once, and then adds monotonic time, in case that clock is set. */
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

export async function settle({ read }: NodeReader, waiting: Waiting): Promise<Snapshot> {
  const { before, clock, signal, slicesWaitMs = 0 } = waiting;
  const startedAt = clock.monotonic();
  let { waitMs } = waiting;
  const leftMs = (): number => startedAt + waitMs - clock.monotonic();
  const ageOf = ageKeeper(clock);
  let previous: string | undefined;
  let reported: string | undefined;

  for (;;) {
    if (signal?.aborted) throw new Interrupted('stopped while waiting for the kubelet', 'See `podres list`.');
    const isUrgent = (previous ?? reported) === undefined || leftMs() <= 0;
    const result = waitMs === 0 ? await read(true) : await tryRead(() => read(isUrgent));

    let awaited: string | null;
    if (result instanceof KubeletUnavailable) {
      if (leftMs() <= 0) {
        const message = `after waiting ${formatDuration(waitMs)}: ${result.message}`;
        throw new KubeletUnavailable(message, result.advice, result.partialSnapshot);
      }
      awaited = 'the kubelet, which does not answer';
    } else if (result.isStale) {
      await clock.sleep(POLL_MS, signal);
      continue;
    } else {
      if (waitMs === 0) return result.snapshot;
      const ageMs = ageOf(result.snapshot);
      const lacking = stillMissing(result, before, ageMs);
      const { missing, isEmpty } = lacking;
      // The first read itself waits for a kubelet that is very young.
      const hasWaited = reported !== undefined || ageMs - (clock.monotonic() - startedAt) < waitMs;
      if (lacking.lacksOnlySlices && waitMs < slicesWaitMs) waitMs = slicesWaitMs;
      if (leftMs() <= 0 || (ageMs >= waitMs && !(isEmpty && hasWaited)))
        return finalAnswer(result, lacking, waitMs, hasWaited);
      // Pods arrive one at a time, and not all are known in advance. So the answer must also be the same twice in a
      // row.
      const current = fingerprint(result.snapshot);
      if (!missing && current === previous) return settled(result.snapshot);
      previous = current;
      awaited = missing && `the kubelet, which has just started, to list ${missing}`;
    }
    if (awaited && awaited !== reported) waiting.progress(`Waiting for ${awaited}...`);
    reported = awaited ?? reported;
    await clock.sleep(Math.min(POLL_MS, leftMs()), signal);
  }
}

/**
 * Checkpoint entries that the kubelet does not list. Those in `before` are skipped: they are awaited anyway, or gone.
 */
function unlistedCheckpointPods(snapshot: Snapshot, before: Snapshot | null): Pod[] {
  const earlier = before ? [...before.pods, ...(checkpointOf(before, 'devices')?.pods ?? [])] : [];
  const findOwner = ownerFinder([...earlier, ...snapshot.pods]);
  const listed = new Set(snapshot.pods.map(nameKey));
  const entries = checkpointOf(snapshot, 'devices')?.pods ?? [];
  return entries.filter((entry) => !findOwner(entry) && !listed.has(nameKey(entry)));
}

export function missingPods({ snapshot, logged = [] }: ReadResult, before: Snapshot | null): PodIdentity[] {
  const listed = new Set(snapshot.pods.map(nameKey));
  // Static pods are listed first, as they need no API server. Old log directories linger, so they count only until
  // then.
  const goesByLogs = !before?.reports.includes('pods') && listsOnlyStaticPods(snapshot);
  const withLogs = goesByLogs ? logged.filter((pod) => !listed.has(nameKey(pod))) : [];
  return [
    ...(before ? awaitedPods(snapshot, before) : []),
    ...worthWaitingFor([...unlistedCheckpointPods(snapshot, before), ...withLogs], snapshot),
  ];
}

/**
 * The checkpoint keeps the previous kubelet's plugins until the first one registers again. Until then, a late plugin
 * looks the same as one whose devices the reply leaves out because their topology is empty. So an empty reply is
 * doubted, but only for as long as plugins take to register.
 */
function missingResources(snapshot: Snapshot, before: Snapshot | null, ageMs: number): string[] {
  if (before?.allocatable || (before && !snapshot.allocatable)) return awaitedResources(snapshot, before);
  const offered = offeredDevices(snapshot);
  if (!offered) return [];
  const mayBeStale = snapshot.allocatable?.devices.length === 0 && ageMs < STARTUP_MS.registration;
  const registered = checkpointOf(snapshot, 'devices')?.registered ?? [];
  const lackedBy = (pods: Pod[]): string[] =>
    without(resourcesIn([...registered, ...devicesIn(pods)]), mayBeStale ? [] : resourcesIn(offered));
  // Working out which pods have finished is slow, so it is done only when something seems to be missing.
  return lackedBy(snapshot.pods).length > 0 ? lackedBy(unfinishedPods(snapshot)) : [];
}

/** `2 pods (ml/a, ml/b)`, or null if there are none. */
export function podsPhrase(pods: PodIdentity[]): string | null {
  const labels = unique(pods.map(podLabel));
  return labels.length > 0 ? `${counted(labels.length, 'pod')} (${someOf(labels, 4)})` : null;
}

interface StillMissing {
  /** As text, or null if the answer seems complete. */
  missing: string | null;
  lacksPods: boolean;
  /** No pod is listed, though some are expected. */
  isEmpty: boolean;
  /** No pod is listed, or only static ones, though others are expected. */
  lacksApiServer: boolean;
  lacksOnlySlices: boolean;
}

/** `ageMs` is the kubelet's age. A caller that polls takes it from an `ageKeeper`. */
export function stillMissing(
  result: ReadResult,
  before: Snapshot | null,
  ageMs = kubeletAge(result.snapshot) ?? 0,
): StillMissing {
  const { snapshot } = result;
  const unlisted = missingPods(result, before);
  // Only after the kubelet's clean-up can a pod that runs and is not listed be called an orphan.
  const running = isStarting(snapshot, 'cleanUp') ? unlistedRunningPods(podTable(snapshot)) : [];
  const pods = podsPhrase([...unlisted, ...running]);
  const resources = missingResources(snapshot, before, ageMs);
  const unreported = result.asksApiServer ? unreportedPods(snapshot) : [];
  const counts = result.asksApiServer ? uncountedResources(snapshot) : [];
  const drivers = result.asksApiServer ? awaitedDrivers(snapshot, before) : [];
  const named = (what: string, names: string[]): string[] =>
    names.length > 0 ? [`${what} of ${someOf(names, 4)}`] : [];
  const parts = [
    ...(pods ? [pods] : []),
    ...named('the devices', resources),
    ...named('the new status', unreported.map(podLabel)),
    ...named("the Node's count", counts),
    ...named('the ResourceSlices', drivers),
  ];
  const listsNothing = snapshot.pods.length === 0;
  if (listsNothing && !pods && !before) parts.unshift('any pod');
  return {
    missing: parts.join(' and ') || null,
    lacksPods: pods !== null,
    isEmpty: listsNothing && pods !== null,
    lacksApiServer: lacksApiServerPods(snapshot, unlisted),
    lacksOnlySlices: drivers.length > 0 && parts.length === 1,
  };
}

/**
 * The kubelet rejects a pod at once, but may take 10 s to report that to the API server. Until then the pod is still
 * Running there, first with its old container statuses and then with none.
 */
function unreportedPods(snapshot: Snapshot): PodRow[] {
  return podTable(snapshot).pods.filter(({ listEntry, status, phase, isFinished, isRunning }) => {
    const states = status?.containers.map(({ state }) => state) ?? [];
    if (!listEntry || phase !== 'Running' || states.length === 0) return false;
    return (states.includes('running') && isRunning === false) || isFinished || states.every((state) => state === null);
  });
}
