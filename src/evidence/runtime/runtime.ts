// The runtime's answers in one order.
import { compareText, groupsOf, indexBy } from '../../model/collections.ts';
import { nameKey } from '../../model/identity.ts';
import { recordedPods } from '../../model/pod.ts';
import type { Runtime, RuntimeContainer, RuntimePod } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';

/** A container never goes back in this order, and an answer that knows the state outweighs one that does not. */
const LIFE: RuntimeContainer['state'][] = ['created', 'unknown', 'running', 'exited'];

/** In one order, with a pod's sandboxes as one pod. Of two answers about one container, the later in its life counts. */
export function newRuntime({ name, isWhole, pods, containers }: Runtime): Runtime {
  const byAge = pods.toSorted((a, b) => compareText(a.createdAt, b.createdAt) || compareText(a.uid, b.uid));
  const byProgress = containers.toSorted((a, b) => LIFE.indexOf(a.state) - LIFE.indexOf(b.state));
  return {
    name,
    isWhole,
    pods: groupsOf(byAge, ({ uid }) => uid).map((all) => ({ ...all[0], isReady: all.some(({ isReady }) => isReady) })),
    containers: [...indexBy(byProgress, ({ id }) => id).values()].sort(
      (a, b) =>
        compareText(a.namespace, b.namespace) ||
        compareText(a.pod, b.pod) ||
        compareText(a.name, b.name) ||
        a.attempt - b.attempt ||
        compareText(a.id, b.id),
    ),
  };
}

export function sharesAPod(pods: RuntimePod[], snapshot: Snapshot): boolean {
  const known = recordedPods(snapshot);
  const names = new Set(known.map(nameKey));
  const uids = new Set(known.map(({ uid }) => uid));
  return pods.some((pod) => uids.has(pod.uid) || names.has(nameKey(pod)));
}
