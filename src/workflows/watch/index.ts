// A watch of the live nodes that the user chose, from the first look to the last.
import { setMaxListeners } from 'node:events';
import { checkNode, newOrGrown } from '../../analysis/checks/run.ts';
import { diff } from '../../analysis/diff/index.ts';
import { isAlarm } from '../../analysis/incidents/facts.ts';
import type { Analysis, Coverage } from '../../analysis/report/analysis.ts';
import { isSettled, type Step, startWatch } from '../../analysis/watch/index.ts';
import { standingFollower } from '../../analysis/watch/standing.ts';
import { freshEvidence } from '../../collect/file/given-evidence.ts';
import { LIVE, openBareSource, withAdded } from '../../collect/open.ts';
import { type NodeReader, type ReadResult, readerOf } from '../../collect/reader.ts';
import type { ReadOptions } from '../../collect/request.ts';
import type { NodeSource, Source } from '../../collect/source.ts';
import { failedReadsOf } from '../../model/api-server.ts';
import type { Clock } from '../../model/clock.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Interrupted, Trouble } from '../../model/trouble.ts';
import { confirmed } from '../confirm.ts';
import { eachNode } from '../each-node.ts';
import { readNode } from '../read-node.ts';
import { type Listener, watchFrom } from './poll.ts';
import { openRecorder, prepareDirectory, type RecorderOptions } from './recorder.ts';

/** Each node keeps a kubectl running. */
const MOST_WATCHED_NODES = 50;

/** At Ctrl-C, a look that has taken this long is taken to hang. */
const HUNG_MS = { local: 2000, cluster: 5000 };

export interface Plan {
  intervalMs: number;
  forMs: number;
  recording: RecorderOptions | null;
}

export interface WatchEnd {
  /** The nodes whose state was unknown at the end. */
  unknown: string[];
  /** A record could not be written at the end. */
  isUnrecorded: boolean;
  lastReads: Pick<Coverage, 'node' | 'failedReads'>[];
}

/** Ctrl-C leaves a healthy kubelet the time for a last answer, and does not wait for one that hangs. */
function givingUp(reader: NodeReader, hungMs: number, clock: Clock, signal: AbortSignal): NodeReader {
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
          .look(isUrgent)
          // Ctrl-C in a terminal ends kubectl too.
          .catch((error: unknown) => (error instanceof Interrupted ? reader.look() : Promise.reject(error)))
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
  const nodes = opened.nodes.map((node) => ({ ...node, reader: givingUp(node.reader, hungMs, clock, signal) }));
  const source = { ...opened, nodes };
  const { results, failures } = await eachNode(source, readOptions, async (node: NodeSource) => {
    const read = (): Promise<Snapshot> => readNode(node, source, { ...readOptions, signal });
    const analyse = (snapshot: Snapshot): Analysis & { snapshot: Snapshot } => ({ ...checkNode(snapshot), snapshot });
    const { snapshot: first, findings } = await confirmed(async () => analyse(await read()), source, {
      ...readOptions,
      signal,
    });
    const recorder =
      recording && (await openRecorder({ name: node.name, first }, { ...recording, intervalMs }, readOptions));
    return { node, first, recorder, present: findings.filter(isAlarm) };
  });
  if (results.length === 0 && failures[0])
    throw new Trouble(`no node could be read; node ${failures[0].node}: ${failures[0].error}`);
  const snapshots = results.map(({ first }) => first);
  listener.start({ source, snapshots, coverages: snapshots.map((each) => diff(each, each)), failures });

  const follow = async ({
    node: { name, reader },
    first,
    recorder,
    present,
  }: (typeof results)[number]): Promise<WatchEnd> => {
    const standingAfter = standingFollower();
    // Told first and saved second: a recorder that is killed between the two tells it again, and loses nothing.
    const onStep = (step: Step): void => {
      listener.see(step.state.baseline);
      listener.report(step.findings, clock.now(), standingAfter(step));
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
        `that is ${bare.nodes.length} nodes, and one watch takes up to ${MOST_WATCHED_NODES}`,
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
