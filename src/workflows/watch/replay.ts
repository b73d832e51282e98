// Replays a recording. Its entries go through the same steps as live polls, and so give the same findings.
import { join } from 'node:path';
import { checkNode } from '../../analysis/checks/run.ts';
import { differenceOf } from '../../analysis/diff/diff.ts';
import { pickNodes } from '../../collect/open.ts';
import { formatTime } from '../../collect/recording.ts';
import type { ReadOptions } from '../../collect/request.ts';
import { msOf, SMALLEST_STEP_MS } from '../../model/clock.ts';
import { isAlarm } from '../../model/finding.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { kubeletAge } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import {
  isOutage,
  type JudgedStretch,
  knownPart,
  lastWatched,
  type NodeRecording,
  type Recording,
  readEntry,
  recordingsIn,
  timeOf,
} from '../../store/recording.ts';
import { compare } from '../../view/comparison.ts';
import { viewOf } from '../../view/node-view.ts';
import { type Listener, type Standing, standingTracker } from './incidents.ts';
import { advanceWatch, lastFindings, missPoll, type Step, startWatch, type WatchState } from './state.ts';

/** A new watch replays this many entries, to learn what had been lost or was still awaited. */
const ENTRIES_TO_RESUME = 50;

/** How much of the wait is left for a kubelet that started while podres was not watching. */
export function waitLeft(snapshot: Snapshot, waitMs: number): number {
  return waitMs - Math.max(0, kubeletAge(snapshot) ?? waitMs);
}

function answeredAt(state: WatchState, atMs: number): WatchState {
  return state.isDown ? state : { ...state, lastAnswer: { ...state.lastAnswer, atMs } };
}

/**
 * The entries' times, converted to the recording's last clock, so that setting the clock does not distort durations.
 */
function steadyTimes({ stretches }: Recording): Map<string, number> {
  const times = new Map<string, number>();
  let next = Number.POSITIVE_INFINITY;
  for (const { entries, until, laterStepMs } of [...stretches].reverse()) {
    const shiftMs = Math.min(laterStepMs, next - until);
    for (const entry of entries) times.set(entry, timeOf(entry) + shiftMs);
    if (entries[0]) next = timeOf(entries[0]) + shiftMs;
  }
  return times;
}

/** `shiftMs` is added to the entries' times, to convert them to the caller's clock. */
async function* stepsOf(
  recording: Recording,
  { request, environment }: ReadOptions,
  shiftMs = 0,
): AsyncGenerator<Step & { time: number; atMs: number }, void> {
  const times = steadyTimes(recording);
  let state: WatchState | undefined;
  for (const entry of recording.entries) {
    const snapshot = await readEntry(recording, entry).catch((error: unknown) => {
      if (!(error instanceof Trouble)) throw error;
      environment.notify(`${join(recording.directory, entry)} was left out: ${error.message}.`);
    });
    if (!snapshot || (!state && isOutage(entry))) continue;
    const time = timeOf(entry);
    const atMs = (times.get(entry) ?? time) + shiftMs;
    let step: Step;
    if (!state)
      step = { state: startWatch(snapshot, atMs), findings: checkNode(viewOf(snapshot)).findings.filter(isAlarm) };
    else if (isOutage(entry))
      step = missPoll(answeredAt(state, msOf(snapshot.capturedAt) + atMs - time), snapshot.caveats.join(' '));
    else step = advanceWatch(state, { snapshot, atMs, waitMs: waitLeft(snapshot, request.waitMs), isRecorded: true });
    state = step.state;
    yield { ...step, time, atMs };
  }
}

/** Where the last watch stopped, by the monotonic clock. */
export async function resume(recording: Recording, readOptions: ReadOptions): Promise<WatchState | undefined> {
  const { clock } = readOptions.environment;
  const end = lastWatched(recording);
  const shiftMs = clock.monotonic() - Math.max(clock.now(), end);
  const recent = { ...recording, entries: recording.entries.slice(-ENTRIES_TO_RESUME) };
  let state: WatchState | undefined;
  for await (const step of stepsOf(recent, readOptions, shiftMs)) state = step.state;
  return state && answeredAt(state, end + shiftMs);
}

function unwatchedSentences({ stretches }: Recording): string[] {
  let previous: JudgedStretch | undefined;
  return stretches.flatMap(knownPart).flatMap((stretch) => {
    const before = previous;
    if (before?.series !== stretch.series || stretch.until > before.until) previous = stretch;
    if (!before) return [];
    const span = `from ${formatTime(before.until)} to ${formatTime(stretch.from)}`;
    const hasStepped =
      before.boot?.id === stretch.boot?.id && Math.abs(before.laterStepMs - stretch.laterStepMs) > SMALLEST_STEP_MS;
    if (hasStepped || (before.series !== stretch.series && before.until > stretch.from))
      return `The clock was set, so the recording jumps ${span}.`;
    if (stretch.from <= before.until + 1 || stretch.markers.length === 0) return [];
    return `Nothing was recorded ${span}${stretch.isDoubtful && !before.isDoubtful ? ', or the clock was set' : ''}.`;
  });
}

function chosenRecordings(directory: string, { request }: ReadOptions): NodeRecording[] {
  const nodes = recordingsIn(directory).map((recording) => ({ ...recording, name: recording.node }));
  if (nodes.length === 0)
    throw new Trouble(`there is no recording in ${directory}`, '`podres watch --record DIR` makes one.');
  return pickNodes({ extent: nodes[0]?.node === null ? 'node' : 'fleet', nodes }, request.nodes).nodes;
}

/** Returns the time span of the recording, as text. */
export async function replayRecord(directory: string, readOptions: ReadOptions, listener: Listener): Promise<string> {
  const recordings = chosenRecordings(directory, readOptions);
  const reports: (Omit<Step, 'state'> & { standing: Standing | null; time: number; atMs: number })[] = [];
  const extent = recordings.length > 1 ? 'fleet' : 'node';
  const snapshots: Snapshot[] = [];
  for (const recording of recordings) {
    const { value: first } = await stepsOf(recording, readOptions).next();
    if (first) snapshots.push(first.state.baseline);
  }
  if (snapshots.length === 0) throw new Trouble(`no entry in ${directory} can be read`, 'Copy the recording again.');
  const coverages = snapshots.map((each) => differenceOf(compare(each, each)));
  listener.start({ source: { extent }, snapshots, coverages, failures: [] });
  for (const recording of recordings) {
    for (const sentence of unwatchedSentences(recording))
      readOptions.environment.notify(extent === 'fleet' ? `${recording.node}: ${sentence}` : sentence);
    const standingAfter = standingTracker();
    let last: WatchState | undefined;
    for await (const { state, findings, rows, time, atMs } of stepsOf(recording, readOptions)) {
      listener.see(state.baseline);
      reports.push({ findings, rows, standing: standingAfter({ state, findings }), time, atMs });
      last = state;
    }
    const end = lastWatched(recording);
    if (!last) continue;
    const findings = lastFindings(answeredAt(last, end));
    reports.push({ findings, standing: standingAfter({ state: last, findings }), time: end, atMs: end });
  }
  reports.sort((a, b) => a.atMs - b.atMs);
  for (const { findings, time, standing, rows } of reports) listener.report(findings, time, standing, rows);
  return `from ${formatTime(reports[0]?.time ?? 0)} to ${formatTime(reports.at(-1)?.time ?? 0)}`;
}
