import pMap from 'p-map';
import type { ReadOptions } from '../collect/request.ts';
import type { NodeSource, Source } from '../collect/source.ts';
import type { NodeFailure } from '../model/schema/snapshot.ts';
import { Interrupted, inOneLine, Trouble } from '../model/trouble.ts';

/** So many nodes that need no call are read before anyone would wonder. */
const MOST_AT_A_GLANCE = 100;

export interface Outcome<T> {
  results: T[];
  failures: NodeFailure[];
}

/** Among many nodes, one that fails is named and the rest go on. A lone node's failure is the command's. */
export async function eachNode<T>(
  { nodes, extent, sourceKind }: Source,
  { request, environment }: ReadOptions,
  job: (node: NodeSource) => Promise<T>,
): Promise<Outcome<T>> {
  const isSlow = extent === 'fleet' && (sourceKind === 'cluster' || nodes.length > MOST_AT_A_GLANCE);
  const showProgress = isSlow ? environment.showProgress : (): void => {};
  const progress = { done: 0, failed: 0, total: nodes.length };
  showProgress(progress);

  const outcomeOf = async (node: NodeSource): Promise<Outcome<T>> => {
    try {
      return { results: [await job(node)], failures: [] };
    } catch (error) {
      if (!(error instanceof Trouble) || error instanceof Interrupted || node.name === null) throw error;
      if (extent === 'node') throw new Trouble(`node ${node.name}: ${error.message}`, error.advice);
      progress.failed++;
      return { results: [], failures: [{ node: node.name, error: inOneLine(error) }] };
    } finally {
      await node.reader.close();
      progress.done++;
      showProgress(progress);
    }
  };
  // Saved nodes one at a time: reading them is all CPU, and each is dropped before the next is parsed.
  const outcomes = await pMap(nodes, outcomeOf, { concurrency: sourceKind === 'file' ? 1 : request.concurrency });
  showProgress(null);
  return {
    results: outcomes.flatMap(({ results }) => results),
    failures: outcomes.flatMap(({ failures }) => failures),
  };
}
