// `podres diff`: compares two states of a node.

import { Argument } from 'commander';
import { DIFF_REQUIREMENTS } from '../../analysis/report/requirements.ts';
import { isPiped, splitPair } from '../../collect/file/name.ts';
import { LIVE } from '../../collect/open.ts';
import { EVERYTHING, type ReadOptions } from '../../collect/request.ts';
import type { NodeSource } from '../../collect/source.ts';
import { type ExitStatus, Trouble } from '../../model/trouble.ts';
import { restartSentence, restartsSentence } from '../../render/changes.ts';
import { aroundCommand } from '../../workflows/diff/around-command.ts';
import { type Compared, compareNode, openSides, pairNodes, type Sides } from '../../workflows/diff/compare.ts';
import type { Outcome } from '../../workflows/each-node.ts';
import type { RememberNames } from '../../workflows/filter-typos.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { type FlagsOf, textFlag } from '../flag-kinds.ts';
import { CLUSTER_FLAGS, reportFlags, requireFlag } from '../flags.ts';
import { type Finished, runJob } from '../job.ts';
import { printReport } from '../reporting.ts';
import { readOptionsOf, selectionOf } from '../request.ts';

const FLAGS = [
  textFlag('--run <command>', 'take a snapshot, run this shell command, wait for the kubelet, and compare'),
  requireFlag(DIFF_REQUIREMENTS),
  ...reportFlags('note'),
  ...CLUSTER_FLAGS,
];

type Flags = FlagsOf<typeof FLAGS>;

/** True if it holds for any node, false if for none, and null if that is unknown. */
function onAnyNode(values: (boolean | null)[]): boolean | null {
  return values.includes(true) || (values.includes(false) && !values.includes(null) ? false : null);
}

async function compare(
  invocation: Invocation<Flags>,
  readOptions: ReadOptions,
  sides: Sides,
  commandLine: (outcome: Outcome<Compared>) => (string | undefined)[],
): Promise<ExitStatus> {
  const pairs = await pairNodes(sides.before, sides.after);
  const source = pairs.after;
  return runJob<Compared>(invocation, {
    source,
    readOptions,
    commandLine,
    onNode: (node: NodeSource, rememberNames: RememberNames) => compareNode(node, pairs, readOptions, rememberNames),
    conclude(finished: Finished<Compared>): ExitStatus {
      const { results } = finished;
      const more = {
        kubeletRestarted: onAnyNode(results.map((result) => result.kubeletRestarted)),
        rebooted: onAnyNode(results.map((result) => result.rebooted)),
      };
      const restart = source.extent === 'fleet' ? restartsSentence(results) : restartSentence(more);
      const resolved = results.map(({ node, resolved }) => ({ node, ...resolved }));
      return printReport(invocation, finished, { command: 'diff', resolved, restart, more });
    },
  });
}

function diffAround(command: string, invocation: Invocation<Flags>): Promise<ExitStatus> {
  const { args, flags, typedFlags, context } = invocation;
  const readOptions = readOptionsOf(invocation, EVERYTHING, context.interruption());
  // Piped evidence describes BEFORE, so it is left out of the suggested commands, which are about AFTER.
  const kept = typedFlags.filter(([flag, value = '']) => flag !== '--with' || !isPiped(value));
  const plan = { command, beforeText: args[0], selection: selectionOf(flags), requirements: flags.require ?? [] };
  return aroundCommand(plan, readOptions, (sides, keptPath) =>
    compare({ ...invocation, typedFlags: kept }, readOptions, sides, (outcome) => {
      const path = keptPath(outcome);
      return path === null ? ['check'] : ['diff', path];
    }),
  );
}

async function diff(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const { args, flags } = invocation;
  const [first, second] = args;
  if (flags.run !== undefined) {
    if ((second ?? LIVE) === LIVE) return diffAround(flags.run, invocation);
    throw new Trouble('with --run, AFTER is the live node', 'Leave out the second source.');
  }
  if (first === undefined) {
    const advice = "Save one with `podres snapshot before`, or use --run 'COMMAND'.";
    throw new Trouble('diff needs a BEFORE to compare with', advice);
  }
  const [beforeText, afterText = LIVE] = second === undefined ? splitPair(first) : [first, second];
  const readOptions = readOptionsOf(invocation, EVERYTHING);
  const commandLine = ['diff', beforeText, afterText === LIVE ? undefined : afterText];
  return compare(invocation, readOptions, await openSides(beforeText, afterText, readOptions), () => commandLine);
}

export const command: CommandSpec<typeof FLAGS> = {
  description: 'Show what changed on a node: pods that came and went, and allocations that were lost.',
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
  flags: FLAGS,
  run: diff,
};
