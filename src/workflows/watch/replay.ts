// The findings of a record: its entries go through the same steps as the polls that they come from.
import { join } from 'node:path';
import { checkNode } from '../../analysis/checks/run.ts';
import { diff } from '../../analysis/diff/index.ts';
import { isAlarm } from '../../analysis/incidents/facts.ts';
import {
  advanceWatch,
  lastFindings,
  missPoll,
  type Step,
  startWatch,
  type WatchState,
} from '../../analysis/watch/index.ts';
import { type Standing, standingFollower } from '../../analysis/watch/standing.ts';
import { pickNodes } from '../../collect/open.ts';
import { formatTime } from '../../collect/recording/time.ts';
import type { ReadOptions } from '../../collect/request.ts';
import { SMALLEST_STEP_MS } from '../../model/clock.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { kubeletAge } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { type History, historiesIn, lastWatched, type NodeHistory, readEntry } from '../../store/history.ts';
import { isOutage, timeOf } from '../../store/history-names.ts';
import { type JudgedStretch, knownPart } from '../../store/history-stretches.ts';
import type { Listener } from './poll.ts';

/** A new watch goes over this many entries again, to know what had been lost or was awaited. */
const ENTRIES_TO_RESUME = 50;

/** How much of the wait is left for a kubelet whose start nobody saw. */
export function waitLeft(snapshot: Snapshot, waitMs: number): number {
  return waitMs - Math.max(0, kubeletAge(snapshot) ?? waitMs);
}

function heardAt(state: WatchState, atMs: number): WatchState {
  return state.isDown ? state : { ...state, heard: { ...state.heard, atMs } };
}

/** The times of the entries by the record's last clock, so that a step neither ages a state nor runs backwards. */
function steadyTimes({ stretches }: History): Map<string, number> {
  const times = new Map<string, number>();
  let next = Number.POSITIVE_INFINITY;
  for (const { entries, until, laterStepMs } of [...stretches].reverse()) {
    const shiftMs = Math.min(laterStepMs, next - until);
    for (const entry of entries) times.set(entry, timeOf(entry) + shiftMs);
    if (entries[0]) next = timeOf(entries[0]) + shiftMs;
  }
  return times;
}

/** `shiftMs` takes the entries' times to the clock that the state is to go by. */
async function* stepsOf(
  history: History,
  { request, environment }: ReadOptions,
  shiftMs = 0,
): AsyncGenerator<Step & { time: number; atMs: number }, void> {
  const times = steadyTimes(history);
  let state: WatchState | undefined;
  for (const entry of history.entries) {
    const snapshot = await readEntry(history, entry).catch((error: unknown) => {
      if (!(error instanceof Trouble)) throw error;
      environment.tell(`${join(history.directory, entry)} was left out: ${error.message}.`);
    });
    if (!snapshot || (!state && isOutage(entry))) continue;
    const time = timeOf(entry);
    const atMs = (times.get(entry) ?? time) + shiftMs;
    let step: Step;
    if (!state) step = { state: startWatch(snapshot, atMs), findings: checkNode(snapshot).findings.filter(isAlarm) };
    else if (isOutage(entry))
      step = missPoll(heardAt(state, Date.parse(snapshot.capturedAt ?? '') + atMs - time), snapshot.caveats.join(' '));
    else step = advanceWatch(state, { snapshot, atMs, waitMs: waitLeft(snapshot, request.waitMs), isRecorded: true });
    state = step.state;
    yield { ...step, time, atMs };
  }
}

/** Where the last watch stopped, by the monotonic clock. */
export async function resume(history: History, readOptions: ReadOptions): Promise<WatchState | undefined> {
  const { clock } = readOptions.environment;
  const end = lastWatched(history);
  const shiftMs = clock.monotonic() - Math.max(clock.now(), end);
  const recent = { ...history, entries: history.entries.slice(-ENTRIES_TO_RESUME) };
  let state: WatchState | undefined;
  for await (const step of stepsOf(recent, readOptions, shiftMs)) state = step.state;
  return state && heardAt(state, end + shiftMs);
}

function unwatchedSentences({ stretches }: History): string[] {
  let previous: JudgedStretch | undefined;
  return stretches.flatMap(knownPart).flatMap((stretch) => {
    const before = previous;
    if (before?.series !== stretch.series || stretch.until > before.until) previous = stretch;
    if (!before) return [];
    const span = `from ${formatTime(before.until)} to ${formatTime(stretch.from)}`;
    const hasStepped =
      before.boot?.id === stretch.boot?.id && Math.abs(before.laterStepMs - stretch.laterStepMs) > SMALLEST_STEP_MS;
    if (hasStepped || (before.series !== stretch.series && before.until > stretch.from))
      return `The clock was set, and the record goes ${span}.`;
    if (stretch.from <= before.until + 1 || stretch.markers.length === 0) return [];
    return `Nobody was watching ${span}${stretch.isDoubtful && !before.isDoubtful ? ', or the clock was set' : ''}.`;
  });
}

function chosenHistories(directory: string, { request }: ReadOptions): NodeHistory[] {
  const nodes = historiesIn(directory).map((history) => ({ ...history, name: history.node }));
  if (nodes.length === 0)
    throw new Trouble(`there is no record in ${directory}`, '`podres watch --record DIR` makes one.');
  return pickNodes({ extent: nodes[0]?.node === null ? 'node' : 'fleet', nodes }, request.nodes).nodes;
}

/** Gives the time that the record covers, in words. */
export async function replayRecord(directory: string, readOptions: ReadOptions, listener: Listener): Promise<string> {
  const histories = chosenHistories(directory, readOptions);
  const reports: { findings: Finding[]; standing: Standing | null; time: number; atMs: number }[] = [];
  const extent = histories.length > 1 ? 'fleet' : 'node';
  const snapshots: Snapshot[] = [];
  for (const history of histories) {
    const { value: first } = await stepsOf(history, readOptions).next();
    if (first) snapshots.push(first.state.baseline);
  }
  if (snapshots.length === 0) throw new Trouble(`no entry in ${directory} can be read`, 'Copy the record again.');
  listener.start({ source: { extent }, snapshots, coverages: snapshots.map((each) => diff(each, each)), failures: [] });
  for (const history of histories) {
    for (const sentence of unwatchedSentences(history))
      readOptions.environment.tell(extent === 'fleet' ? `${history.node}: ${sentence}` : sentence);
    const standingAfter = standingFollower();
    let last: WatchState | undefined;
    for await (const { state, findings, time, atMs } of stepsOf(history, readOptions)) {
      listener.see(state.baseline);
      reports.push({ findings, standing: standingAfter({ state, findings }), time, atMs });
      last = state;
    }
    const end = lastWatched(history);
    if (!last) continue;
    const findings = lastFindings(heardAt(last, end));
    reports.push({ findings, standing: standingAfter({ state: last, findings }), time: end, atMs: end });
  }
  reports.sort((a, b) => a.atMs - b.atMs);
  for (const { findings, time, standing } of reports) listener.report(findings, time, standing);
  return `from ${formatTime(reports[0]?.time ?? 0)} to ${formatTime(reports.at(-1)?.time ?? 0)}`;
}
