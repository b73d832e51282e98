import { randomUUID } from 'node:crypto';
import { Argument } from 'commander';
import { checkNode } from '../../analysis/checks/run.ts';
import { LIVE, openSource } from '../../collect/open.ts';
import { EVERYTHING } from '../../collect/request.ts';
import type { NodeSource } from '../../collect/source.ts';
import { sum } from '../../model/collections.ts';
import { counted } from '../../model/phrases.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { redactionWith } from '../../store/redact/index.ts';
import type { Outcome } from '../../workflows/each-node.ts';
import type { Captured } from '../../workflows/snapshot.ts';
import { openCapture, STDOUT } from '../../workflows/snapshot.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { SOURCE_HELP } from '../command.ts';
import type { ExitStatus } from '../context.ts';
import { FINE } from '../context.ts';
import { type FlagsOf, switchFlag, textFlag } from '../flag-kinds.ts';
import { CLUSTER_FLAGS, kubeletFlags, requireFlag, runtimeFlag, waitFlag } from '../flags.ts';
import { runJob } from '../job.ts';
import { tellGaps } from '../pod-output.ts';
import { readOptionsOf } from '../request.ts';

const RANDOM_KEY =
  'Names were replaced at random. For snapshots that can be compared, set PODRES_REDACT_KEY to a secret.';

const FLAGS = [
  textFlag('--from <source>', SOURCE_HELP),
  switchFlag('--force', 'replace a snapshot that exists'),
  switchFlag('--redact', 'replace names, UIDs and UUIDs with stand-ins; also see PODRES_REDACT_KEY'),
  requireFlag(),
  ...kubeletFlags(EVERYTHING, [waitFlag(), runtimeFlag()]),
  ...CLUSTER_FLAGS,
];

type Flags = FlagsOf<typeof FLAGS>;

async function snapshot(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const {
    args: [name],
    flags,
    context,
  } = invocation;
  if (name === LIVE) {
    throw new Trouble(
      `"${name}" cannot name a snapshot`,
      'As a source, `live` means the running node. Choose another name.',
    );
  }
  const readOptions = readOptionsOf(invocation, EVERYTHING);
  const source = await openSource(flags.from, readOptions);
  const key = context.env.PODRES_REDACT_KEY;
  const redaction = flags.redact ? redactionWith(key || randomUUID()) : undefined;
  const capture = await openCapture(
    source,
    { name, existing: flags.force ? 'replace' : 'refuse', redaction },
    readOptions,
  );
  // A snapshot is complete if `check` would find no gap in it.
  const mustBeComplete = flags.require?.includes('complete');
  const gapsOf = (taken: Snapshot): Gap[] => (mustBeComplete ? checkNode(taken) : taken).gaps;
  return runJob<Captured>(invocation, {
    source,
    readOptions,
    words: () => ['snapshot', name],
    onNode: (node: NodeSource) => capture.take(node, gapsOf),
    conclude({ results, failures }: Outcome<Captured>): ExitStatus {
      const path = capture.finish(failures, context.stdout.write);
      const pods = counted(sum(results.map(({ podCount }) => podCount)), 'pod');
      const nodes = source.extent === 'fleet' ? ` on ${counted(results.length, 'node')}` : '';
      const failed = failures.length > 0 ? `; ${counted(failures.length, 'node')} failed` : '';
      // An unmet requirement tells the gaps itself.
      if (!mustBeComplete) tellGaps(context, results, source);
      if (redaction && !key) context.tell(RANDOM_KEY);
      if (path === null) context.tell(`No node could be read, so ${name} keeps what it had.`);
      else if (path !== STDOUT) context.tell(`Saved ${pods}${nodes} in ${path}${failed}`);
      return FINE;
    },
    troubles: ({ results }: Outcome<Captured>) => results.flatMap(({ unsettled }) => unsettled ?? []),
  });
}

export const command: CommandSpec<typeof FLAGS> = {
  description: 'Save all that the node can tell. After a restart it waits until the kubelet has its pods back.',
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
