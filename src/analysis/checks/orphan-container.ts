// Fires when a container runs although the kubelet has rejected its pod, or runs with a device and the kubelet no longer
// has its pod.
import { flatMapped, groupsOf, keyOf, NO_ITEMS } from '../../model/collections.ts';
import type { Cause } from '../../model/enums.ts';
import { podLabel, shortContainerId } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import { mayHaveDevices, type NodeView } from '../../view/node-view.ts';
import type { GivenUse, PodRow } from '../../view/rows.ts';
import { attemptLeftRunning } from '../../view/runtime/cells.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

type Orphan = Pick<GivenUse, 'container' | 'attempt'>;

/** `ml/train-0 (container main)`, and for a pod that has a successor `ml/train-0 (old UID 1a2b3c4d, container main)`. */
export function runnerLabel({ container: { pod, name }, attempt }: Orphan): string {
  const age = pod.isReplaced ? `old UID ${attempt.uid.slice(0, 8)}, ` : '';
  return `${podLabel(pod)} (${age}container ${name})`;
}

/** Null where the API server or List still has the pod: the kubelet is then done with it for a reason of its own. */
export function causeOfOrphan({ status, listEntry }: PodRow): Cause | null {
  return status || listEntry ? null : 'force-deleted';
}

function orphanFinding(orphan: Orphan, resource: string | null, ids: string[], view: NodeView): Finding {
  const { container, attempt } = orphan;
  return newFinding('orphan-container', {
    ...holderOfRow(container),
    certainty: view.hasAllContainers ? 'sure' : 'probable',
    resource,
    ids,
    cause: causeOfOrphan(container.pod),
    names: [runnerLabel(orphan)],
    value: shortContainerId(attempt.id),
    isRefused: container.pod.listEntry !== null,
  });
}

function run(view: NodeView): Finding[] {
  const orphaned = view.given.filter(({ state }) => state === 'orphaned');
  const withDevices = groupsOf(orphaned, ({ attempt, resource }) => keyOf(attempt.id, resource)).map((uses) => {
    const ids = uses.map(({ id }) => id);
    return orphanFinding(uses[0], uses[0].resource, ids, view);
  });
  // A rejected pod passes for ended, so it counts also where the runtime shows no device.
  const withoutDevices = flatMapped(view.containers, (container) => {
    const attempt = attemptLeftRunning(container, view);
    if (!attempt || container.given.length > 0) return NO_ITEMS;
    return [orphanFinding({ container, attempt }, container.status?.requests[0]?.resource ?? null, [], view)];
  });
  return [...withDevices, ...withoutDevices];
}

export const orphanContainer: Check = { needs: ['runtime'], appliesTo: mayHaveDevices, run };
