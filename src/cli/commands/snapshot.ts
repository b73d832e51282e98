// `podres snapshot`: saves the state of a node.

import { randomUUID } from 'node:crypto';
import { Argument } from 'commander';
import { LIVE, openSource } from '../../collect/open.ts';
import { EVERYTHING } from '../../collect/request.ts';
import { sum } from '../../model/collections.ts';
import { counted } from '../../model/phrases.ts';
import { type ExitStatus, FINE, Trouble } from '../../model/trouble.ts';
import { redactionWith } from '../../store/redact/redaction.ts';
import type { Outcome } from '../../workflows/each-node.ts';
import { type Captured, openCapture, STDOUT } from '../../workflows/snapshot.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { type FlagsOf, switchFlag, textFlag } from '../flag-kinds.ts';
import { CLUSTER_FLAGS, kubeletFlags, requireFlag, runtimeFlag, waitFlag } from '../flags.ts';
import { runJob } from '../job.ts';
import { printGaps } from '../pod-output.ts';
import { readOptionsOf } from '../request.ts';

const RANDOM_KEY =
  'Names were replaced at random. For snapshots that can be compared, set PODRES_REDACT_KEY to a secret.';

const FLAGS = [
  textFlag('--from <source>', SOURCE_HELP),
  switchFlag('--force', 'replace an existing snapshot'),
  switchFlag(
    '--redact',
    'replace names, UIDs and UUIDs with made-up ones; set PODRES_REDACT_KEY to get the same ones each time',
  ),
  requireFlag(),
  ...kubeletFlags(EVERYTHING, [waitFlag(), runtimeFlag()]),
  ...CLUSTER_FLAGS,
];

type Flags = FlagsOf<typeof FLAGS>;

async function snapshot(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const { args, flags, context } = invocation;
  const [name] = args;
  if (name === LIVE)
    throw new Trouble('"live" cannot name a snapshot', 'It means the running node. Choose another name.');
  const key = context.env.PODRES_REDACT_KEY;
  const redaction = flags.redact ? redactionWith(key || randomUUID()) : undefined;
  const readOptions = readOptionsOf(invocation, EVERYTHING);
  const source = await openSource(flags.from, readOptions);
  const existing = flags.force ? 'replace' : 'refuse';
  const capture = await openCapture(source, { name, existing, redaction, requirements: flags.require }, readOptions);
  return runJob<Captured>(invocation, {
    source,
    readOptions,
    // A suggested command runs after this one has created the file, so it needs --force.
    commandLine: () => ['snapshot', name, flags.force || (name ?? STDOUT) === STDOUT ? undefined : '--force'],
    onNode: capture.take,
    conclude({ results, failures }: Outcome<Captured>): ExitStatus {
      const path = capture.finish(failures, context.stdout.write);
      const pods = counted(sum(results.map(({ podCount }) => podCount)), 'pod');
      const nodes = source.extent === 'fleet' ? ` on ${counted(results.length, 'node')}` : '';
      const failed = failures.length > 0 ? `; ${counted(failures.length, 'node')} failed` : '';
      // The error of --require complete lists the gaps itself.
      if (!flags.require?.includes('complete')) printGaps(context, results, source);
      if (redaction && !key) context.notify(RANDOM_KEY);
      if (path === null) context.notify(`No node could be read, so ${name} was left unchanged.`);
      else if (path !== STDOUT) context.notify(`Saved ${pods}${nodes} in ${path}${failed}`);
      return FINE;
    },
    troubles: ({ results }: Outcome<Captured>) => results.flatMap(({ unsettled }) => unsettled ?? []),
  });
}

export const command: CommandSpec<typeof FLAGS> = {
  description:
    'Save the state of a node for a later diff. After a restart it waits until the kubelet has its pods back.',
  examples: [
    'podres snapshot before',
    'kubectl get pods -A -o json | podres snapshot before --with -',
    'podres snapshot before --all-nodes',
    'podres snapshot - --from build-log.txt',
    'podres snapshot report --redact',
  ],
  arguments: () => [new Argument('[name]', 'NAME.json, a directory for many nodes, or - for stdout')],
  flags: FLAGS,
  run: snapshot,
};
