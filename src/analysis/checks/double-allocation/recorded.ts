// Fires when one exclusive device or CPU is `recorded` for two pods.
import { type DeviceUse, deviceKey } from '../../../model/allocation.ts';
import { unique } from '../../../model/collections.ts';
import { isTerminal } from '../../../model/pod.ts';
import type { Pod } from '../../../model/schema/list.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { TOPICS, type Topic } from '../../../model/snapshot.ts';
import type { NodeView } from '../../../view/index.ts';
import { isConfirmedLive } from '../../../view/pods.ts';
import type { PodRow } from '../../../view/rows.ts';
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

/** Where the runtime shows all the holders, it decides. */
function conflictsAmong(view: NodeView, contested: DeviceUse[][]): Conflict[] {
  const isShown = runtimeShows(view);
  const open = contested.filter((uses) => spansPods(uses) && !uses.every(({ allocation }) => isShown(allocation)));
  return conflictsOf(open.map(withoutEnclosingPods));
}

function listedConflicts(view: NodeView, kinds: readonly Topic[]): Conflict[] {
  const ofDevices = (kinds.includes('devices') ? view.deviceIds : [])
    .filter(({ recorded }) => recorded.length > 1)
    .map(({ recorded }) => recorded.filter(({ container }) => container.record !== null));
  const cpus = view.allocations.filter(({ kind }) => kind === 'cpus' && kinds.includes(kind));
  return conflictsAmong(view, [...ofDevices, ...contestedIds(cpus)]);
}

function findingOf(conflict: Conflict, lives: (pod: Pod) => boolean): Finding {
  const livePods = unique(conflict.allocations.map(({ pod }) => pod)).filter(lives);
  const cause = livePods.length > 1 ? 'live' : 'checkpoint';
  return doubleAllocation(conflict, {
    severity: cause === 'live' ? 'fault' : 'warning',
    certainty: cause === 'live' ? 'sure' : 'probable',
    others: `also ${conflict.allocations.length > 2 ? 'hold' : 'holds'}`,
    hint: HINTS[cause],
  });
}

/** The checkpoints also know init containers. Their entries are compared with each other, never with List. */
function checkpointConflicts(view: NodeView, listed: Conflict[]): Finding[] {
  if (!view.evidence.list || !view.evidence.checkpoints) return [];
  const lives = (pod: PodRow): boolean => pod.uid !== null && isConfirmedLive(pod);
  const lacksUids = view.pods.some((pod) => pod.uid === null && isConfirmedLive(pod));
  const allocations = view.containers
    .flatMap(({ pod, checkpointed }) => (lives(pod) || (lacksUids && !isTerminal(pod.phase)) ? checkpointed : []))
    .filter(({ kind }) => kind === 'devices' || kind === 'cpus');
  const reported = new Set(listed.flatMap(({ resource, ids }) => ids.map((id) => deviceKey({ resource, id }))));
  const isNew = ({ allocation: { resource }, id }: DeviceUse): boolean => !reported.has(deviceKey({ resource, id }));
  const contested = contestedIds(allocations).filter((uses) => uses.every(isNew));
  return conflictsAmong(view, contested).map((conflict) => findingOf(conflict, (entry) => lives(view.podOf(entry))));
}

function doubleAllocations(view: NodeView, { earlier }: CheckOptions): Finding[] {
  // What BEFORE could not have shown is not known to be new.
  const conflicts = listedConflicts(view, earlier?.snapshot.reports ?? TOPICS);
  return [
    ...conflicts.map((conflict) => findingOf(conflict, (pod) => isConfirmedLive(view.podOf(pod)))),
    ...checkpointConflicts(view, conflicts),
  ];
}

export const recordedTwice = defineCheck({
  needs: [],
  run: doubleAllocations,
});
