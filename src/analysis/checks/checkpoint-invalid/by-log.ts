// The kubelet's own word that it will not start, where the files do not show why.
import { CHECKPOINT_NAMES } from '../../../model/checkpoint.ts';
import { indexBy } from '../../../model/collections.ts';
import { refusedCheckpoints } from '../../../model/kubelet-starts.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { NodeView } from '../../../view/index.ts';
import { releaseOf } from '../../../view/kubelet.ts';
import { CAUSE_OF_PROBLEM } from '../../causes.ts';
import { defineCheck } from '../check.ts';
import { faultsOf } from './by-files.ts';
import { type Fault, findingOf, refusalsOf } from './fault.ts';

const PROBLEMS: Record<string, string> = {
  corrupt: 'is damaged, or has a wrong checksum',
  'policy-differs': 'was written under another policy than the configured one',
  'cpus-differ': 'does not have the CPUs that are online',
  'memory-differs': "does not match the machine's memory, or what is reserved of it",
  'reserved-cpus-differ': 'does not match the reserved CPUs',
  'pool-overlaps': 'has a CPU both pinned and shared',
  'pool-empty': 'has an empty shared pool',
};

/** The format of the DRA checkpoint has changed between releases, and a kubelet calls another release's file corrupt. */
function changedVersion({ evidence: { log } }: NodeView): Fault | null {
  const starts = log?.starts ?? [];
  const now = starts.findLast((start) => refusedCheckpoints(start).length > 0);
  const then = now && starts.slice(0, starts.indexOf(now)).findLast((start) => refusedCheckpoints(start).length === 0);
  const [writer, reader] = [then, now].map((start) => releaseOf(start?.version ?? null)?.minor);
  if (!writer || !reader || writer === reader) return null;
  return {
    text: `By the kubelet's log, ${then?.version} wrote ${CHECKPOINT_NAMES.claims}, and ${now?.version} cannot read it.`,
    cause: 'version-changed',
    undo: `go back to ${then?.version} until the node is drained`,
  };
}

function run(view: NodeView): Finding[] {
  return [...indexBy(refusalsOf(view), ({ kind }) => kind).values()]
    .filter(({ kind }) => faultsOf(kind, view).length === 0)
    .map(({ kind, problem }) => {
      const text = `By the kubelet's log, ${CHECKPOINT_NAMES[kind]} ${PROBLEMS[problem]}.`;
      const upgrade = kind === 'claims' && problem === 'corrupt' ? changedVersion(view) : null;
      return { ...findingOf(kind, upgrade ?? { text, cause: CAUSE_OF_PROBLEM[problem] }, view), witnesses: ['log'] };
    });
}

export const invalidByLog = defineCheck({
  needs: ['log'],
  appliesTo: () => false,
  run,
});
