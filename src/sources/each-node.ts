import { CLEAR_LINE, type Context } from '../cli/context.ts';
import { mapPooled } from '../cluster/pool.ts';
import type { NodeFailure, Snapshot } from '../model/snapshot.ts';
import { Interrupted, inOneLine, Trouble } from '../model/trouble.ts';
import { progressBar } from '../render/messages.ts';
import type { NodeSource, Source } from './source.ts';

export interface Outcome<T> {
  results: T[];
  failures: NodeFailure[];
}

/** Among many nodes, one that fails is named and the rest go on. A lone node's failure is the command's. */
export async function eachNode<T>(
  source: Source,
  context: Context,
  job: (node: NodeSource) => Promise<T>,
): Promise<Outcome<T>> {
  const { nodes, isFleet, isLive, concurrency } = source;
  const showsBar = isFleet && isLive && context.stderr.columns() !== null;
  const counts = { done: 0, failed: 0 };
  const draw = (): void => context.stderr.write(CLEAR_LINE + progressBar(counts.done, counts.failed, nodes.length));
  if (showsBar) draw();

  const outcomes = await mapPooled(nodes, concurrency, async (node): Promise<Outcome<T>> => {
    try {
      return { results: [await job(node)], failures: [] };
    } catch (error) {
      if (!(error instanceof Trouble) || error instanceof Interrupted || node.name === null) throw error;
      if (!isFleet) throw new Trouble(`node ${node.name}: ${error.message}`, error.advice);
      counts.failed++;
      return { results: [], failures: [{ node: node.name, error: inOneLine(error) }] };
    } finally {
      counts.done++;
      if (showsBar) draw();
    }
  });
  if (showsBar) context.stderr.write(CLEAR_LINE);
  return {
    results: outcomes.flatMap(({ results }) => results),
    failures: outcomes.flatMap(({ failures }) => failures),
  };
}

/** For the commands that are about pods, of which an allocatable reply says nothing. */
export async function readPods(node: NodeSource): Promise<Snapshot> {
  const snapshot = await node.read();
  if (snapshot.reports.length > 0) return snapshot;
  throw new Trouble(
    'the source is an allocatable reply, which does not say who holds what',
    'Give it as evidence, with --with FILE, beside a live node, a List reply or a checkpoint.',
  );
}
