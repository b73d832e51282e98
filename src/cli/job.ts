// Every command that reads nodes runs through here, so that they all end alike.

import type { Coverage } from '../analysis/report/analysis.ts';
import type { NoteNames } from '../analysis/report/filter-typos.ts';
import { filterTypos } from '../analysis/report/filter-typos.ts';
import { remedyFor } from '../analysis/report/remedies.ts';
import { type Requirable, unmetRequirements } from '../analysis/report/requirements.ts';
import type { ReadOptions } from '../collect/request.ts';
import type { NodeSource, Source } from '../collect/source.ts';
import { shellWord } from '../model/phrases.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { Trouble } from '../model/trouble.ts';
import { eachNode, type Outcome } from '../workflows/each-node.ts';
import type { Invocation } from './command.ts';
import { type ExitStatus, TROUBLE } from './context.ts';
import type { FilterFlags, RequireFlags, SourceFlags } from './flags.ts';
import { reportTrouble } from './output.ts';
import { commandLine, filterOf } from './request.ts';

export interface Job<T extends Requirable> {
  source: Source;
  readOptions: ReadOptions;
  /** The command and its arguments, as a remedy repeats them. */
  words(outcome: Outcome<T>): (string | undefined)[];
  onNode(node: NodeSource, noteNames: NoteNames): Promise<T>;
  /** Prints the answer, and gives the status that it has if all was read. */
  conclude(outcome: Outcome<T>, remedyContext: RemedyContext): ExitStatus;
  /** What else went wrong. It is told after the answer. */
  troubles?(outcome: Outcome<T>): Trouble[];
}

/** After a pod list that was piped in and is not of this node, the host's name is probably not the Node's. */
function nodeToAskFor([first]: Coverage[], { extent }: Source, { request }: ReadOptions): string | null {
  return extent === 'node' && first?.node && !request.evidenceFiles.includes('-') ? shellWord(first.node) : null;
}

export async function runJob<T extends Requirable>(
  invocation: Invocation<SourceFlags & FilterFlags & RequireFlags>,
  job: Job<T>,
): Promise<ExitStatus> {
  const { flags, given, context } = invocation;
  const { source, readOptions } = job;
  const typos = filterTypos(filterOf(flags));
  const outcome = await eachNode(source, readOptions, (node) => job.onNode(node, typos.noteNames));
  const { results, failures } = outcome;
  // A remedy must not run the user's command again, and may be a `check`, which has no gates of a diff.
  const kept = given.filter(
    ([flag, value]) => flag !== '--run' && !(flag === '--require' && /^(restart|same-nodes)$/.test(value ?? '')),
  );
  const remedyContext = {
    ...commandLine(job.words(outcome), kept),
    sourceKind: source.sourceKind,
    node: nodeToAskFor(results, source, readOptions),
  };
  const status = job.conclude(outcome, remedyContext);

  for (const miss of typos.misses()) context.tell(miss);
  for (const { node, error } of failures) context.tell(`podres: node ${node}: ${error}`);
  const troubles = [
    ...(job.troubles?.(outcome) ?? []),
    ...unmetRequirements(flags.require ?? [], results, source.gaps ?? [], (name) => remedyFor(name, remedyContext)),
  ];
  for (const trouble of troubles) reportTrouble(context, trouble);
  return failures.length + troubles.length > 0 ? TROUBLE : status;
}
