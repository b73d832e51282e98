// `podres list`: shows what the kubelet records for each container.

import { Argument } from 'commander';
import type { Coverage } from '../../analysis/report/analysis.ts';
import { refuseResourceType } from '../../collect/file/name.ts';
import { openSource } from '../../collect/open.ts';
import type { Needs, NodeSource, Source } from '../../collect/source.ts';
import { toProtobufJson } from '../../formats/wire/messages.ts';
import { isActive } from '../../model/filter.ts';
import { someOf } from '../../model/phrases.ts';
import type { Filter, Snapshot } from '../../model/schema/snapshot.ts';
import { type ExitStatus, FINE, Trouble } from '../../model/trouble.ts';
import { toJson } from '../../render/data.ts';
import { selectedOf } from '../../view/cpu-pool.ts';
import type { Outcome } from '../../workflows/each-node.ts';
import type { RememberNames } from '../../workflows/filter-typos.ts';
import { readPods } from '../../workflows/read-node.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import type { FlagsOf } from '../flag-kinds.ts';
import { AGENT_FLAGS, DATA_FORMATS, FILTER_FLAGS, kubeletFlags, outputFlags } from '../flags.ts';
import { runJob } from '../job.ts';
import { isText, print } from '../output.ts';
import { listingCoverage, printablePods, printGaps, shownAs } from '../pod-output.ts';
import { filterOf, readOptionsOf } from '../request.ts';

type Result = Coverage & { snapshot: Snapshot };

const NEEDS: Needs = { api: 'auto', fromHost: [], fromApiServer: ['pods', 'claims'] };

const FLAGS = [...outputFlags([...DATA_FORMATS, 'raw']), ...FILTER_FLAGS, ...kubeletFlags(NEEDS), ...AGENT_FLAGS];

type Flags = FlagsOf<typeof FLAGS>;

async function printRaw(
  { sourceKind, nodes: [node] }: Source,
  { flags, context }: Invocation<Flags>,
): Promise<ExitStatus> {
  if (sourceKind !== 'local' || isActive(filterOf(flags)) || flags.api === 'both' || flags.with) {
    throw new Trouble(
      "-o raw prints only the unchanged reply of this machine's kubelet",
      'It cannot be used with a file, --node, --with, --api both or a filter. For those, use -o json.',
    );
  }
  const podResources = (await node?.reader.read())?.reply ?? [];
  context.stdout.write(toJson(toProtobufJson('ListPodResourcesResponse', { podResources })));
  return FINE;
}

function remarkOnEmpty(shown: Snapshot[], filter: Filter): string | null {
  const empty = shown.filter(({ pods }) => pods.length === 0).map(({ node }) => node ?? '');
  const isAll = empty.length === shown.length;
  if (isActive(filter)) return isAll ? 'No pod matches the filters.' : null;
  if (empty.length === 0) return null;
  return isAll ? 'No pods.' : `${someOf(empty, 4)}: No pods.`;
}

async function list(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const { args, flags, context } = invocation;
  const [text] = args;
  refuseResourceType(text, text);
  const readOptions = readOptionsOf(invocation, NEEDS);
  const source = await openSource(text, readOptions);
  if (flags.output === 'raw') return printRaw(source, invocation);
  const filter = filterOf(flags);
  return runJob<Result>(invocation, {
    source,
    readOptions,
    async onNode(node: NodeSource, rememberNames: RememberNames): Promise<Result> {
      const snapshot = rememberNames(await readPods(node, source, readOptions));
      return { ...listingCoverage(snapshot, source), snapshot: selectedOf(shownAs(flags, snapshot), filter) };
    },
    conclude({ results, failures }: Outcome<Result>): ExitStatus {
      const shown = results.map(({ snapshot }) => snapshot);
      print(context, flags, printablePods(shown, failures, source));
      const remark = isText(flags) ? remarkOnEmpty(shown, filter) : null;
      if (remark !== null) context.notify(remark);
      printGaps(context, results, source);
      return FINE;
    },
  });
}

export const command: CommandSpec<typeof FLAGS> = {
  description:
    'Show every pod and container with the devices, CPUs, memory and DRA claims that the kubelet records for it. ' +
    '`check` and `devices` also show devices that are in use but that the kubelet has forgotten.',
  examples: [
    'podres list',
    "podres list --resource '*gpu' -o wide",
    "podres list -o json | jq -r '.pods[].name'",
    'podres list build-log.txt@v1alpha1',
  ],
  arguments: () => [new Argument('[source]', SOURCE_HELP)],
  flags: FLAGS,
  run: list,
};
