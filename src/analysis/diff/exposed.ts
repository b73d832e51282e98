// The pods that a restart could refuse. The others pass admission without any new allocation.
import type { Allocation } from '../../model/allocation.ts';
import { keyOf } from '../../model/collections.ts';
import { podOfHolder } from '../../model/finding.ts';
import type { PodIdentity } from '../../model/identity.ts';
import type { ResourceKind } from '../../model/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { DEFAULT_CHECK_OPTIONS } from '../checks/check.ts';
import { restartRisk } from '../checks/restart-risk/index.ts';

function slotOf({ kind, resource, ids }: Allocation): string {
  return keyOf(kind, resource, ...ids);
}

/** The kinds whose checkpoint outlived the restart: some allocation is as it was, and no running container's is not. */
function keptKinds(before: NodeView, after: NodeView): Set<ResourceKind> {
  const kept = new Set<ResourceKind>();
  const lost = new Set<ResourceKind>();
  for (const allocation of before.allocations) {
    const { listed, checkpointed, isRunning } = after.containerOf(allocation.pod, allocation.container);
    if ([...listed, ...checkpointed].some((each) => slotOf(each) === slotOf(allocation))) kept.add(allocation.kind);
    else if (isRunning) lost.add(allocation.kind);
  }
  return new Set([...kept].filter((kind) => !lost.has(kind)));
}

/**
 * True of a pod that was at risk, whose record the new kubelet may have lacked, or that BEFORE did not have.
 * `between` is a look at the new kubelet, as a watch has. What that one records for a pod, it has found or allocated anew.
 */
export function exposureTest(
  before: NodeView,
  between: NodeView | null,
  after: NodeView,
): (pod: PodIdentity) => boolean {
  const kept = keptKinds(before, after);
  const risks = restartRisk.run(before, { ...DEFAULT_CHECK_OPTIONS, event: 'restart' });
  // A claim is prepared again, and refuses no pod.
  const unkept = before.containers.filter(({ pod, name, recorded }) => {
    const regained = between?.containerOf(pod, name).recorded ?? [];
    return recorded.some(
      ({ kind }) => kind !== 'claims' && !kept.has(kind) && !regained.some((each) => each.kind === kind),
    );
  });
  const exposed = new Set([...risks.map((risk) => before.podOf(podOfHolder(risk))), ...unkept.map(({ pod }) => pod)]);
  return (pod: PodIdentity): boolean => exposed.has(before.podOf(pod)) || !before.podOf(pod).record;
}
