import { Argument, Option } from 'commander';
import { type Difference, diff as diffNode } from '../../analysis/diff.ts';
import { unique } from '../../model/collections.ts';
import { isAtLeast, type Report } from '../../model/finding.ts';
import { counted } from '../../model/phrases.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { restartSentence } from '../../render/report.ts';
import { eachNode } from '../../sources/each-node.ts';
import { LIVE, openBareSource, withGivenEvidence } from '../../sources/open.ts';
import { type NodePairs, pairNodes } from '../../sources/pair-nodes.ts';
import { everything, type NodeSource, type Source } from '../../sources/source.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import type { Context, Status } from '../context.ts';
import { type FilterAudit, filterAudit } from '../filter-audit.ts';
import {
  clusterFlags,
  failOnFlag,
  filterFlags,
  filterOf,
  kubeletFlags,
  outputFlags,
  type ReportFlags,
} from '../flags.ts';
import { commandFor, hidesFindings, nodesSentence, printReport, reportOf } from '../reporting.ts';

type Flags = ReportFlags & { run?: string };

interface Result {
  status: Status;
  /** A loss can still turn into a double allocation, and `reboot` returns before the kubelet goes. */
  isWorthKeeping: boolean;
}

async function diffPair(after: NodeSource, pairs: NodePairs, audit: FilterAudit): Promise<Difference> {
  const before = await pairs
    .beforeOf(after)
    ?.read()
    .catch((error: unknown) => {
      throw error instanceof Trouble && after.name ? new Trouble(`BEFORE: ${error.message}`, error.advice) : error;
    });
  const later = await after.read(before);
  // Only a failed node goes without its pair, and then one of the two reads has thrown.
  return diffNode(audit.see(before as Snapshot), audit.see(later));
}

/** True if it holds for any node, false if for none, and null if that is unknown. */
function onAnyNode(values: (boolean | null)[]): boolean | null {
  return values.includes(true) || (unique(values).join() === 'false' ? false : null);
}

function restartsSentence(results: Difference[]): string {
  const count = (key: 'kubeletRestarted' | 'rebooted', value: boolean | null): number =>
    results.filter((result) => result[key] === value).length;
  const unknown = count('kubeletRestarted', null);
  if (unknown === results.length) return 'Whether the kubelets restarted is unknown.';
  const restarts = `${counted(count('kubeletRestarted', true), 'kubelet')} restarted`;
  return `${restarts}, ${counted(count('rebooted', true), 'node')} rebooted${unknown > 0 ? `; unknown for ${unknown}` : ''}.`;
}

function oneSidedCaveats({ onlyBefore, onlyAfter }: NodePairs): string[] {
  return Object.entries({ BEFORE: onlyBefore, AFTER: onlyAfter })
    .filter(([, names]) => names.length > 0)
    .map(
      ([side, names]) => `${counted(names.length, 'node')} only in ${side}, and so not compared: ${names.join(', ')}.`,
    );
}

function allClearSentence(results: Difference[], { onlyBefore, onlyAfter }: NodePairs): string {
  if (results.some(({ isPartial }) => isPartial)) return 'No changes in what could be compared.';
  return onlyBefore.length + onlyAfter.length > 0 ? 'No changes on the nodes compared.' : 'No changes.';
}

async function compare(
  before: Source,
  after: Source,
  flags: Flags,
  context: Context,
  command: (isWorthKeeping: boolean) => string,
): Promise<Result> {
  const pairs = await pairNodes(before, await withGivenEvidence(after, flags, context));
  const { isFleet } = pairs.after;
  const audit = filterAudit(filterOf(flags));
  const outcome = await eachNode(pairs.after, context, (node) => diffPair(node, pairs, audit));
  audit.tell(context);
  const { results } = outcome;
  const isHarmed = results.some(({ findings }) => findings.some(({ severity }) => isAtLeast(severity, 'warning')));
  const mayYetRestart = results.some(({ kubeletRestarted }) => !kubeletRestarted);
  const isWorthKeeping = isHarmed || mayYetRestart || outcome.failures.length > 0;
  const report: Report = {
    ...reportOf(outcome, flags, command(isWorthKeeping)),
    kubeletRestarted: onAnyNode(results.map((result) => result.kubeletRestarted)),
    rebooted: onAnyNode(results.map((result) => result.rebooted)),
  };
  report.caveats.unshift(...oneSidedCaveats(pairs));
  const facts = {
    hidden: hidesFindings(outcome, report),
    allClear: allClearSentence(results, pairs),
    context: isFleet
      ? [restartsSentence(results), nodesSentence(outcome, report, 'compared')]
      : [restartSentence(report)],
  };
  return { status: await printReport(context, flags, report, facts, isFleet), isWorthKeeping };
}

/** With a live AFTER, --node-selector chooses among the live nodes only. */
function openBefore(text: string, { nodeSelector, ...flags }: Flags, context: Context): Promise<Source> {
  return openBareSource(text, text === LIVE ? { ...flags, nodeSelector } : flags, everything(), context);
}

async function aroundCommand(
  shellCommand: string,
  beforeText: string | undefined,
  flags: Flags,
  context: Context,
): Promise<Status> {
  const { runInShell, withSavedBefore } = await import('../../sources/around-command.ts');
  const signal = context.interruption();
  const live = await openBareSource(LIVE, flags, everything(signal), context);
  const isCapturedNow = beforeText === undefined || beforeText === LIVE;
  const runAndCompare = async (path: string): Promise<Result> => {
    const before = await openBefore(path, flags, context);
    await runInShell(shellCommand, context, signal);
    const command = (isKept: boolean): string =>
      isKept || !isCapturedNow ? commandFor('diff', [path], flags) : commandFor('check', [], flags);
    return compare(before, live, flags, context, command);
  };
  return (await (isCapturedNow ? withSavedBefore(live, context, runAndCompare) : runAndCompare(beforeText))).status;
}

async function diff({ args: [beforeText, afterText = LIVE], flags, context }: Invocation<Flags>): Promise<Status> {
  if (flags.run !== undefined) {
    if (afterText === LIVE) return aroundCommand(flags.run, beforeText, flags, context);
    throw new Trouble('with --run, AFTER is the live node', 'Leave out the second source.');
  }
  if (beforeText === undefined) {
    throw new Trouble(
      'diff needs a BEFORE to compare with',
      "Save one with `podres snapshot before`, or use --run 'COMMAND'.",
    );
  }
  const before = await openBefore(beforeText, flags, context);
  const after = await openBareSource(afterText, flags, everything(), context);
  const command = commandFor('diff', [beforeText, afterText === LIVE ? undefined : afterText], flags);
  return (await compare(before, after, flags, context, () => command)).status;
}

export const diffCommand: CommandSpec<Flags> = {
  name: 'diff',
  summary: 'show what changed between two views, such as across a restart',
  description:
    'Show what changed between two views of a node: pods that came and went, and allocations that were lost.',
  examples: [
    'podres diff before after',
    'podres diff before',
    "podres diff --run 'systemctl restart kubelet'",
    'kubectl get pods -A -o json | podres diff before --with -',
  ],
  arguments: () => [
    new Argument('[before]', 'a file, - for stdin, or a directory of nodes'),
    new Argument('[after]', SOURCE_HELP),
  ],
  options: () => [
    new Option('--run <command>', 'capture, run this in a shell, wait and compare'),
    ...outputFlags(),
    failOnFlag('note'),
    ...filterFlags(),
    ...kubeletFlags('both', { waits: true }),
    ...clusterFlags(),
  ],
  run: diff,
};
