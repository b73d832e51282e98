import { Argument } from 'commander';
import { check as checkNode } from '../../analysis/check.ts';
import { sum } from '../../model/collections.ts';
import { counted } from '../../model/phrases.ts';
import { eachNode, readPods } from '../../sources/each-node.ts';
import { openSource } from '../../sources/open.ts';
import { everything } from '../../sources/source.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import type { Status } from '../context.ts';
import { filterAudit } from '../filter-audit.ts';
import {
  clusterFlags,
  failOnFlag,
  filterFlags,
  filterOf,
  kubeletFlags,
  outputFlags,
  type ReportFlags,
  repeatableFlag,
} from '../flags.ts';
import { commandFor, hidesFindings, nodesSentence, printReport, reportOf } from '../reporting.ts';

type Flags = ReportFlags & { expect?: string[] };

async function check({ args: [text], flags, context }: Invocation<Flags>): Promise<Status> {
  const source = await openSource(text, flags, everything(), context);
  const audit = filterAudit(filterOf(flags));
  const outcome = await eachNode(source, context, async (node) =>
    checkNode(audit.see(await readPods(node)), flags.expect),
  );
  audit.tell(context);
  const report = reportOf(outcome, flags, commandFor('check', [text], flags));
  const pods = counted(sum(outcome.results.map(({ podCount }) => podCount)), 'pod');
  const facts = {
    hidden: hidesFindings(outcome, report),
    allClear: `Nothing wrong found among ${pods}.`,
    context: source.isFleet ? [nodesSentence(outcome, report, 'checked')] : [],
  };
  return printReport(context, flags, report, facts, source.isFleet);
}

export const checkCommand: CommandSpec<Flags> = {
  name: 'check',
  summary: 'say what is wrong in one view of a node',
  description: 'Say what is wrong in one view of a node. A pod list lets it tell finished, failed and starved pods.',
  examples: [
    'podres check',
    'kubectl get pods -A -o json | podres check --with -',
    "podres check build-log.txt --expect 'widget-suite-*/*'",
    'podres check /var/lib/kubelet/cpu_manager_state',
  ],
  arguments: () => [new Argument('[source]', SOURCE_HELP)],
  options: () => [
    repeatableFlag('--expect <glob>', 'a NAMESPACE/POD that should be there'),
    ...outputFlags(),
    failOnFlag('warning'),
    ...filterFlags(),
    ...kubeletFlags('both', { waits: true }),
    ...clusterFlags(),
  ],
  run: check,
};
