// What every check starts from.
import { podFinder } from '../model/evidence.ts';
import { type Holding, holdingsOf } from '../model/holding.ts';
import { type PodIdentity, unfinishedPods } from '../model/pod.ts';
import type { PodStatus, Snapshot } from '../model/snapshot.ts';

export interface NodeView {
  /** Without the shared CPU pool. */
  snapshot: Snapshot;
  /** Of the pods that are not known to be finished. */
  holdings: Holding[];
  hasNamelessPods: boolean;
  hasPodsWithoutUid: boolean;
  statusOf(pod: PodIdentity): PodStatus | undefined;
}

export function viewOf(snapshot: Snapshot): NodeView {
  return {
    snapshot,
    holdings: unfinishedPods(snapshot).flatMap(holdingsOf),
    hasNamelessPods: snapshot.pods.some((pod) => pod.name === null),
    hasPodsWithoutUid: snapshot.pods.some((pod) => pod.uid === null),
    statusOf: podFinder(snapshot.podList ?? []),
  };
}
