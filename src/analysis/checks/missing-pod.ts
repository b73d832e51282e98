// Fires when no pod that the kubelet lists matches an `--expect`.

import { newFinding } from '../../model/finding.ts';
import { newGap } from '../../model/gap.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { type CheckOptions, defineCheck } from './check.ts';
import { podMatcher } from './unexpected-pod.ts';

function findingOf(glob: string): Finding {
  const slash = glob.indexOf('/');
  return newFinding({
    code: 'missing-pod',
    witnesses: ['list'],
    namespace: slash < 0 ? null : glob.slice(0, slash),
    pod: glob.slice(slash + 1),
    message: `No listed pod matches ${glob}.`,
  });
}

function hasEveryPod({ reports, filters }: Snapshot): boolean {
  return reports.includes('pods') && filters.length === 0;
}

function unprovenAbsence({ snapshot }: NodeView, { expected }: CheckOptions): Gap[] {
  const message = 'The source does not have every pod, so no expected pod was called missing.';
  return expected.length > 0 && !hasEveryPod(snapshot)
    ? [newGap('not-reported', message, { skipped: ['missing-pod'] })]
    : [];
}

function run({ snapshot }: NodeView, { expected }: CheckOptions): Finding[] {
  return hasEveryPod(snapshot) ? expected.filter((glob) => !snapshot.pods.some(podMatcher(glob))).map(findingOf) : [];
}

export const missingPod = defineCheck({ needs: [], run, gaps: unprovenAbsence });
