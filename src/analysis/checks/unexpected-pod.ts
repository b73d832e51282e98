// Fires when `--expect` is given, and a listed pod matches none of its globs.
import { allocationsOf, describeResources } from '../../model/allocation.ts';
import { holderOf, newFinding } from '../../model/finding.ts';
import { globMatcher } from '../../model/glob.ts';
import { someOf } from '../../model/phrases.ts';
import { isTerminal, podLabel, witnessOf } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import type { PodRow } from '../../view/rows.ts';
import { type CheckOptions, defineCheck } from './check.ts';

function explain(pod: PodRow, { snapshot }: NodeView): { state: string; hint: string } {
  const leftOver = 'A finished pod stays listed until it is deleted: delete it, or the Job that made it.';
  if (isTerminal(pod.phase)) return { state: `it ${pod.phase}`, hint: leftOver };
  if (pod.isFinished) return { state: 'it has finished', hint: leftOver };
  if (pod.phase) return { state: `it is ${pod.phase}`, hint: 'It is a live pod: find out what created it.' };
  if (snapshot.podList && !pod.status) {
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

function findingOf(pod: Pod, view: NodeView): Finding {
  const { state, hint } = explain(view.podOf(pod), view);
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

/** A glob without a slash matches the name in any namespace. */
export function podMatcher(glob: string): (pod: Pod) => boolean {
  const matches = globMatcher(glob.includes('/') ? glob : `*/${glob}`);
  return (pod: Pod): boolean => pod.name !== null && matches(podLabel(pod));
}

function run(view: NodeView, { expected }: CheckOptions): Finding[] {
  if (expected.length === 0) return [];
  const matchers = expected.map(podMatcher);
  const unexpected = view.snapshot.pods.filter((pod) => pod.name !== null && !matchers.some((matches) => matches(pod)));
  return unexpected.map((pod) => findingOf(pod, view));
}

export const unexpectedPod = defineCheck({ needs: [], run });
