// Runs a job on every node of a source, with a progress bar.

import pMap from 'p-map';
import type { ReadOptions } from '../collect/request.ts';
import type { NodeSource, Source } from '../collect/source.ts';
import type { NodeFailure } from '../model/schema/snapshot.ts';
import { Interrupted, inOneLine, Trouble } from '../model/trouble.ts';

/** Up to this many saved nodes are read too quickly to need a progress bar. */
const MOST_WITHOUT_PROGRESS = 100;

export interface Outcome<T> {
  results: T[];
  failures: NodeFailure[];
}

/** With several nodes, a failure is recorded and the rest go on. With one node, the failure is thrown. */
export async function eachNode<T>(
  { nodes, extent, sourceKind }: Source,
  { request, environment }: ReadOptions,
  job: (node: NodeSource) => Promise<T>,
): Promise<Outcome<T>> {
  const isSlow = extent === 'fleet' && (sourceKind === 'cluster' || nodes.length > MOST_WITHOUT_PROGRESS);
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
