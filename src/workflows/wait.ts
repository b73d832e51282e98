// `podres wait`: polls one node until the conditions hold, also while its kubelet is down or starting.
import { selectedPods, waitStatusOf } from '../analysis/wait/conditions.ts';
import { pluginTracker } from '../analysis/wait/plugins.ts';
import { ADMISSION_MS } from '../collect/node/list-schedule.ts';
import { type ReadOptions, usesKubectl } from '../collect/request.ts';
import type { NodeReader, ReadResult } from '../collect/source.ts';
import { failedReadsOf, lacksApiServerPods, listsOnlyStaticPods } from '../model/api-server.ts';
import { NO_FILTER } from '../model/filter.ts';
import type { PodIdentity } from '../model/identity.ts';
import { allOf, someOf } from '../model/phrases.ts';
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
import { ageKeeper, fingerprint, missingPods, POLL_MS, podsPhrase, stillMissing, tryRead } from './settle.ts';

interface Awaiting {
  conditions: Condition[];
  filter: Filter;
  stableMs: number;
}

/** How long after `--wait` the last read on this machine may end. */
const OVERRUN_MS = 1000;

/** Null if a call still hangs when the time is over. kubectl is slow to start, so it gets the time of `--timeout`. */
async function readWithin(
  reader: NodeReader,
  leftMs: number,
  { request, environment }: ReadOptions,
): Promise<ReadResult | KubeletUnavailable | null> {
  const result = tryRead(() => reader.read(leftMs <= 0));
  if (request.waitMs === 0) return result;
  const timer = new AbortController();
  // A read may have to wait for a kubelet that has just started.
  const limitMs = Math.max(ADMISSION_MS, leftMs) + (usesKubectl(request) ? request.timeoutMs : OVERRUN_MS);
  return Promise.race([result, environment.clock.sleep(limitMs, timer.signal).then(() => null)]).finally(() =>
    timer.abort(),
  );
}

function unknownCount({ conditions }: WaitStatus, { allocatable, apis }: Snapshot): Trouble | null {
  const unknown = conditions.find(({ count }) => count === null);
  if (!unknown) return null;
  const isUnreported = unknown.subject === 'held' || unknown.subject === 'pods' ? !apis.includes('v1') : !allocatable;
  return new Trouble(
    `${conditionText(unknown)} cannot be checked: ${isUnreported ? 'this kubelet does not report that count' : 'that count is unknown'}`,
    isUnreported
      ? 'Allocatable counts need Kubernetes 1.23, and CPUs need 1.20. Both need --api v1 or auto.'
      : '`podres devices` says what is unknown, and why. Use --resource to count only one resource.',
  );
}

function unmetConditions({ conditions }: WaitStatus): string | null {
  const unmet = conditions.filter(({ holds }) => !holds);
  return allOf(unmet.map((each) => `${conditionText(each)} (it is ${each.count ?? 'unknown'})`)) || null;
}

/** Throws if the time runs out without an answer, or with an unknown count. */
export async function waitOn(
  reader: NodeReader,
  awaiting: Awaiting,
  readOptions: ReadOptions,
): Promise<{ wait: NodeWait; snapshot: Snapshot }> {
  const { request, environment, signal } = readOptions;
  const { waitMs } = request;
  const { clock } = environment;
  const { conditions, filter, stableMs } = awaiting;
  const ageOf = ageKeeper(clock);

  const awaitedAt = awaitedTracker(conditions, filter);
  const startedAt = clock.monotonic();
  let heldSince: number | null = null;
  let lastStart: string | null = null;
  let previous: string | undefined;

  for (;;) {
    const result = await readWithin(reader, startedAt + waitMs - clock.monotonic(), readOptions);
    if (result === null) {
      throw new Trouble(
        `after waiting ${formatDuration(waitMs)}: the kubelet or the container runtime has not answered the last call`,
        'See their logs on the node, or allow more time with --wait. --runtime-endpoint none skips the runtime.',
      );
    }
    const now = clock.monotonic();
    const waitedMs = Math.round(now - startedAt);
    const isLate = waitedMs >= waitMs;
    if (result instanceof KubeletUnavailable) {
      if (isLate) throw new Trouble(`after waiting ${formatDuration(waitMs)}: ${result.message}`, result.advice);
      heldSince = null;
    } else if (!result.isStale) {
      const { snapshot } = result;
      const { node, kubeletStartedAt } = snapshot;
      const ageMs = ageOf(snapshot);
      const waitStatus = waitStatusOf(viewOf(asReplied(snapshot)), conditions, filter);
      const unknown = unknownCount(waitStatus, snapshot);
      // Without an allocatable reply, waiting cannot make the count known.
      if (unknown && (isLate || !snapshot.allocatable)) throw unknown;
      const [failed] = requiredReads(failedReadsOf(snapshot), request);
      const lacking = awaitedAt(result, ageMs) ?? (failed ? `${sourceOfGap(failed)} to be read` : null);
      const unmet = unmetConditions(waitStatus) ?? lacking;
      if (unmet !== null || kubeletStartedAt !== lastStart) heldSince = null;
      if (unmet === null) heldSince ??= now;
      lastStart = kubeletStartedAt;
      // A starting kubelet adds pods one at a time, so a count that it only passes through must not end the wait.
      const isStill =
        ageMs >= (conditions.length > 0 ? STARTUP_MS.pods : STARTUP_MS.checkpoint) ||
        waitMs === 0 ||
        fingerprint(snapshot) === previous;
      const isMet = heldSince !== null && isStill && now - heldSince >= stableMs;
      const awaited =
        unmet ??
        (stableMs > 0
          ? `${allOf(conditions.map(conditionText)) || 'a complete answer'} to last ${formatDuration(stableMs)}`
          : "the kubelet's answer to stop changing");
      if (isMet || isLate)
        return { wait: { node, isMet, waitedMs, awaited: isMet ? null : awaited, ...waitStatus }, snapshot };
      previous = fingerprint(snapshot);
    }
    await clock.sleep(isLate ? POLL_MS : Math.min(POLL_MS, waitMs - waitedMs), signal);
  }
}

/** Returns a function for each poll of one wait. That says what is still missing, or null. */
function awaitedTracker(conditions: Condition[], filter: Filter): (result: ReadResult, ageMs: number) => string | null {
  const isBare = conditions.length === 0;
  const needsEveryPod = isBare || conditions.some(needsEveryHolder);
  // Any pod may hold a device that looks free.
  const podFilter = isBare || conditions.some(({ subject }) => subject === 'free') ? NO_FILTER : filter;
  const missingPlugins = pluginTracker();
  let wasRecent = false;
  let startWithApiServer: string | null | undefined;

  /** The checkpoint and the log directories keep pods that are gone, so they count only without a better source. */
  function expectedPods(result: ReadResult, ageMs: number): PodIdentity[] {
    const { snapshot } = result;
    const isWithoutApiServer = startWithApiServer !== snapshot.kubeletStartedAt;
    const isRefuted = !isBare && (snapshot.evidence.runtime?.isWhole || snapshot.podList);
    const remembered = missingPods(result, null);
    const isDoubted = isWithoutApiServer && !isRefuted && lacksApiServerPods(snapshot, remembered);
    return [
      ...(wasRecent || isWithoutApiServer ? unlistedRunningPods(podTable(snapshot)) : []),
      ...(ageMs < STARTUP_MS.pods || isDoubted ? remembered : []),
    ];
  }

  return (result: ReadResult, ageMs: number): string | null => {
    const { snapshot } = result;
    wasRecent ||= ageMs < STARTUP_MS.checkpoint;

    if (!listsOnlyStaticPods(snapshot)) startWithApiServer = snapshot.kubeletStartedAt;
    const plugins = isBare ? missingPlugins(viewOf(snapshot), ageMs) : [];

    const { missing, isEmpty, lacksApiServer } = stillMissing(result, null, ageMs);
    const lacksPods = isEmpty || lacksApiServer || snapshot.pods.length === 0;
    if (missing && ageMs < STARTUP_MS.pods && (isBare || lacksPods)) return `the kubelet to list ${missing}`;
    if (plugins.length > 0) return `the kubelet to list the devices of ${someOf(plugins, 4)}`;
    const drivers = isBare && ageMs < STARTUP_MS.checkpoint ? awaitedDrivers(snapshot, null) : [];
    if (drivers.length > 0) return `the ResourceSlices of ${someOf(drivers, 4)}`;
    const pods = needsEveryPod ? podsPhrase(selectedPods(expectedPods(result, ageMs), podFilter)) : null;
    return pods && `the kubelet to list ${pods}`;
  };
}

/** The checkpoint keeps offering the devices of a plugin that has stopped, so only the kubelet's reply counts here. */
export function asReplied(snapshot: Snapshot): Snapshot {
  return { ...snapshot, checkpoints: snapshot.checkpoints.map((checkpoint) => ({ ...checkpoint, registered: [] })) };
}
