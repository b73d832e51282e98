import { Argument } from 'commander';
import { toProtobufJson } from '../../formats/wire/to-json.ts';
import { filterSnapshot, isActive } from '../../model/filter.ts';
import { Trouble } from '../../model/trouble.ts';
import { toJson } from '../../render/data.ts';
import { eachNode, readPods } from '../../sources/each-node.ts';
import { refuseResourceType } from '../../sources/file/name.ts';
import { openSource } from '../../sources/open.ts';
import type { Source } from '../../sources/source.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { type Context, FINE, note, type Status, TROUBLE } from '../context.ts';
import { filterAudit } from '../filter-audit.ts';
import {
  clusterFlags,
  DATA_FORMATS,
  filterFlags,
  filterOf,
  kubeletFlags,
  outputFlags,
  type ViewFlags,
} from '../flags.ts';
import { notesOn, printNotes } from '../notes.ts';
import { isText, print, reportFailures } from '../output.ts';
import { printablePods } from '../pod-output.ts';

async function printRaw({ nodes: [node] }: Source, flags: ViewFlags, context: Context): Promise<Status> {
  if (!node?.rawReply || isActive(filterOf(flags)) || flags.api === 'both' || flags.with) {
    throw new Trouble(
      "-o raw prints one reply of this machine's kubelet as it came",
      'It takes no file, --node, --with, --api both or filter. For those, use -o json.',
    );
  }
  context.stdout.write(toJson(toProtobufJson('ListPodResourcesResponse', { podResources: await node.rawReply() })));
  return FINE;
}

async function list({ args: [text], flags, context }: Invocation<ViewFlags>): Promise<Status> {
  refuseResourceType(text, text);
  const source = await openSource(text, flags, { api: 'auto', allocatable: false, files: false }, context);
  if (flags.output === 'raw') return printRaw(source, flags, context);
  const { results, failures } = await eachNode(source, context, readPods);
  const filter = filterOf(flags);
  const audit = filterAudit(filter);
  const shown = results.map((snapshot) => filterSnapshot(audit.see(snapshot), filter));

  await print(context, flags, printablePods(shown, failures, source.isFleet));
  const notes = results.map((snapshot) => notesOn(snapshot, source));
  if (isText(flags)) {
    const filteredAway = isActive(filter) && shown.every(({ pods }) => pods.length === 0);
    if (filteredAway) note(context, 'No pod matches the filters.');
    else
      for (const [index, { pods }] of results.entries()) if (pods.length === 0) notes[index]?.caveats.push('No pods.');
  }
  audit.tell(context);
  printNotes(context, notes);
  reportFailures(context, failures);
  return failures.length > 0 ? TROUBLE : FINE;
}

export const listCommand: CommandSpec<ViewFlags> = {
  name: 'list',
  summary: 'show who holds which devices, CPUs, memory and claims',
  description:
    'Show every pod and container with its devices, CPUs, memory and DRA claims, also those that hold nothing.',
  examples: [
    'podres list',
    "podres list --resource '*gpu' -o wide",
    "podres list -o json | jq -r '.pods[].name'",
    'podres list build-log.txt@v1alpha1',
  ],
  arguments: () => [new Argument('[source]', SOURCE_HELP)],
  options: () => [
    ...outputFlags([...DATA_FORMATS, 'raw']),
    ...filterFlags(),
    ...kubeletFlags('auto'),
    ...clusterFlags(),
  ],
  run: list,
};
