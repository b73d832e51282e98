// Every command that reads nodes runs through here, so that they all end alike.
import { remedyFor } from '../analysis/report/remedies.ts';
import { type Requirable, unmetRequirements } from '../analysis/report/requirements.ts';
import type { ReadOptions } from '../collect/request.ts';
import type { NodeSource, Source } from '../collect/source.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import { type ExitStatus, FINE, TROUBLE, type Trouble } from '../model/trouble.ts';
import { eachNode, type Outcome } from '../workflows/each-node.ts';
import { failedReadTrouble } from '../workflows/failed-reads.ts';
import { filterTypos, type NoteNames } from '../workflows/filter-typos.ts';
import type { Invocation } from './command.ts';
import type { FilterFlags, RequireFlags, SourceFlags } from './flags.ts';
import { reportTrouble } from './output.ts';
import { remedyContextOf } from './remedy-context.ts';
import { filterOf } from './request.ts';

export interface Job<T extends Requirable> {
  source: Source;
  readOptions: ReadOptions;
  /** The command and its arguments, as a remedy repeats them. */
  words(outcome: Outcome<T>): (string | undefined)[];
  onNode(node: NodeSource, noteNames: NoteNames): Promise<T>;
  /** Prints the answer, and gives the status that it has if all was read. */
  conclude(outcome: Outcome<T>, remedyContext: RemedyContext, hasTrouble: boolean): ExitStatus | Promise<ExitStatus>;
  /** Its status 1 says that something was not found, which a source that failed may have had. */
  reportsAbsence?: true;
  /** What else went wrong. It is told after the answer. */
  troubles?(outcome: Outcome<T>): Trouble[];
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
  const remedyContext = remedyContextOf({
    words: job.words(outcome),
    given,
    source,
    request: readOptions.request,
    results,
  });
  const unmet = unmetRequirements(flags.require ?? [], results, source.gaps ?? [], (name) =>
    remedyFor(name, remedyContext),
  );
  const status = await job.conclude(outcome, remedyContext, unmet.length > 0);

  for (const miss of typos.misses()) context.tell(miss);
  for (const { node, error } of failures) context.tell(`podres: node ${node}: ${error}`);
  const troubles = [...(job.troubles?.(outcome) ?? []), ...unmet];
  const isLive = source.sourceKind !== 'file' || readOptions.request.noAgent;
  if (isLive && troubles.length === 0 && (status === FINE || job.reportsAbsence))
    troubles.push(...failedReadTrouble(results, readOptions.request));
  for (const trouble of troubles) reportTrouble(context, trouble);
  return failures.length + troubles.length > 0 ? TROUBLE : status;
}
