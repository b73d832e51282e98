// The kubelet's own word that it will not start, where the files do not show why.
import { CHECKPOINT_NAMES } from '../../../model/checkpoint.ts';
import { indexBy } from '../../../model/collections.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { NodeView } from '../../../view/index.ts';
import { CAUSE_OF_PROBLEM } from '../../causes.ts';
import { defineCheck } from '../check.ts';
import { faultsOf } from './by-files.ts';
import { findingOf, refusalsOf } from './fault.ts';

const PROBLEMS: Record<string, string> = {
  corrupt: 'is damaged, or has a wrong checksum',
  'policy-differs': 'was written under another policy than the configured one',
  'cpus-differ': 'does not have the CPUs that are online',
  'memory-differs': "does not match the machine's memory, or what is reserved of it",
  'reserved-cpus-differ': 'does not match the reserved CPUs',
  'pool-overlaps': 'has a CPU both pinned and shared',
  'pool-empty': 'has an empty shared pool',
};

function run(view: NodeView): Finding[] {
  return [...indexBy(refusalsOf(view), ({ kind }) => kind).values()]
    .filter(({ kind }) => faultsOf(kind, view).length === 0)
    .map(({ kind, problem }) => {
      const text = `By the kubelet's log, ${CHECKPOINT_NAMES[kind]} ${PROBLEMS[problem]}.`;
      return { ...findingOf(kind, { text, cause: CAUSE_OF_PROBLEM[problem] }, view), witnesses: ['log'] };
    });
}

export const invalidByLog = defineCheck({
  needs: ['log'],
  appliesTo: () => false,
  run,
});
