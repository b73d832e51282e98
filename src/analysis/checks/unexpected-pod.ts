// Fires when `--expect` is given, and a listed pod matches none of its globs.
import { allocationsOf, describeResources, witnessOf } from '../../model/allocation.ts';
import { globMatcher } from '../../model/filter.ts';
import { holderOf } from '../../model/finding.ts';
import { isTerminal, podLabel } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { controllerOf, listedPods } from '../../view/pods.ts';
import type { PodRow } from '../../view/rows.ts';
import { type FindingKey, newFinding } from '../words.ts';
import type { Check, CheckOptions } from './check.ts';

/** A glob without a slash matches the name in any namespace. */
export function podMatcher(glob: string): (pod: Pod) => boolean {
  const matches = globMatcher(glob.includes('/') ? glob : `*/${glob}`);
  return (pod: Pod): boolean => pod.name !== null && matches(podLabel(pod));
}

function stateOf({ phase, isFinished, isRunning, status }: PodRow, view: NodeView): [FindingKey, string] {
  if (isFinished) return ['unexpected-pod/finished', isTerminal(phase) ? `it ${phase}` : 'it has finished'];
  if (phase) return ['unexpected-pod/live', `it is ${phase}`];
  if (view.sources.pods && !status) return ['unexpected-pod/deleted', 'the pod list does not have it'];
  return isRunning ? ['unexpected-pod/live', 'it is running'] : ['unexpected-pod', 'its phase is unknown'];
}

function run(view: NodeView, { expected }: CheckOptions): Finding[] {
  const matchers = expected.map(podMatcher);
  return (expected.length > 0 ? listedPods(view) : [])
    .filter((pod) => pod.name !== null && !matchers.some((matches) => matches(pod)))
    .map((pod) => {
      const row = view.podOf(pod);
      const [key, value] = stateOf(row, view);
      return newFinding(key, {
        ...holderOf(pod),
        witnesses: [witnessOf(pod)],
        value,
        controller: controllerOf(row),
        workload: row.status?.workload,
        names: allocationsOf(pod).map(describeResources),
      });
    });
}

export const unexpectedPod: Check = { run };
