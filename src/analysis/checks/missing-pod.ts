// Fires when no pod that the kubelet lists matches an `--expect`.

import { newGap } from '../../model/gap.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/node-view.ts';
import { listedPods } from '../../view/pods.ts';
import { newFinding } from '../words.ts';
import type { Check, CheckOptions } from './check.ts';
import { podMatcher } from './unexpected-pod.ts';

function hasEveryPod({ reports, filters }: NodeView): boolean {
  return reports.includes('pods') && filters.length === 0;
}

function run(view: NodeView, { expected }: CheckOptions): Finding[] {
  return (hasEveryPod(view) ? expected : [])
    .filter((glob) => !listedPods(view).some(podMatcher(glob)))
    .map((glob) => {
      const slash = glob.indexOf('/');
      return newFinding('missing-pod', {
        namespace: slash < 0 ? null : glob.slice(0, slash),
        pod: glob.slice(slash + 1),
        value: glob,
        witnesses: ['list'],
      });
    });
}

function gaps(view: NodeView, { expected }: CheckOptions): Gap[] {
  const message = 'The source does not have every pod, so podres cannot say whether an expected pod is missing.';
  return expected.length > 0 && !hasEveryPod(view)
    ? [newGap('not-reported', message, { skipped: ['missing-pod'] })]
    : [];
}

export const missingPod: Check = { run, gaps };
