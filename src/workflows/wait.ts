// Polling one node until conditions hold, through a kubelet that is down, young or flapping.
import { selectedPods, waitStatusOf } from '../analysis/wait/conditions.ts';
import { pluginTracker } from '../analysis/wait/plugins.ts';
import { type ReadOptions, usesKubectl } from '../collect/request.ts';
import type { NodeReader, ReadResult } from '../collect/source.ts';
import { failedReadsOf, lacksApiServerPods, listsOnlyStaticPods } from '../model/api-server.ts';
import { unique } from '../model/collections.ts';
import { NO_FILTER } from '../model/filter.ts';
import type { PodIdentity } from '../model/identity.ts';
import { allOf, counted, someOf } from '../model/phrases.ts';
import { podLabel } from '../model/pod.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Filter, Snapshot } from '../model/schema/snapshot.ts';
import type { Condition, NodeWait, WaitStatus } from '../model/schema/wait.ts';
import { KubeletUnavailable, STARTUP_MS } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { conditionText, needsEveryHolder } from '../model/waiting.ts';
import { awaitedDrivers, unlistedRunningPods } from '../view/awaited.ts';
import { viewOf } from '../view/node-view.ts';
import { podTable } from '../view/pods.ts';
import { requiredReads, sourceOfGap } from './failed-reads.ts';
import { ageKeeper, fingerprint, missingPods, POLL_MS, shortfallOf, tryLook } from './settle.ts';

interface Awaiting {
  conditions: Condition[];
  filter: Filter;
  stableMs: number;
}

/** How long after `--wait` the last look on this machine may end. */
const OVERRUN_MS = 1000;

/** Null if a call still hangs when the time is over. kubectl is slow to start, so it gets the time of `--timeout`. */
async function lookWithin(
  reader: NodeReader,
  leftMs: number,
  { request, environment }: ReadOptions,
): Promise<ReadResult | KubeletUnavailable | null> {
  const look = tryLook(() => reader.look(leftMs <= 0));
  if (request.waitMs === 0) return look;
  const timer = new AbortController();
  const limitMs = Math.max(0, leftMs) + (usesKubectl(request) ? request.timeoutMs : OVERRUN_MS);
  return Promise.race([look, environment.clock.sleep(limitMs, timer.signal).then(() => null)]).finally(() =>
    timer.abort(),
  );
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

  const awaitedAt = awaitedTracker(conditions, filter);
  const startedAt = clock.monotonic();
  let heldSince: number | null = null;
  let lastStart: string | null = null;
  let previous: string | undefined;

  for (;;) {
    const look = await lookWithin(reader, startedAt + waitMs - clock.monotonic(), readOptions);
    if (look === null) {
      throw new Trouble(
        `after waiting ${formatDuration(waitMs)}: the kubelet or the container runtime has not answered the last call`,
        'See their logs on the node, or allow more time with --wait. --runtime-endpoint none does without the runtime.',
      );
    }
    const now = clock.monotonic();
    const waitedMs = Math.round(now - startedAt);
    const isLate = waitedMs >= waitMs;
    if (look instanceof KubeletUnavailable) {
      if (isLate) throw new Trouble(`after waiting ${formatDuration(waitMs)}: ${look.message}`, look.advice);
      heldSince = null;
    } else if (!look.isStale) {
      const { snapshot } = look;
      const { node, kubeletStartedAt } = snapshot;
      const ageMs = ageOf(snapshot);
      const waitStatus = waitStatusOf(viewOf(asReplied(snapshot)), conditions, filter);
      const unknown = unknownCount(waitStatus, snapshot);
      // A kubelet that has no allocatable reply will not grow one.
      if (unknown && (isLate || !snapshot.allocatable)) throw unknown;
      const [failed] = requiredReads(failedReadsOf(snapshot), readOptions.request);
      const lacking = awaitedAt(look, ageMs) ?? (failed ? `${sourceOfGap(failed)} to be read` : null);
      const unmet = unmetConditions(waitStatus) ?? lacking;
      if (unmet !== null || kubeletStartedAt !== lastStart) heldSince = null;
      if (unmet === null) heldSince ??= now;
      lastStart = kubeletStartedAt;
      // A young kubelet's pods arrive one at a time, so a count that is passed on the way does not do.
      const isStill =
        ageMs >= (conditions.length > 0 ? STARTUP_MS.pods : STARTUP_MS.checkpoint) ||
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
    await clock.sleep(isLate ? POLL_MS : Math.min(POLL_MS, waitMs - waitedMs), signal);
  }
}

function podsText(pods: PodIdentity[]): string | null {
  const labels = unique(pods.map(podLabel));
  return labels.length > 0 ? `the kubelet to list ${counted(labels.length, 'pod')} (${someOf(labels, 4)})` : null;
}

/** For the looks of one wait. Gives what is awaited in words, or null. */
function awaitedTracker(conditions: Condition[], filter: Filter): (look: ReadResult, ageMs: number) => string | null {
  const isBare = conditions.length === 0;
  const needsEveryPod = isBare || conditions.some(needsEveryHolder);

  // Any pod may hold a device that looks free.
  const podFilter = isBare || conditions.some(({ subject }) => subject === 'free') ? NO_FILTER : filter;
  const missingPlugins = pluginTracker();
  let wasRecent = false;

  let startWithApiServer: string | null | undefined;

  /** The checkpoint and the log directories keep pods that are gone, so they count only where nothing knows better. */
  function expectedPods(look: ReadResult, ageMs: number): PodIdentity[] {
    const { snapshot } = look;
    const isWithoutApiServer = startWithApiServer !== snapshot.kubeletStartedAt;
    const isRefuted = !isBare && (snapshot.evidence.runtime?.isWhole || snapshot.podList);
    const remembered = missingPods(look, null);
    const isDoubted = isWithoutApiServer && !isRefuted && lacksApiServerPods(snapshot, remembered);
    return [
      ...(wasRecent || isWithoutApiServer ? unlistedRunningPods(podTable(snapshot)) : []),
      ...(ageMs < STARTUP_MS.pods || isDoubted ? remembered : []),
    ];
  }

  return (look: ReadResult, ageMs: number): string | null => {
    const { snapshot } = look;
    wasRecent ||= ageMs < STARTUP_MS.checkpoint;

    if (!listsOnlyStaticPods(snapshot)) startWithApiServer = snapshot.kubeletStartedAt;
    const plugins = isBare ? missingPlugins(viewOf(snapshot), ageMs) : [];

    const { missing, isEmpty, lacksApiServer } = shortfallOf(look, null, ageMs);
    const lacksPods = isEmpty || lacksApiServer || snapshot.pods.length === 0;
    if (missing && ageMs < STARTUP_MS.pods && (isBare || lacksPods)) return `the kubelet to list ${missing}`;
    if (plugins.length > 0) return `the kubelet to list the devices of ${someOf(plugins, 4)}`;
    const drivers = isBare && ageMs < STARTUP_MS.checkpoint ? awaitedDrivers(snapshot, null) : [];
    if (drivers.length > 0) return `the ResourceSlices of ${someOf(drivers, 4)}`;
    return needsEveryPod ? podsText(selectedPods(expectedPods(look, ageMs), podFilter)) : null;
  };
}

/** The checkpoint goes on offering the devices of a plugin that has stopped, so only the kubelet's reply counts here. */
export function asReplied(snapshot: Snapshot): Snapshot {
  return { ...snapshot, checkpoints: snapshot.checkpoints.map((checkpoint) => ({ ...checkpoint, registered: [] })) };
}
