// Fires when a running container has a device, and the kubelet no longer has its pod, or has rejected it.
import { groupsOf, keyOf } from '../../model/collections.ts';
import type { Cause } from '../../model/enums.ts';
import { podLabel, shortContainerId } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import { mayHaveDevices, type NodeView } from '../../view/node-view.ts';
import type { GivenUse, PodRow } from '../../view/rows.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

/** `ml/train-0 (container main)`, and for a pod that has a successor `ml/train-0 (old UID 1a2b3c4d, container main)`. */
export function runnerLabel({ container: { pod, name }, attempt }: GivenUse): string {
  const age = pod.isReplaced ? `old UID ${attempt.uid.slice(0, 8)}, ` : '';
  return `${podLabel(pod)} (${age}container ${name})`;
}

/** Null where the API server still has the pod: the kubelet has then dropped it for a reason of its own. */
export function causeOfOrphan({ status }: PodRow): Cause | null {
  return status ? null : 'force-deleted';
}

function run(view: NodeView): Finding[] {
  const orphaned = view.given.filter(({ state }) => state === 'orphaned');
  return groupsOf(orphaned, ({ attempt, resource }) => keyOf(attempt.id, resource)).map((uses) => {
    const [{ container, attempt, resource }] = uses;
    return newFinding('orphan-container', {
      ...holderOfRow(container),
      certainty: view.hasAllContainers ? 'sure' : 'probable',
      resource,
      ids: uses.map(({ id }) => id),
      cause: causeOfOrphan(container.pod),
      names: [runnerLabel(uses[0])],
      value: shortContainerId(attempt.id),
      isRefused: container.pod.listEntry !== null,
    });
  });
}

export const orphanContainer: Check = { needs: ['runtime'], appliesTo: mayHaveDevices, run };
