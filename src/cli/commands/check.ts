// `podres check`: finds what is wrong on a node.

import { Argument } from 'commander';
import { DEFAULT_CHECK_OPTIONS, EVENTS } from '../../analysis/checks/check.ts';
import { checkNode } from '../../analysis/checks/run.ts';
import type { Analysis } from '../../analysis/report/analysis.ts';
import { isPiped } from '../../collect/file/name.ts';
import { openSource } from '../../collect/open.ts';
import { EVERYTHING } from '../../collect/request.ts';
import type { NodeSource } from '../../collect/source.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { KubeletUnavailable } from '../../model/snapshot.ts';
import type { ExitStatus, Trouble } from '../../model/trouble.ts';
import { viewOf } from '../../view/node-view.ts';
import type { RememberNames } from '../../workflows/filter-typos.ts';
import { confirmed, readNode, requirePods, withLog } from '../../workflows/read-node.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { choiceFlag, type FlagsOf, repeatableFlag } from '../flag-kinds.ts';
import { CLUSTER_FLAGS, reportFlags, requireFlag } from '../flags.ts';
import { type Finished, runJob } from '../job.ts';
import { METRIC_FORMATS, withRunMetrics } from '../output.ts';
import { printReport } from '../reporting.ts';
import { readOptionsOf } from '../request.ts';

const FLAGS = [
  repeatableFlag('--expect <glob>', 'a NAMESPACE/POD that must be there; any other pod is then a fault'),
  choiceFlag('--before <event>', 'also report what this event would put at risk', EVENTS),
  requireFlag(),
  ...reportFlags('warning', METRIC_FORMATS),
  ...CLUSTER_FLAGS,
];

type Flags = FlagsOf<typeof FLAGS>;

/** A log without pods is accepted, because it can show why the kubelet does not start. */
function checkable(snapshot: Snapshot): Snapshot {
  return snapshot.evidence.log ? snapshot : requirePods(snapshot);
}

async function check(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const { args, flags } = invocation;
  const readOptions = readOptionsOf(invocation, EVERYTHING);
  const source = await openSource(args[0], readOptions);
  // Piped evidence is as fresh as the kubelet's answer. A file may be old.
  const isLive = source.sourceKind !== 'file' && !readOptions.request.evidenceFiles.some((name) => !isPiped(name));
  const options = { ...DEFAULT_CHECK_OPTIONS, expected: flags.expect ?? [], event: flags.before ?? null, isLive };
  const troubles: Trouble[] = [];
  // A kubelet may be down because of its checkpoints, so those are still checked.
  const read = (node: NodeSource): Promise<Snapshot> =>
    readNode(node, source, readOptions)
      .then(checkable)
      .catch((error: unknown) => {
        if (!(error instanceof KubeletUnavailable && error.partialSnapshot) || source.extent === 'fleet') throw error;
        troubles.push(error);
        return error.partialSnapshot;
      });
  return runJob<Analysis>(invocation, {
    source,
    readOptions,
    onNode(node: NodeSource, rememberNames: RememberNames): Promise<Analysis> {
      const analyse = async (): Promise<Analysis> => {
        const snapshot = await withLog(await read(node), node, readOptions);
        return checkNode(viewOf(rememberNames(snapshot)), options);
      };
      return confirmed(analyse, source, readOptions);
    },
    conclude: (finished: Finished<Analysis>) =>
      printReport(invocation, finished, { command: 'check', isKubeletDown: troubles.length > 0 }),
    troubles: () => troubles.slice(0, 1),
  });
}

export const command: CommandSpec<typeof FLAGS> = {
  description: 'Find what is wrong on a node, and show how to fix it. It needs no earlier snapshot.',
  examples: [
    'podres check',
    'kubectl get pods -A -o json | podres check --with -',
    "podres check build-log.txt --expect 'widget-suite-*/*'",
    'podres check --before reboot',
    'podres check /var/lib/kubelet/cpu_manager_state',
  ],
  arguments: () => [new Argument('[source]', SOURCE_HELP)],
  flags: FLAGS,
  run: withRunMetrics('check', check),
};
