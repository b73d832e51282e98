// The state machine of `watch`: compares each poll with the last, also across outages, and remembers what was lost.

import type { WatchedRestart } from '../../analysis/checks/check.ts';
import { type Difference, differenceOf } from '../../analysis/diff/diff.ts';
import { newFinding } from '../../analysis/words.ts';
import { type Allocation, allocationsOf, resourcesIn } from '../../model/allocation.ts';
import { lacksApiServerPods } from '../../model/api-server.ts';
import type { Code } from '../../model/catalogue.ts';
import type { Row } from '../../model/change.ts';
import { msOf } from '../../model/clock.ts';
import { common, without } from '../../model/collections.ts';
import { evidenceOf, namesOf } from '../../model/evidence.ts';
import { findingKey, transientMs } from '../../model/finding.ts';
import { formatDuration } from '../../model/quantity.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isStarting, kubeletAge } from '../../model/snapshot.ts';
import { awaitedPods, hasRebooted, isBooting } from '../../view/awaited.ts';
import { compare } from '../../view/comparison.ts';
import { viewOf } from '../../view/node-view.ts';
import { isLive, podTable } from '../../view/pods.ts';
import { type Deferred, isAwaited, NOTHING_DEFERRED, splitDue, stillAwaited } from './deferred.ts';

/**
 * These are reported at once. Any other finding could be a pod in the middle of its admission, and needs a second poll.
 */
const IMMEDIATE: Code[] = ['pod-added', 'allocation-gained'];

/** On a node that keeps changing, findings are reported after this many polls even if unconfirmed. */
const MOST_POLLS_IN_DOUBT = 3;

/** An unchanged node is judged again after this time: soon in the minute after a change, and then seldom. */
const UNCHANGED_MS = { soon: 5000, seldom: 30_000 };

/** The time from when a new kubelet lists its pods until it has stopped those that it rejected. */
const LISTED_TO_STOPPED_MS = 10_000;

/** The time that a restarted kubelet is given to list what the former one had. */
interface StartupGrace {
  start: string | null;
  endsAtMs: number;
  restart: WatchedRestart | null;
}

export interface WatchState {
  /** The last snapshot that was accepted. */
  baseline: Snapshot;
  fingerprint: string;
  changedAtMs: number;
  /** The last one that was also compared. It differs from `baseline` only in its time. */
  lastCompared: Pick<Poll, 'snapshot' | 'atMs'>;
  losses: Allocation[];
  deferred: Deferred;
  startupGrace: StartupGrace;
  /** The findings of the last poll that this one has to confirm. */
  doubts: Set<string>;
  pollsInDoubt: number;
  /** The last answer, accepted or not. */
  lastAnswer: { atMs: number; kubeletStartedAt: string | null };
  isDown: boolean;
  /** The last poll could not call List. */
  isStale: boolean;
}

interface Poll {
  snapshot: Snapshot;
  atMs: number;
  /** If the kubelet has restarted: how long it may take from now to list what it had. */
  waitMs: number;
  /** From a recording. It needs no second poll, and its `settled` says whether something was still awaited. */
  isRecorded?: boolean;
}

export interface Step {
  state: WatchState;
  findings: Finding[];
  rows?: Row[] | undefined;
}

/** Equal for two polls between which nothing changed. */
function fingerprintOf(snapshot: Snapshot): string {
  return JSON.stringify({ ...snapshot, capturedAt: null, settled: null });
}

export function startWatch(baseline: Snapshot, atMs: number): WatchState {
  return {
    baseline,
    fingerprint: fingerprintOf(baseline),
    changedAtMs: atMs,
    lastCompared: { snapshot: baseline, atMs },
    losses: [],
    deferred: NOTHING_DEFERRED,
    startupGrace: { start: baseline.kubeletStartedAt, endsAtMs: atMs, restart: null },
    doubts: new Set(),
    pollsInDoubt: 0,
    lastAnswer: { atMs, kubeletStartedAt: baseline.kubeletStartedAt },
    isDown: false,
    isStale: false,
  };
}

/** False while the kubelet is down, or has not listed again all that it had. */
export function isSettled({ isDown, lastAnswer, baseline, deferred }: WatchState): boolean {
  return !isDown && lastAnswer.kubeletStartedAt === baseline.kubeletStartedAt && deferred.awaited.size === 0;
}

/** Time alone can bring a finding, as when a pod has been stuck for two minutes. */
function isDue({ deferred: { awaited, pending }, lastCompared, changedAtMs }: WatchState, atMs: number): boolean {
  const pauseMs = UNCHANGED_MS[atMs - changedAtMs < 60_000 ? 'soon' : 'seldom'];
  return awaited.size + pending.size > 0 || atMs - lastCompared.atMs >= pauseMs;
}

/** A loss is forgotten when its pod goes, finishes or has the devices again. So memory does not grow with time. */
function stillLost(losses: Allocation[], snapshot: Snapshot, deferred: Deferred): Allocation[] {
  if (losses.length === 0) return [];
  const { podOf } = podTable(snapshot);
  return losses.flatMap((loss) => {
    const row = podOf(loss.pod);
    if (!isLive(row)) return isAwaited(loss.pod, deferred) ? [loss] : [];
    const pod = row.listEntry;
    const regained = allocationsOf(pod).flatMap((allocation) =>
      allocation.resource === loss.resource ? allocation.ids : [],
    );
    const ids = without(loss.ids, regained);
    return ids.length > 0 ? [{ ...loss, pod, ids }] : [];
  });
}

function startupGraceOf({ baseline, startupGrace }: WatchState, { snapshot, atMs, waitMs }: Poll): StartupGrace {
  const start = snapshot.kubeletStartedAt;
  if (start === startupGrace.start) return startupGrace;
  const stoppedByMs = msOf(snapshot.capturedAt) + LISTED_TO_STOPPED_MS;
  const restart = stoppedByMs ? { former: viewOf(baseline), stoppedByMs } : null;
  return { start, endsAtMs: atMs + waitMs, restart };
}

/**
 * A pod that a restart kills takes a while to end, so it is still blamed on the restart during the grace period.
 * Without a pod list or the runtime it looks like a finished job, and is blamed only until the kubelet has settled.
 */
function blamesRestart({ deferred, startupGrace }: WatchState, { snapshot, atMs }: Poll): boolean {
  const knowsWhy = common(namesOf(evidenceOf(snapshot)), ['pods', 'runtime']).length > 0;
  return atMs < startupGrace.endsAtMs && (knowsWhy || deferred.awaited.size > 0);
}

function compared(state: WatchState, poll: Poll): Step {
  const [baseline, earlier] = [state.lastCompared.snapshot, state.deferred];
  const { snapshot, atMs } = poll;
  const fingerprint = fingerprintOf(snapshot);
  const agreed = { ...state, baseline: snapshot, fingerprint, doubts: new Set<string>(), pollsInDoubt: 0 };
  if (fingerprint === state.fingerprint && !isDue(state, atMs)) return { state: agreed, findings: [] };

  const startupGrace = startupGraceOf(state, poll);
  const isWaiting =
    (poll.isRecorded ? snapshot.settled === false : atMs < startupGrace.endsAtMs) ||
    (isStarting(snapshot, 'devices') && isBooting(viewOf(snapshot)));
  const awaited = isWaiting ? stillAwaited(baseline, snapshot, earlier) : NOTHING_DEFERRED.awaited;
  const remembered = hasRebooted(baseline, snapshot) ? [] : stillLost(state.losses, snapshot, { ...earlier, awaited });
  // A plugin that registers again withdraws all its devices for a moment. An unhealthy device disappears alone.
  const offered = resourcesIn(snapshot.allocatable?.devices ?? []);
  const mayPassMs = (finding: Finding): number =>
    finding.code === 'allocatable-changed' && offered.includes(finding.resource ?? '') ? 0 : transientMs(finding);
  const { due, rows, losses, deferred } = splitDue({
    mayPassMs,
    baseline,
    deferred: earlier,
    awaited,
    atMs,
    diffFrom(before: Snapshot): Difference {
      const comparison = compare(before, { ...snapshot, settled: null });
      if (before === baseline && blamesRestart(state, poll)) comparison.kubeletRestarted = true;
      return differenceOf(comparison, remembered, startupGrace.restart);
    },
  });
  const isDoubtful = (finding: Finding): boolean => !IMMEDIATE.includes(finding.code) && mayPassMs(finding) === 0;
  const doubts = new Set(due.filter(isDoubtful).map(findingKey));
  const isConfirmed = poll.isRecorded || [...doubts].every((doubt) => state.doubts.has(doubt));
  if (!isConfirmed && state.pollsInDoubt < MOST_POLLS_IN_DOUBT) {
    return { state: { ...state, startupGrace, doubts, pollsInDoubt: state.pollsInDoubt + 1 }, findings: [] };
  }
  return {
    state: {
      ...agreed,
      changedAtMs: fingerprint === state.fingerprint ? state.changedAtMs : atMs,
      lastCompared: poll,
      losses: [...remembered, ...losses],
      deferred,
      startupGrace,
    },
    findings: due,
    rows,
  };
}

export function missPoll(state: WatchState, message: string): Step {
  const findings = state.isDown ? [] : [newFinding('kubelet-down', { node: state.baseline.node, value: message })];
  return { state: { ...state, isDown: true }, findings };
}

function answered(state: WatchState, { snapshot, atMs }: Poll): Step {
  const { node, kubeletStartedAt } = snapshot;
  const down =
    kubeletStartedAt === state.lastAnswer.kubeletStartedAt
      ? { state, findings: [] }
      : missPoll(state, 'The kubelet restarted between two polls.');
  const up = {
    node,
    value: formatDuration(atMs - state.lastAnswer.atMs),
    rebooted: hasRebooted(state.baseline, snapshot),
  };
  return {
    state: { ...state, lastAnswer: { atMs, kubeletStartedAt }, isDown: false },
    findings: [...down.findings, ...(down.state.isDown ? [newFinding('kubelet-up', up)] : [])],
  };
}

/** A poll without List still shows that the kubelet is back, or has restarted. */
export function stalePoll(state: WatchState, poll: Poll): Step {
  const isNews = state.isDown || poll.snapshot.kubeletStartedAt !== state.lastAnswer.kubeletStartedAt;
  const stale = { ...state, isStale: true };
  return isNews ? answered(stale, poll) : { state: stale, findings: [] };
}

/** While the kubelet cannot reach the API server, its missing pods are not reported as removed. */
function lacksApiServer({ baseline }: WatchState, snapshot: Snapshot): boolean {
  const hasRestarted = baseline.kubeletStartedAt !== snapshot.kubeletStartedAt;
  return hasRestarted && lacksApiServerPods(snapshot, awaitedPods(snapshot, baseline));
}

export function advanceWatch(state: WatchState, poll: Poll): Step {
  const step = answered(state, poll);
  if (lacksApiServer(state, poll.snapshot)) return step;
  // List may have been held back while the new kubelet was running. That time counts as waited.
  const waitedMs = Math.min(Math.max(0, kubeletAge(poll.snapshot) ?? 0), poll.atMs - state.lastAnswer.atMs);
  const next = compared(step.state, { ...poll, waitMs: poll.waitMs - waitedMs });
  return { ...next, findings: [...step.findings, ...next.findings] };
}

/** What is still pending when a watch ends. */
export function lastFindings({ deferred, lastAnswer }: WatchState): Finding[] {
  return [...deferred.pending.values()].flatMap(({ sinceMs, findings }) =>
    findings.map((finding) => ({
      ...finding,
      message: `${finding.message} It had lasted ${formatDuration(lastAnswer.atMs - sinceMs)} when the watch ended, and may pass by itself.`,
    })),
  );
}
