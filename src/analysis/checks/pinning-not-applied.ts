// Fires when a pinned container does not have exactly its CPUs, or another container may run on them.

import type { Allocation } from '../../model/allocation.ts';
import { msOf } from '../../model/clock.ts';
import { areEqual, common, groupsOf, oncePer, sortedNumbers, unique } from '../../model/collections.ts';
import { cpuSetParser } from '../../model/cpu-set.ts';
import type { EvidenceName } from '../../model/enums.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isStarting } from '../../model/snapshot.ts';
import { holderOfRow, runningAttempt } from '../../view/containers.ts';
import { ageMs } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { isLive } from '../../view/pods.ts';
import type { ContainerRow, PodRow } from '../../view/rows.ts';
import { allocationFinding } from '../words.ts';
import type { Check } from './check.ts';

interface Placement {
  container: ContainerRow;
  cpuIds: number[];
  witness: EvidenceName;
}

function hasPinnedCpus({ allocations }: NodeView): boolean {
  return allocations.some(({ kind, container }) => kind === 'cpus' && container !== null);
}

/** Why a cpuset that differs from the record may be right all the same. */
type Doubt = 'in-transit' | 'cpusets-untold';

const DOUBTS: Record<Doubt, (pods: string) => string> = {
  'in-transit': (pods: string) => `The kubelet has had no time yet to apply the CPU pinning of ${pods}.`,
  'cpusets-untold': (pods: string) =>
    `Only the cgroups can show whether other containers have left the CPUs of ${pods}: after its own restart, CRI-O shows the CPUs that a container was created with.`,
};

type Judgement = Finding | { pod: PodRow; doubt: Doubt };

/** The kubelet updates cpusets every 10 seconds, and takes longer on a busy node. */
const RECONCILE_MS = 30_000;

/** The kubelet needs time to move other containers off newly pinned CPUs, but not those that it created later. */
function doubtOf(other: Placement, pinned: ContainerRow, view: NodeView): Doubt | null {
  if (isStarting(view, 'pods')) return 'in-transit';
  const createdAt = runningAttempt(other.container)?.createdAt ?? other.container.lastRun?.startedAt;
  const pinnedAt = pinned.lastRun?.startedAt;
  if (!(msOf(createdAt) < msOf(pinnedAt))) return null;
  if (other.witness === 'runtime' && view.runtimeName === 'cri-o') return 'cpusets-untold';
  return (ageMs(view, pinnedAt) ?? RECONCILE_MS) < RECONCILE_MS ? 'in-transit' : null;
}

function judge(allocation: Allocation, placed: Placement, pooled: Placement[], view: NodeView): Judgement[] {
  const { pod } = placed.container;
  const pinned = sortedNumbers(allocation.ids.map(Number));
  const sharesCpus = runningAttempt(placed.container)?.given?.sharesCpus;
  if (!areEqual(pinned, sharesCpus ? common(pinned, placed.cpuIds) : placed.cpuIds)) {
    if (isStarting(view, 'pods')) return [{ pod, doubt: 'in-transit' }];
    const previousIds = placed.cpuIds.map(String);
    const witnesses = [allocation.witness, placed.witness];
    return [allocationFinding('pinning-not-applied', allocation, { previousIds, witnesses })];
  }
  // Cached, because nearly all containers have the same shared pool.
  const overlaps = oncePer((cpuIds: number[]) => common(pinned, cpuIds).length > 0);
  const intruders = pooled
    .filter(({ container, cpuIds }) => container.pod !== pod && overlaps(cpuIds))
    .map((other) => ({ ...other, doubt: doubtOf(other, placed.container, view) }));
  const others = intruders.filter(({ doubt }) => doubt === null);
  if (others.length === 0) return intruders.flatMap(({ doubt }) => (doubt ? { pod, doubt } : []));
  const otherHolders = others.map(({ container }) => holderOfRow(container));
  const witnesses = [allocation.witness, ...unique(others.map(({ witness }) => witness))];
  return [allocationFinding('pinning-not-applied/shared', allocation, { otherHolders, witnesses })];
}

function judgements(view: NodeView): Judgement[] {
  if (!hasPinnedCpus(view)) return [];
  const parseCpuSet = oncePer(cpuSetParser());
  const placements = view.containers.flatMap((container): Placement[] => {
    const { pod, cpuset } = container;
    // The kubelet no longer updates a pod that it has dropped, or that is ending.
    const isUpdated = cpuset && isLive(pod) && !pod.status?.isDeleted;
    return isUpdated ? [{ container, cpuIds: parseCpuSet(cpuset.cpus), witness: cpuset.witness }] : [];
  });
  const pinnedOf = ({ container }: Placement): Allocation | undefined =>
    container.listed.find(({ kind }) => kind === 'cpus');
  const pooled = placements.filter((placement) => !pinnedOf(placement));
  return placements.flatMap((placement) => {
    const pinned = pinnedOf(placement);
    return pinned ? judge(pinned, placement, pooled, view) : [];
  });
}

function unseenPinnings(view: NodeView): Gap[] {
  if (!hasPinnedCpus(view) || view.containers.some(({ cpuset }) => cpuset)) return [];
  if (!view.runtime) return [missingEvidence('runtime', ['pinning-not-applied'])];
  const message = 'Neither the container runtime nor the cgroups show which CPUs a container may use.';
  const anyRuns = view.containers.some(runningAttempt);
  return anyRuns ? [cannotTell('cpusets-untold', message, { skipped: ['pinning-not-applied'] })] : [];
}

function doubtedPinnings(view: NodeView): Gap[] {
  const doubts = judgements(view).filter((each) => 'doubt' in each);
  return groupsOf(doubts, ({ doubt }) => doubt).map((group) => {
    const [{ doubt }] = group;
    const pods = someOf(unique(group.map(({ pod }) => podLabel(pod))), 3);
    return cannotTell(doubt, DOUBTS[doubt](pods), { skipped: ['pinning-not-applied'] });
  });
}

export const pinningNotApplied: Check = {
  run: (view: NodeView) => judgements(view).filter((each) => 'code' in each),
  gaps: (view: NodeView) => [...unseenPinnings(view), ...doubtedPinnings(view)],
};
