// `podres get`: shows one pod in full.

import { Argument } from 'commander';
import type { Coverage } from '../../analysis/report/analysis.ts';
import { refuseResourceType } from '../../collect/file/name.ts';
import { ownerOfProcess } from '../../collect/node/evidence/cgroups.ts';
import { filesUnder } from '../../collect/node/host.ts';
import { openSource } from '../../collect/open.ts';
import type { Needs, NodeSource } from '../../collect/source.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { snapshotDocument } from '../../model/snapshot.ts';
import { type ExitStatus, FINDINGS, FINE } from '../../model/trouble.ts';
import { podDetail, podStatusDetail } from '../../render/pod-detail.ts';
import type { Style } from '../../render/terminal.ts';
import { selectedOf } from '../../view/cpu-pool.ts';
import type { Outcome } from '../../workflows/each-node.ts';
import type { RememberNames } from '../../workflows/filter-typos.ts';
import {
  findPods,
  isFromApiServerOnly,
  noSuchPod,
  pendingPods,
  podQueryOf,
  shownPods,
  withUnlistedContainers,
} from '../../workflows/get.ts';
import { snapshotCoverage, statusFinder } from '../../workflows/listing.ts';
import { readNode, requirePods } from '../../workflows/read-node.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import type { FlagsOf } from '../flag-kinds.ts';
import { CLUSTER_FLAGS, FILTER_FLAGS, kubeletFlags, outputFlags, runtimeFlag } from '../flags.ts';
import { runJob } from '../job.ts';
import { print, reportTrouble } from '../output.ts';
import { listingCoverage, printablePods, printGaps, shownAs } from '../pod-output.ts';
import { filterOf, readOptionsOf } from '../request.ts';

type Result = Coverage & { snapshot: Snapshot };

const NEEDS: Needs = {
  api: 'both',
  fromHost: ['checkpoints', 'hardware', 'runtime'],
  fromApiServer: ['pods', 'claims'],
};

const FLAGS = [...outputFlags(), ...FILTER_FLAGS, ...kubeletFlags(NEEDS, [runtimeFlag()]), ...CLUSTER_FLAGS];

type Flags = FlagsOf<typeof FLAGS>;

function detailsOf(snapshot: Snapshot, style: Style): string[] {
  if (isFromApiServerOnly(snapshot))
    return (snapshot.podList ?? []).map((pod) => podStatusDetail(pod, snapshot, style));
  return snapshot.pods.map((pod) => podDetail(pod, snapshot, statusFinder(snapshot)(pod), style));
}

async function get(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const { args, flags, context } = invocation;
  const [name = '', text] = args;
  refuseResourceType(name, text);
  const query = podQueryOf(name, flags.namespace ?? null);
  const readOptions = readOptionsOf(invocation, { ...NEEDS, pod: query });
  const source = await openSource(text, readOptions);
  const hostRoot = flags.hostRoot ?? (source.sourceKind === 'local' ? '/' : null);
  const cgroup = hostRoot === null ? null : ownerOfProcess(filesUnder(hostRoot), query.name);
  return runJob<Result>(invocation, {
    source,
    readOptions,
    reportsAbsence: true,
    async onNode(node: NodeSource, rememberNames: RememberNames): Promise<Result> {
      const snapshot = rememberNames(requirePods(await readNode(node, source, readOptions)));
      if (isFromApiServerOnly(snapshot)) return { ...snapshotCoverage(snapshot, snapshot.gaps), snapshot };
      return { ...listingCoverage(snapshot, source), snapshot: shownAs(flags, snapshot) };
    },
    async conclude({ results, failures }: Outcome<Result>): Promise<ExitStatus> {
      const snapshots = results.map(({ snapshot }) => snapshot);
      const { found: listed, remarks, isExplained } = findPods(snapshots, query, cgroup);
      const found =
        listed.length > 0 ? listed.map(withUnlistedContainers) : await pendingPods(snapshots, query, source);
      const shown = found.map((snapshot) => selectedOf(snapshot, { ...filterOf(flags), namespace: null }));
      if (found.length === 0) {
        if (!isExplained) reportTrouble(context, noSuchPod(name, query, snapshots));
      } else {
        const withPods = shown.map((snapshot) => ({ ...snapshot, pods: shownPods(snapshot) }));
        print(context, flags, {
          ...printablePods(withPods, failures, source),
          document: () => snapshotDocument(shown, failures, source.extent),
          text: (style: Style) => shown.flatMap((snapshot) => detailsOf(snapshot, style)).join('\n'),
        });
        if (shown.flatMap(shownPods).length === 0) context.notify('Nothing in the pod matches the filters.');
      }
      for (const remark of remarks) context.notify(remark);
      printGaps(context, results, source);
      return found.length > 0 ? FINE : FINDINGS;
    },
  });
}

export const command: CommandSpec<typeof FLAGS> = {
  description: 'Show one pod in full: what each container asks for, and what it holds.',
  examples: [
    'podres get ml/train-0',
    'podres get 48213',
    'podres get train-0 before.json -o json',
    'podres get train-0 --all-nodes --no-agent',
  ],
  arguments: () => [
    new Argument('<pod>', 'NAMESPACE/POD, POD in any namespace, a pod UID, a container ID or a PID'),
    new Argument('[source]', SOURCE_HELP),
  ],
  flags: FLAGS,
  run: get,
};
