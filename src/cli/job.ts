// Runs a command on each node, and then reports failures and picks the exit status in the same way for all commands.
import { remedyFor } from '../analysis/report/remedies.ts';
import { type Requirable, unmetRequirements } from '../analysis/report/requirements.ts';
import type { ReadOptions } from '../collect/request.ts';
import type { NodeSource, Source } from '../collect/source.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import { type ExitStatus, FINE, TROUBLE, type Trouble } from '../model/trouble.ts';
import { eachNode, type Outcome } from '../workflows/each-node.ts';
import { failedReadTrouble } from '../workflows/failed-reads.ts';
import { filterTypos, type RememberNames } from '../workflows/filter-typos.ts';
import type { Invocation } from './command.ts';
import type { FilterFlags, RequireFlags, SourceFlags } from './flags.ts';
import { reportTrouble } from './output.ts';
import { remedyContextOf } from './remedy-context.ts';
import { filterOf } from './request.ts';

export interface Finished<T> extends Outcome<T> {
  source: Source;
  remedyContext: RemedyContext;
  /** A `--require` is unmet, so the run ends with status 2 after the result. */
  hasTrouble: boolean;
}

interface Job<T extends Requirable> {
  source: Source;
  readOptions: ReadOptions;
  /** What suggested commands repeat, if not the command and arguments that were typed. */
  commandLine?(outcome: Outcome<T>): (string | undefined)[];
  onNode(node: NodeSource, rememberNames: RememberNames): Promise<T>;
  /** Prints the result. Returns the exit status that applies if every read succeeded. */
  conclude(finished: Finished<T>): ExitStatus | Promise<ExitStatus>;
  /** Status 1 means "not found". That cannot be trusted after a failed read, so it then becomes 2. */
  reportsAbsence?: true;
  /** Further errors, printed after the result. */
  troubles?(outcome: Outcome<T>): Trouble[];
}

export async function runJob<T extends Requirable>(
  invocation: Invocation<SourceFlags & FilterFlags & RequireFlags>,
  job: Job<T>,
): Promise<ExitStatus> {
  const { flags, typedFlags, context } = invocation;
  const { source, readOptions } = job;
  const typos = filterTypos(filterOf(flags));
  const outcome = await eachNode(source, readOptions, (node) => job.onNode(node, typos.rememberNames));
  const { results, failures } = outcome;
  const { request } = readOptions;
  const commandLine = job.commandLine?.(outcome) ?? invocation.commandLine;
  const remedyContext = remedyContextOf({ commandLine, typedFlags, source, request, results });
  const unmet = unmetRequirements(flags.require ?? [], results, source.gaps ?? [], (name) =>
    remedyFor(name, remedyContext),
  );
  const status = await job.conclude({ ...outcome, source, remedyContext, hasTrouble: unmet.length > 0 });

  for (const miss of typos.misses()) context.notify(miss);
  for (const { node, error } of failures) context.notify(`podres: node ${node}: ${error}`);
  const troubles = [...(job.troubles?.(outcome) ?? []), ...unmet];
  const isLive = source.sourceKind !== 'file' || request.noAgent;
  if (isLive && troubles.length === 0 && (status === FINE || job.reportsAbsence))
    troubles.push(...failedReadTrouble(results, request));
  for (const trouble of troubles) reportTrouble(context, trouble);
  return failures.length + troubles.length > 0 ? TROUBLE : status;
}
