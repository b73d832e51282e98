// `podres wait`: waits until conditions hold.

import { setMaxListeners } from 'node:events';
import { Argument } from 'commander';
import { type Coverage, coverageOf } from '../../analysis/report/analysis.ts';
import { reportedCoverageOf } from '../../analysis/report/report.ts';
import { remarksOn } from '../../analysis/wait/remarks.ts';
import { freshEvidence } from '../../collect/file/given-evidence.ts';
import { LIVE, openBareSource, withAdded } from '../../collect/open.ts';
import { EVERYTHING } from '../../collect/request.ts';
import type { Needs, NodeSource } from '../../collect/source.ts';
import { FORMAT_VERSION } from '../../model/enums.ts';
import { missingEvidence } from '../../model/gap.ts';
import { podLabel } from '../../model/pod.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import type { NodeWait, Wait } from '../../model/schema/wait.ts';
import { type ExitStatus, FINDINGS, FINE, Trouble } from '../../model/trouble.ts';
import { parseCondition } from '../../model/waiting.ts';
import type { Style } from '../../render/terminal.ts';
import { waitText } from '../../render/wait.ts';
import { viewOf } from '../../view/node-view.ts';
import type { RememberNames } from '../../workflows/filter-typos.ts';
import { waitOn } from '../../workflows/wait.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { durationFlag, type FlagsOf } from '../flag-kinds.ts';
import { AGENT_FLAGS, FILTER_FLAGS, kubeletFlags, outputFlags, runtimeFlag, waitFlag } from '../flags.ts';
import { type Finished, runJob } from '../job.ts';
import { print } from '../output.ts';
import { printGaps } from '../pod-output.ts';
import { filterOf, readOptionsOf } from '../request.ts';

type Result = Coverage & { wait: NodeWait; remarks: Gap[] };

const NEEDS: Needs = { ...EVERYTHING, api: 'auto' };

const FLAGS = [
  waitFlag('how long to wait'),
  durationFlag('stable', 'how long the conditions have to stay true'),
  ...outputFlags(),
  ...FILTER_FLAGS,
  ...kubeletFlags(NEEDS, [runtimeFlag()]),
  ...AGENT_FLAGS,
];

type Flags = FlagsOf<typeof FLAGS>;

async function waitUntil(invocation: Invocation<Flags>, signal: AbortSignal): Promise<ExitStatus> {
  const { args, flags, context } = invocation;
  const texts = args.flat().filter((text) => text !== undefined);
  const awaiting = { conditions: texts.map(parseCondition), filter: filterOf(flags), stableMs: flags.stable ?? 0 };
  const readOptions = readOptionsOf(invocation, NEEDS, signal);
  const { waitMs, evidenceFiles } = readOptions.request;
  if (awaiting.stableMs > 0 && awaiting.stableMs >= waitMs) {
    throw new Trouble('--stable must be shorter than --wait', 'Give a --wait that is longer than --stable.');
  }
  const live = await openBareSource(LIVE, readOptions);
  const source = withAdded(live, await freshEvidence(evidenceFiles, live.extent, context));
  return runJob<Result>(invocation, {
    source,
    readOptions,
    reportsAbsence: true,
    async onNode(node: NodeSource, rememberNames: RememberNames): Promise<Result> {
      const { wait, snapshot } = await waitOn(node.reader, awaiting, readOptions);
      // A filter that matches nothing is no typo if the conditions hold: the user may be waiting for a pod to go.
      if (wait.conditions.some(({ holds }) => !holds)) rememberNames(snapshot);
      const lacksStates = wait.pods.some(({ state }) => state === null) && !snapshot.podList;
      const view = viewOf(snapshot);
      const remarks = wait.isMet ? remarksOn(view, wait.conditions, awaiting.filter) : [];
      return {
        ...coverageOf(view, [...view.gaps, ...remarks, ...(lacksStates ? [missingEvidence('pods', [])] : [])]),
        wait,
        remarks: [...snapshot.gaps.filter(({ evidence }) => evidence === 'runtime'), ...remarks],
      };
    },
    conclude({ results, failures, remedyContext }: Finished<Result>): ExitStatus {
      const nodes = results.map((result) => result.wait);
      const isMet = failures.length === 0 && nodes.every((node) => node.isMet);
      const coverage = reportedCoverageOf(results, source.gaps ?? [], remedyContext);
      const document: Wait = { kind: 'Wait', formatVersion: FORMAT_VERSION, isMet, nodes, ...coverage, failures };
      print(context, flags, {
        document: () => document,
        records: () => nodes,
        names: () => nodes.flatMap(({ pods }) => pods.map(podLabel)),
        text: (style: Style) => waitText(document, source.extent, style),
      });
      const remarks = results.map((result) => ({ ...result, gaps: result.remarks }));
      printGaps(context, remarks, source);
      return isMet ? FINE : FINDINGS;
    },
  });
}

/** A call that still hangs when the answer is known must not keep podres alive. */
function wait(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const calls = new AbortController();
  setMaxListeners(0, calls.signal);
  return waitUntil(invocation, calls.signal).finally(() => calls.abort());
}

export const command: CommandSpec<typeof FLAGS> = {
  description:
    'Wait until all conditions are true. Without conditions, wait until the kubelet has its pods, device plugins and DRA drivers back. On a timeout, show the last state.',
  examples: [
    'podres wait pods=2',
    "podres wait held=1 --pod 'test-*' --resource example.com/resource",
    "podres wait 'allocatable>=2' --resource '*gpu' --stable 3s --wait 5m",
  ],
  arguments: () => [
    new Argument('[condition...]', 'one of pods, held, free or allocatable, then =, >= or <=, then a count'),
  ],
  flags: FLAGS,
  run: wait,
};
