// Fires when a running container was `given` a device, and the kubelet no longer has its pod, or has rejected it.
import { describeResources } from '../../model/allocation.ts';
import { groupsOf, keyOf } from '../../model/collections.ts';
import { type Cause, newFinding } from '../../model/finding.ts';
import { shellWord } from '../../model/phrases.ts';
import { isAdmissionFailure, podLabel } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { RuntimeContainer } from '../../model/schema/runtime.ts';
import { kubeletAge } from '../../model/snapshot.ts';
import { holderOfRow } from '../../view/containers.ts';
import { mayHaveDevices, type NodeView } from '../../view/index.ts';
import type { GivenUse, PodRow } from '../../view/rows.ts';
import { defineCheck } from './check.ts';

/** `ml/train-0 (container main)`, and for a pod that has a successor `ml/train-0 (old UID 1a2b3c4d, container main)`. */
export function runnerLabel({ container: { pod, name }, attempt }: GivenUse): string {
  const age = pod.isReplaced ? `old UID ${attempt.uid.slice(0, 8)}, ` : '';
  return `${podLabel(pod)} (${age}container ${name})`;
}

/** Null where the API server still has the pod: the kubelet has then dropped it for a reason of its own. */
export function causeOfOrphan({ status }: PodRow): Cause | null {
  return status ? null : 'force-deleted';
}

/** crictl prints this much of an ID. */
export function stopCommand({ id }: RuntimeContainer): string {
  return `crictl stop ${shellWord(id.slice(0, 13))}`;
}

const IF_SAVED = ' Files of different moments look the same, so confirm this on the node first.';

/** A kubelet that rejects a running pod stops it at once. 1.25 can leave it running for good. */
const STOP_MS = 15_000;

function runsOnRejected({ record, container: { pod } }: GivenUse, { snapshot }: NodeView): boolean {
  const isRejected = isAdmissionFailure(pod.status?.reason ?? null) && !pod.status?.isDeleted;
  return record === 'ending' && isRejected && (kubeletAge(snapshot) ?? 0) > STOP_MS;
}

function orphanContainers(view: NodeView): Finding[] {
  const orphaned = view.given.filter((use) => use.record === 'orphaned' || runsOnRejected(use, view));
  return groupsOf(orphaned, ({ attempt, resource }) => keyOf(attempt.id, resource)).map((devices) => {
    const [{ container, attempt, kind, resource }] = devices;
    const ids = devices.map(({ id }) => id);
    const holder = holderOfRow(container);
    return newFinding({
      code: 'orphan-container',
      certainty: view.evidence.runtime?.isWhole ? 'sure' : 'probable',
      ...holder,
      resource,
      ids,
      cause: causeOfOrphan(container.pod),
      message: `${runnerLabel(devices[0])} still runs with ${describeResources({ kind, resource, ids })}, and the kubelet ${container.pod.record ? 'has rejected' : 'no longer has'} its pod.`,
      hint: `The next pod can be given the same. The container runs on to the end of its grace period: \`${stopCommand(attempt)}\` ends it now.${view.runtimeView?.runtime.isWhole ? '' : IF_SAVED}`,
    });
  });
}

export const orphanContainer = defineCheck({
  needs: ['runtime'],
  appliesTo: mayHaveDevices,
  run: orphanContainers,
});
