import { Argument, Option } from 'commander';
import { counted } from '../../model/phrases.ts';
import { Trouble } from '../../model/trouble.ts';
import { STDOUT, saveSource } from '../../sources/capture.ts';
import { LIVE, openSource } from '../../sources/open.ts';
import { everything } from '../../sources/source.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { FINE, note, type Status, TROUBLE } from '../context.ts';
import { clusterFlags, kubeletFlags, type SourceFlags } from '../flags.ts';
import { reportFailures, reportTrouble } from '../output.ts';

type Flags = SourceFlags & { from?: string; force?: boolean };

async function snapshot({ args: [name], flags, context }: Invocation<Flags>): Promise<Status> {
  if (name === LIVE) {
    throw new Trouble(
      `"${name}" cannot name a snapshot`,
      'As a source, `live` means the running node. Choose another name.',
    );
  }
  const source = await openSource(flags.from, flags, everything(), context);
  const saved = await saveSource(source, name, flags.force ?? false, context);
  const nodes = source.isFleet ? ` on ${counted(saved.nodeCount, 'node')}` : '';
  const failed = saved.failures.length > 0 ? `; ${counted(saved.failures.length, 'node')} failed` : '';
  for (const caveat of saved.caveats) note(context, caveat);
  if (saved.path !== STDOUT) note(context, `Saved ${counted(saved.podCount, 'pod')}${nodes} in ${saved.path}${failed}`);
  reportFailures(context, saved.failures);
  for (const trouble of saved.unsettled) reportTrouble(context, trouble);
  return saved.failures.length + saved.unsettled.length > 0 ? TROUBLE : FINE;
}

export const snapshotCommand: CommandSpec<Flags> = {
  name: 'snapshot',
  summary: 'save all that the node can tell, for a later diff',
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
    ...kubeletFlags('both', { waits: true }),
    ...clusterFlags(),
  ],
  run: snapshot,
};
