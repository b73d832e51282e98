import { Argument, Option } from 'commander';
import { LIVE, openSource } from '../../collect/open.ts';
import { EVERYTHING } from '../../collect/request.ts';
import { sum } from '../../model/collections.ts';
import { counted } from '../../model/phrases.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Outcome } from '../../workflows/each-node.ts';
import type { Captured } from '../../workflows/snapshot.ts';
import { openCapture, STDOUT } from '../../workflows/snapshot.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { SOURCE_HELP } from '../command.ts';
import type { ExitStatus } from '../context.ts';
import { FINE } from '../context.ts';
import type { RequireFlags, SourceFlags } from '../flags.ts';
import { clusterFlags, kubeletFlags, requireFlag, runtimeFlag, waitFlag } from '../flags.ts';
import { runJob } from '../job.ts';
import { tellGaps } from '../pod-output.ts';
import { readOptionsOf } from '../request.ts';

type Flags = SourceFlags & RequireFlags & { from?: string; force?: boolean };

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
  const capture = await openCapture(source, { name, existing: flags.force ? 'replace' : 'refuse' }, readOptions);
  return runJob<Captured>(invocation, {
    source,
    readOptions,
    words: () => ['snapshot', name],
    onNode: capture.take,
    conclude({ results, failures }: Outcome<Captured>): ExitStatus {
      const path = capture.finish(failures, context.stdout.write);
      const pods = counted(sum(results.map(({ podCount }) => podCount)), 'pod');
      const nodes = source.extent === 'fleet' ? ` on ${counted(results.length, 'node')}` : '';
      const failed = failures.length > 0 ? `; ${counted(failures.length, 'node')} failed` : '';
      tellGaps(context, results, source);
      if (path === null) context.tell(`No node could be read, so ${name} keeps what it had.`);
      else if (path !== STDOUT) context.tell(`Saved ${pods}${nodes} in ${path}${failed}`);
      return FINE;
    },
    troubles: ({ results }: Outcome<Captured>) => results.flatMap(({ unsettled }) => unsettled ?? []),
  });
}

export const command: CommandSpec<Flags> = {
  description: 'Save all that the node can tell. After a restart it waits until the kubelet has its pods back.',
  examples: [
    'podres snapshot before',
    'kubectl get pods -A -o json | podres snapshot before --with -',
    'podres snapshot before --all-nodes',
    'podres snapshot - --from build-log.txt',
  ],
  arguments: () => [new Argument('[name]', 'NAME.json, a directory for many nodes, or - for stdout')],
  options: () => [
    new Option('--from <source>', SOURCE_HELP),
    new Option('--force', 'replace a snapshot that exists'),
    requireFlag(),
    ...kubeletFlags(EVERYTHING, [waitFlag(), runtimeFlag()]),
    ...clusterFlags(),
  ],
  run: snapshot,
};
