import { allocationsOf, describeResources } from '../../model/allocation.ts';
import { holderOf, newFinding } from '../../model/finding.ts';
import { newGap } from '../../model/gap.ts';
import { globMatcher } from '../../model/glob.ts';
import { someOf } from '../../model/phrases.ts';
import { isHiddenByV1, isTerminal, podLabel, witnessOf } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { type CheckOptions, defineCheck } from '../check.ts';

function explain(pod: Pod, { snapshot, statusOf }: NodeView): { state: string; hint: string } {
  const leftOver = 'A finished pod stays listed until it is deleted: delete it, or the Job that made it.';
  if (isTerminal(pod.phase)) return { state: `it ${pod.phase}`, hint: leftOver };
  if (isHiddenByV1(pod, snapshot)) return { state: 'it has finished', hint: leftOver };
  if (pod.phase) return { state: `it is ${pod.phase}`, hint: 'It is a live pod: find out what created it.' };
  if (snapshot.podList && !statusOf(pod)) {
    return {
      state: 'the pod list does not have it',
      hint: 'It is probably deleted, and the kubelet has yet to drop it.',
    };
  }
  return {
    state: 'its phase is unknown',
    hint: 'It may have finished, or be awaiting deletion. A pod list tells: add one with --with.',
  };
}

function unexpectedPod(pod: Pod, view: NodeView): Finding {
  const { state, hint } = explain(pod, view);
  const held = someOf(allocationsOf(pod).map(describeResources), 4, '; ') || 'nothing';
  const message = `${podLabel(pod)} is not expected: ${state}, and it holds ${held}.`;
  return newFinding({
    code: 'unexpected-pod',
    ...holderOf(pod),
    witnesses: [witnessOf(pod)],
    message,
    hint,
  });
}

function missingPod(glob: string): Finding {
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

/** A glob without a slash matches the name in any namespace. */
function unexpectedAndMissingPods(view: NodeView, { expected: globs }: CheckOptions): Finding[] {
  if (globs.length === 0) return [];
  const expectations = globs.map((glob) => ({ glob, matches: globMatcher(glob.includes('/') ? glob : `*/${glob}`) }));
  const pods = view.snapshot.pods.filter((pod) => pod.name !== null);
  const unexpected = pods.filter((pod) => !expectations.some(({ matches }) => matches(podLabel(pod))));
  const unmet = expectations.filter(
    ({ matches }) => hasEveryPod(view.snapshot) && !pods.some((pod) => matches(podLabel(pod))),
  );
  return [...unexpected.map((pod) => unexpectedPod(pod, view)), ...unmet.map(({ glob }) => missingPod(glob))];
}

function unprovenAbsence({ snapshot }: NodeView, { expected }: CheckOptions): Gap[] {
  const message = 'The source does not have every pod, so no expected pod was called missing.';
  return expected.length > 0 && !hasEveryPod(snapshot)
    ? [newGap('not-reported', message, { skipped: ['missing-pod'] })]
    : [];
}

export const check = defineCheck({
  codes: ['unexpected-pod', 'missing-pod'],
  needs: [],
  inDiff: 'never',
  run: unexpectedAndMissingPods,
  gaps: unprovenAbsence,
});
