import { type Allocation, allocationsOf, type DeviceUse } from '../../../model/allocation.ts';
import { keyOf, unique } from '../../../model/collections.ts';
import { isTerminal } from '../../../model/pod.ts';
import type { Pod } from '../../../model/schema/list.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { isConfirmedLive, type NodeView } from '../../../view/index.ts';
import type { CheckOptions } from '../check.ts';
import { defineCheck } from '../check.ts';
import { type Conflict, conflictsOf, contestedIds, doubleAllocation, runtimeShows } from './conflict.ts';

const HINTS = {
  live:
    'The kubelet gave one ID to two pods. Unless one of them has finished, delete one so that it is admitted anew, ' +
    'and keep a snapshot for the bug report.',
  checkpoint:
    'A checkpoint can keep the entries of pods that are gone. Confirm against a live list, or add a pod list with --with.',
};

function spansPods(uses: DeviceUse[]): boolean {
  return uses.some(({ allocation }) => allocation.pod !== uses[0]?.allocation.pod);
}

/** Pod-level CPUs include the containers', so the container is the more exact holder. */
function withoutEnclosingPods(uses: DeviceUse[]): DeviceUse[] {
  const pods = new Set(uses.flatMap(({ allocation }) => (allocation.container === null ? [] : [allocation.pod])));
  return uses.filter(({ allocation }) => allocation.container !== null || !pods.has(allocation.pod));
}

function conflictsAmong(
  view: NodeView,
  allocations: Allocation[],
  isKnown: (use: DeviceUse) => boolean = (): boolean => false,
): Conflict[] {
  const isShown = runtimeShows(view);
  const contested = contestedIds(allocations.filter(({ kind }) => kind === 'devices' || kind === 'cpus'))
    .filter(spansPods)
    .filter((uses) => !uses.some(isKnown) && !uses.every(({ allocation }) => isShown(allocation)));
  return conflictsOf(contested.map(withoutEnclosingPods));
}

function findingOf(conflict: Conflict, isLive: (pod: Pod) => boolean): Finding {
  const livePods = unique(conflict.allocations.map(({ pod }) => pod)).filter(isLive);
  const cause = livePods.length > 1 ? 'live' : 'checkpoint';
  return doubleAllocation(conflict, {
    severity: cause === 'live' ? 'fault' : 'warning',
    others: `also ${conflict.allocations.length > 2 ? 'hold' : 'holds'}`,
    hint: HINTS[cause],
  });
}

/** The checkpoints also know init containers. Their entries are compared with each other, never with List. */
function checkpointConflicts(view: NodeView, listed: Conflict[]): Finding[] {
  const { snapshot } = view;
  if (snapshot.apis.length === 0) return [];
  const liveUids = new Set(snapshot.pods.filter((pod) => isConfirmedLive(pod, view)).map((pod) => pod.uid));
  const isLive = (entry: Pod): boolean => entry.uid !== null && liveUids.has(entry.uid);
  const mayBeLive = (entry: Pod): boolean => isLive(entry) || (liveUids.has(null) && !isTerminal(entry.phase));
  const reported = new Set(listed.flatMap(({ resource, ids }) => ids.map((id) => keyOf(resource, id))));
  const allocations = snapshot.checkpoints.flatMap(({ pods }) => pods.filter(mayBeLive).flatMap(allocationsOf));
  const conflicts = conflictsAmong(view, allocations, ({ allocation, id }) =>
    reported.has(keyOf(allocation.resource, id)),
  );
  return conflicts.map((conflict) => findingOf(conflict, isLive));
}

function doubleAllocations(view: NodeView, { earlier }: CheckOptions): Finding[] {
  // What BEFORE could not have shown is not known to be new.
  const conflicts = conflictsAmong(
    view,
    view.allocations.filter(({ kind }) => earlier?.snapshot.reports.includes(kind) ?? true),
  );
  return [
    ...conflicts.map((conflict) => findingOf(conflict, (pod) => isConfirmedLive(pod, view))),
    ...checkpointConflicts(view, conflicts),
  ];
}

export const recordedTwice = defineCheck({
  needs: [],
  run: doubleAllocations,
});
