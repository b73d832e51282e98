// A watch of the live nodes that the user chose, from the first look to the last.
import { setMaxListeners } from 'node:events';
import type { Basis } from '../analysis/analysis.ts';
import { diff } from '../analysis/diff.ts';
import { type Step, startWatch } from '../analysis/watch.ts';
import type { Clock } from '../model/clock.ts';
import type { Finding } from '../model/finding.ts';
import type { NodeFailure, Snapshot } from '../model/snapshot.ts';
import { Interrupted, Trouble } from '../model/trouble.ts';
import { type Look, type NodeReader, readerOf } from '../node/reader.ts';
import { eachNode } from './each-node.ts';
import { freshEvidence } from './given-evidence.ts';
import { LIVE, openBareSource, withAdded } from './open.ts';
import type { Reading } from './request.ts';
import { type NodeSource, readNode, type Source } from './source.ts';
import { watchFrom } from './watch.ts';

/** Each node keeps a kubectl running. */
const MOST_WATCHED_NODES = 50;

/** At Ctrl-C, a look that has taken this long is taken to hang. */
const HUNG_MS = 2000;

export interface Plan {
  intervalMs: number;
  forMs: number;
}

export interface Start {
  source: Pick<Source, 'extent' | 'gaps'>;
  snapshots: Snapshot[];
  /** What the findings on each node can rest on. */
  bases: Basis[];
  failures: NodeFailure[];
}

export interface Listener {
  start(first: Start): void;
  /** Each view that is believed. */
  see(snapshot: Snapshot): void;
  report(findings: Finding[], time: number): void;
}

/** Ctrl-C leaves a healthy kubelet the time for a last answer, and does not wait for one that hangs. */
function givingUp(reader: NodeReader, clock: Clock, signal: AbortSignal): NodeReader {
  return readerOf(
    () =>
      new Promise<Look>((resolve, reject) => {
        const hangsAtMs = clock.monotonic() + HUNG_MS;
        const answered = new AbortController();
        const giveUp = async (): Promise<void> => {
          await clock.sleep(hangsAtMs - clock.monotonic(), answered.signal);
          reject(new Interrupted('stopped before the kubelet answered'));
        };
        if (signal.aborted) void giveUp();
        else signal.addEventListener('abort', giveUp);
        void reader
          .look()
          .then(resolve, reject)
          .finally(() => {
            signal.removeEventListener('abort', giveUp);
            if (signal.aborted) answered.abort();
          });
      }),
  );
}

/** Gives the nodes whose state was unknown at the end. */
export async function watchSource(
  opened: Source,
  reading: Reading,
  plan: Plan,
  listener: Listener,
): Promise<(string | null)[]> {
  const { clock, interruption } = reading.surroundings;
  const signal = interruption();
  const endsAtMs = clock.monotonic() + plan.forMs;
  const nodes = opened.nodes.map((node) => ({ ...node, reader: givingUp(node.reader, clock, signal) }));
  const source = { ...opened, nodes };
  const { results, failures } = await eachNode(source, reading, async (node: NodeSource) => ({
    node,
    first: await readNode(node, source, { ...reading, signal }),
  }));
  const snapshots = results.map(({ first }) => first);
  listener.start({ source, snapshots, bases: snapshots.map((each) => diff(each, each)), failures });

  const onStep = ({ state, findings }: Step): void => {
    listener.see(state.baseline);
    listener.report(findings, clock.now());
  };
  const watch = { ...plan, waitMs: reading.request.waitMs, onStep, clock, endsAtMs, signal };
  const unknown = await Promise.all(
    results.map(async ({ node: { name, reader }, first }) =>
      (await watchFrom(startWatch(first, clock.monotonic()), { ...watch, reader })) ? [] : [name],
    ),
  );
  return unknown.flat();
}

export async function watchNodes(reading: Reading, plan: Plan, listener: Listener): Promise<(string | null)[]> {
  const { request, surroundings } = reading;
  const calls = new AbortController();
  setMaxListeners(0, calls.signal, surroundings.interruption());
  const stopOpening = (): void => calls.abort();
  surroundings.interruption().addEventListener('abort', stopOpening);
  const bare = await openBareSource(LIVE, { ...reading, signal: calls.signal });
  surroundings.interruption().removeEventListener('abort', stopOpening);
  try {
    if (bare.nodes.length > MOST_WATCHED_NODES) {
      throw new Trouble(
        `that is ${bare.nodes.length} nodes, and one watch takes up to ${MOST_WATCHED_NODES}`,
        'Choose fewer with --node-selector, or run `podres watch` on each node.',
      );
    }
    const source = withAdded(bare, await freshEvidence(request.evidenceFiles, bare.extent, surroundings));
    return await watchSource(source, reading, plan, listener);
  } finally {
    await Promise.all(bare.nodes.map(({ reader }) => reader.close()));
    calls.abort();
  }
}
