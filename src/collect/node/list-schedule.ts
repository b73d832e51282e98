// When a reader may call List.
//
// List makes the kubelet clean up after pods that have ended. Before 1.38 that also drops a device which a plugin is
// still allocating, and the next pod is then given the same device (kubernetes/kubernetes#137534). And a List that
// arrives just as a starting kubelet admits its last pods makes it take them for ended, and forget their devices.
import { devicesIn } from '../../model/allocation.ts';
import { awaitsApiServer } from '../../model/api-server.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import type { Clock } from '../../model/clock.ts';
import { indexBy, keyOf, oncePerObject } from '../../model/collections.ts';
import { recordedPods } from '../../model/pod.ts';
import type { Runtime, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isStarting, kubeletAge } from '../../model/snapshot.ts';
import type { Needs, ReadResult } from '../source.ts';

/** After a pod with devices has ended, an Allocate call that began earlier has returned within this time. */
const ALLOCATE_MS = 10_000;
/** A starting kubelet admits its pods after about a second, or as soon as it reaches the API server. */
export const ADMISSION_MS = 3000;
/** The pause between two calls on an idle node. Also the longest delay on a node where such pods end all the time. */
const LONGEST_PAUSE_MS = 30_000;
/** The longest pause between two calls with the same answer, where podres cannot see pods end. */
const LONGEST_BACK_OFF_MS = 10_000;
/** The kubelet's answer can lag this long behind a change in the runtime or in its files. */
const RECENT_MS = 10_000;
/** From this exit code on, a signal ended the container, as when its pod is deleted. */
const FIRST_SIGNAL_CODE = 128;

/**
 * `list`: ask now. `compare`: one call shows whether the last answer still holds. `reuse`: nothing suggests that it
 * has changed. `wait`: it may have changed, and List must not be called yet.
 */
type ListDecision = 'list' | 'compare' | 'reuse' | 'wait';

export interface ListSchedule {
  /** Call it after every read of the node, whether or not that called List. */
  observe(read: ReadResult): void;
  /** Whether List must wait, because a pod with devices has just ended. */
  isHeldBack(): boolean;
  decide(isUrgent: boolean): ListDecision;
  noteCall(): void;
}

/** A container that was restarted before is restarted again after an error, so its pod does not end. */
function hasCrashedAgain({ attempt, exitCode }: RuntimeContainer): boolean {
  return attempt > 0 && exitCode !== null && exitCode > 0 && exitCode < FIRST_SIGNAL_CODE;
}

/** By pod UID: 2 while a container runs or is in a crash loop, and 1 while only its sandbox is up. */
function activityOf({ pods, containers }: Runtime): Map<string, number> {
  const ready = new Set(pods.filter(({ isReady }) => isReady).map(({ uid }) => uid));
  const started = containers.filter(({ state }) => state !== 'created').sort((a, b) => a.attempt - b.attempt);
  const latest = [...indexBy(started, ({ uid, name }) => keyOf(uid, name)).values()];
  const looping = latest.filter((each) => ready.has(each.uid) && hasCrashedAgain(each));
  return new Map([
    ...[...ready].map((uid) => [uid, 1] as const),
    ...[...containers.filter(({ state }) => state === 'running'), ...looping].map(({ uid }) => [uid, 2] as const),
  ]);
}

/** The checkpoint drops a pod once the kubelet has cleaned up after it, and List then has nothing left to drop. */
function podsWithDevices(snapshot: Snapshot): Set<string | null> {
  const pods = checkpointOf(snapshot, 'devices')?.pods ?? snapshot.pods;
  return new Set(pods.filter((pod) => devicesIn([pod]).length > 0).map(({ uid }) => uid));
}

function mayHavePluginDevices(snapshot: Snapshot): boolean {
  const checkpoint = checkpointOf(snapshot, 'devices');
  const offered = snapshot.allocatable?.devices ?? checkpoint?.registered;
  return offered?.length !== 0 || devicesIn(recordedPods(snapshot)).length > 0;
}

/** How long List must wait because the kubelet is young. A negative age shows only that the clock was set. */
export function admissionLeftMs(ageMs: number | null): number {
  return ageMs === null || ageMs < 0 ? 0 : Math.max(0, ADMISSION_MS - ageMs);
}

const contentOf = oncePerObject(({ snapshot, logged }: ReadResult): string =>
  JSON.stringify([{ ...snapshot, capturedAt: null }, logged]),
);

export function listSchedule({ polling }: Needs, clock: Clock): ListSchedule {
  const endedAt = new Map<string, number>();
  let activity = new Map<string, number>();
  let holders = new Set<string | null>();
  let previous: ReadResult | undefined;
  let [changedAt, calledAt] = [Number.NEGATIVE_INFINITY, clock.monotonic()];
  const startedAt = calledAt;
  let heldSince: number | undefined;

  function observe(read: ReadResult): void {
    const { snapshot } = read;
    const now = clock.monotonic();
    if (previous && contentOf(read) !== contentOf(previous)) changedAt = now;
    previous = read;
    if (!snapshot.evidence.runtime) return;
    const current = activityOf(snapshot.evidence.runtime);
    for (const [uid, level] of activity) if (holders.has(uid) && (current.get(uid) ?? 0) < level) endedAt.set(uid, now);
    [activity, holders] = [current, podsWithDevices(snapshot)];
    const hasCheckpoint = checkpointOf(snapshot, 'devices') !== undefined;
    for (const [uid, time] of endedAt) {
      const isCleanedUp = hasCheckpoint && !holders.has(uid);
      if (isCleanedUp || current.get(uid) === 2 || now - time >= ALLOCATE_MS) endedAt.delete(uid);
    }
  }

  function isHeldBack(): boolean {
    const now = clock.monotonic();
    heldSince = endedAt.size > 0 ? (heldSince ?? now) : undefined;
    return heldSince !== undefined && now - heldSince < LONGEST_PAUSE_MS;
  }

  function decide(isUrgent: boolean): ListDecision {
    if (isHeldBack()) return 'wait';
    const now = clock.monotonic();
    const latest = previous?.snapshot;
    if (!latest) return 'list';
    if (admissionLeftMs(kubeletAge(latest)) > 0) return 'wait';
    // Nothing without a side effect shows when the API server's pods arrive, so the calls can only be made few.
    if (now - calledAt < ADMISSION_MS && awaitsApiServer(latest) && mayHavePluginDevices(latest)) return 'wait';
    if (changedAt > calledAt) return 'list';
    if (latest.evidence.runtime) {
      const isBusy = now - changedAt < RECENT_MS || isStarting(latest, 'pods');
      if (!polling || isBusy) return 'list';
      return isUrgent || now - calledAt > LONGEST_PAUSE_MS ? 'compare' : 'reuse';
    }
    if (isUrgent || polling === 'fixed-interval' || !mayHavePluginDevices(latest)) return 'list';
    // Each pause is as long as the answer had been the same at the last call, so the pauses double.
    const pauseMs = Math.min(calledAt - Math.max(changedAt, startedAt), LONGEST_BACK_OFF_MS);
    if (now - calledAt < pauseMs) return 'wait';
    return pauseMs < LONGEST_BACK_OFF_MS ? 'list' : 'compare';
  }

  function noteCall(): void {
    [calledAt, heldSince] = [clock.monotonic(), undefined];
  }

  return { observe, isHeldBack, decide, noteCall };
}
