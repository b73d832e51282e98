// A deleted pod's containers are removed at once, and its sandbox does not say when it stopped. A reader that asks more
// than once knows how long the pod ran at least, also for a time in which it could not call List.
import { indexBy } from '../../model/collections.ts';
import type { RuntimePod } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';

/** Gives each stopped sandbox the time of the last read that found it ready. */
export function withLastReadyTimes(snapshot: Snapshot, previous: Snapshot | undefined): Snapshot {
  const { runtime } = snapshot.evidence;
  if (!runtime || !previous?.evidence.runtime) return snapshot;
  const earlier = indexBy(previous.evidence.runtime.pods, ({ uid }) => uid);
  const pods = runtime.pods.map((pod): RuntimePod => {
    const was = earlier.get(pod.uid);
    const lastReadyAt = was?.isReady ? previous.capturedAt : was?.lastReadyAt;
    return lastReadyAt && !pod.isReady ? { ...pod, lastReadyAt } : pod;
  });
  return { ...snapshot, evidence: { ...snapshot.evidence, runtime: { ...runtime, pods } } };
}
