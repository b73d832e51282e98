// Runs a watch on the chosen live nodes: the first check, the polls and the end.
import { setMaxListeners } from 'node:events';
import { checkNode } from '../../analysis/checks/run.ts';
import { differenceOf, newOrGrown } from '../../analysis/diff/diff.ts';
import type { Analysis, Coverage } from '../../analysis/report/analysis.ts';
import { freshEvidence } from '../../collect/file/given-evidence.ts';
import { LIVE, openBareSource, withAdded } from '../../collect/open.ts';
import type { ReadOptions } from '../../collect/request.ts';
import { type NodeReader, type NodeSource, type ReadResult, readerOf, type Source } from '../../collect/source.ts';
import { failedReadsOf } from '../../model/api-server.ts';
import type { Clock } from '../../model/clock.ts';
import { isAlarm } from '../../model/finding.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Interrupted, Trouble } from '../../model/trouble.ts';
import { compare } from '../../view/comparison.ts';
import { viewOf } from '../../view/node-view.ts';
import { eachNode } from '../each-node.ts';
import { confirmed, readNode, withLog } from '../read-node.ts';
import { type Listener, standingTracker } from './incidents.ts';
import { openRecorder, prepareDirectory, type RecorderOptions } from './recorder.ts';
import {
  advanceWatch,
  isSettled,
  lastFindings,
  missPoll,
  type Step,
  stalePoll,
  startWatch,
  type WatchState,
} from './state.ts';

/** Each node keeps a kubectl running. */
const MOST_WATCHED_NODES = 50;

/** After Ctrl-C, a read that has taken this long is abandoned. */
const HUNG_MS = { local: 2000, cluster: 5000 };

interface Plan {
  intervalMs: number;
  forMs: number;
  recording: RecorderOptions | null;
}

interface WatchEnd {
  /** The nodes whose state was unknown at the end. */
  unknown: string[];
  /** The end of the recording could not be written. */
  isUnrecorded: boolean;
  lastReads: Pick<Coverage, 'node' | 'failedReads'>[];
}

/** After Ctrl-C, a healthy kubelet gets time for a last answer, but one that hangs is not waited for. */
function interruptible(reader: NodeReader, hungMs: number, clock: Clock, signal: AbortSignal): NodeReader {
  return readerOf(
    (isUrgent?: boolean) =>
      new Promise<ReadResult>((resolve, reject) => {
        const hangsAtMs = clock.monotonic() + hungMs;
        const answered = new AbortController();
        const giveUp = async (): Promise<void> => {
          await clock.sleep(hangsAtMs - clock.monotonic(), answered.signal);
          reject(new Interrupted('stopped before the kubelet answered'));
        };
        if (signal.aborted) void giveUp();
        else signal.addEventListener('abort', giveUp);
        void reader
          .read(isUrgent)
          // Ctrl-C in a terminal ends kubectl too.
          .catch((error: unknown) => (error instanceof Interrupted ? reader.read() : Promise.reject(error)))
          .then(resolve, reject)
          .finally(() => {
            signal.removeEventListener('abort', giveUp);
            if (signal.aborted) answered.abort();
          });
      }),
  );
}

export async function watchSource(
  opened: Source,
  readOptions: ReadOptions,
  { intervalMs, forMs, recording }: Plan,
  listener: Listener,
): Promise<WatchEnd> {
  const { clock, interruption } = readOptions.environment;
  const signal = interruption();
  const endsAtMs = clock.monotonic() + forMs;
  const hungMs = HUNG_MS[opened.sourceKind === 'cluster' ? 'cluster' : 'local'];
  const nodes = opened.nodes.map((node) => ({ ...node, reader: interruptible(node.reader, hungMs, clock, signal) }));
  const source = { ...opened, nodes };
  const { results, failures } = await eachNode(source, readOptions, async (node: NodeSource) => {
    const options = { ...readOptions, signal };
    const check = async (): Promise<Analysis & { snapshot: Snapshot }> => {
      const snapshot = await readNode(node, source, options);
      return { ...checkNode(viewOf(await withLog(snapshot, node, options))), snapshot };
    };
    const { snapshot: first, findings } = await confirmed(check, source, options);
    const recorder =
      recording && (await openRecorder({ name: node.name, first }, { ...recording, intervalMs }, readOptions));
    return { node, first, recorder, present: findings.filter(isAlarm) };
  });
  if (results.length === 0 && failures[0])
    throw new Trouble(`no node could be read; node ${failures[0].node}: ${failures[0].error}`);
  const snapshots = results.map(({ first }) => first);
  const coverages = snapshots.map((each) => differenceOf(compare(each, each)));
  listener.start({ source, snapshots, coverages, failures });
  const follow = async ({ node, first, recorder, present }: (typeof results)[number]): Promise<WatchEnd> => {
    const { name, reader } = node;
    const standingAfter = standingTracker();
    // Report first and save second. If podres is killed in between, the step is reported again and nothing is lost.
    const onStep = (step: Step): void => {
      listener.see(step.state.baseline);
      listener.report(step.findings, clock.now(), standingAfter(step), step.rows);
      recorder?.note(step);
    };
    const step = recorder?.first ?? { state: startWatch(first, clock.monotonic()), findings: [] };
    onStep({ ...step, findings: [...step.findings, ...newOrGrown(present, () => step.findings)] });
    const watch = { reader, onStep, intervalMs, waitMs: readOptions.request.waitMs, clock, endsAtMs, signal };
    const last = await watchFrom(step.state, watch);
    return {
      unknown: isSettled(last) ? [] : [name ?? 'this node'],
      isUnrecorded: recorder?.close() === false,
      lastReads: [{ node: name, failedReads: failedReadsOf(last.baseline) }],
    };
  };
  const ends = await Promise.all(results.map(follow));
  return {
    unknown: ends.flatMap(({ unknown }) => unknown),
    isUnrecorded: ends.some(({ isUnrecorded }) => isUnrecorded),
    lastReads: ends.flatMap(({ lastReads }) => lastReads),
  };
}

export async function watchNodes(readOptions: ReadOptions, plan: Plan, listener: Listener): Promise<WatchEnd> {
  const { request, environment } = readOptions;
  if (plan.recording) prepareDirectory(plan.recording.directory, readOptions);
  const calls = new AbortController();
  setMaxListeners(0, calls.signal, environment.interruption());
  const stopOpening = (): void => calls.abort();
  environment.interruption().addEventListener('abort', stopOpening);
  const bare = await openBareSource(LIVE, { ...readOptions, signal: calls.signal });
  environment.interruption().removeEventListener('abort', stopOpening);
  try {
    if (bare.nodes.length > MOST_WATCHED_NODES) {
      throw new Trouble(
        `${bare.nodes.length} nodes were chosen, but one watch can follow at most ${MOST_WATCHED_NODES}`,
        'Choose fewer with --node-selector, or run `podres watch` on each node.',
      );
    }
    const source = withAdded(bare, await freshEvidence(request.evidenceFiles, bare.extent, environment));
    return await watchSource(source, readOptions, plan, listener);
  } finally {
    calls.abort();
    await Promise.all(bare.nodes.map(({ reader }) => reader.close()));
  }
}

/** At the end, a change that was seen only once gets its second poll after this long at most. */
const LAST_CONFIRMATION_MS = 500;

/** On a node that keeps changing, a watch runs at most this long past its end. */
const LONGEST_OVERTIME_MS = 15_000;

interface Watch {
  reader: NodeReader;
  onStep(step: Step): void;
  intervalMs: number;
  waitMs: number;
  clock: Clock;
  /** When it is over, by the monotonic clock. */
  endsAtMs: number;
  /** Ctrl-C. */
  signal: AbortSignal;
}

async function poll(state: WatchState, { reader, clock, waitMs, signal, endsAtMs }: Watch): Promise<Step> {
  try {
    const { snapshot, isStale } = await reader.read(signal.aborted || clock.monotonic() >= endsAtMs);
    const answer = { snapshot, atMs: clock.monotonic(), waitMs };
    return isStale ? stalePoll(state, answer) : advanceWatch({ ...state, isStale: false }, answer);
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const missed = missPoll(state, `No answer: ${error.message}.`);
    return error instanceof Interrupted ? { ...missed, findings: [] } : missed;
  }
}

/** Polls one kubelet until the end, also through outages. Returns the last state. */
async function watchFrom(first: WatchState, watch: Watch): Promise<WatchState> {
  const { clock, signal, intervalMs, endsAtMs } = watch;
  let state = first;
  const pollAfter = async (ms: number, until?: AbortSignal): Promise<void> => {
    await clock.sleep(ms, until);
    const step = await poll(state, watch);
    state = step.state;
    watch.onStep(step);
  };
  const isUndecided = (): boolean =>
    !state.isDown &&
    (state.doubts.size > 0 ||
      (!signal.aborted && (state.isStale || (state.deferred.pending.size > 0 && isSettled(state)))));

  // The end cuts a sleep short, so the last poll covers the time up to it.
  do await pollAfter(Math.min(intervalMs, endsAtMs - clock.monotonic()), signal);
  while (!signal.aborted && clock.monotonic() < endsAtMs);
  const latestMs = clock.monotonic() + LONGEST_OVERTIME_MS;
  while (isUndecided() && clock.monotonic() < latestMs) await pollAfter(Math.min(intervalMs, LAST_CONFIRMATION_MS));
  watch.onStep({ state, findings: lastFindings(state) });
  return state;
}
