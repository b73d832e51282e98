// Pinning is in force when a container has just its CPUs, and the containers of the shared pool have left them.

import { type Allocation, CPU } from '../../model/allocation.ts';
import { areEqual, common, sortedNumbers, unique } from '../../model/collections.ts';
import { cpuSetParser, formatCpuSet } from '../../model/cpu-set.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/index.ts';
import { isLive } from '../../view/pods.ts';
import type { ContainerRow } from '../../view/rows.ts';
import { defineCheck } from './check.ts';

interface Placement {
  container: ContainerRow;
  cpuIds: number[];
  witness: EvidenceName;
}

function pinnedIn({ allocations }: NodeView): Allocation[] {
  return allocations.filter(({ kind, container }) => kind === 'cpus' && container !== null);
}

function findingOf(allocation: Allocation, placed: Placement, intruders: Placement[]): Finding[] {
  const pinned = sortedNumbers(allocation.ids.map(Number));
  const holder = holderOf(allocation.pod, allocation.container);
  const about = { code: 'pinning-not-applied', ...holder, resource: CPU, ids: allocation.ids } as const;
  const record = `The kubelet pins ${holderLabel(holder)} to CPUs ${formatCpuSet(pinned)}`;
  if (!areEqual(pinned, placed.cpuIds)) {
    const actual = `${placed.witness === 'hardware' ? 'its cgroup allows' : 'the runtime has given it'} ${formatCpuSet(placed.cpuIds)}`;
    const previousIds = placed.cpuIds.map(String);
    return [
      newFinding({
        ...about,
        previousIds,
        witnesses: [allocation.witness, placed.witness],
        message: `${record}, but ${actual}.`,
      }),
    ];
  }
  const others = intruders.filter(
    ({ container, cpuIds }) => container.pod !== placed.container.pod && common(pinned, cpuIds).length > 0,
  );
  if (others.length === 0) return [];
  const otherHolders = others.map(({ container }) => holderOfRow(container));
  const witnesses = [allocation.witness, ...unique(others.map(({ witness }) => witness))];
  const message = `${record}, but ${someOf(otherHolders.map(holderLabel), 3)} may run on them too.`;
  return [newFinding({ ...about, otherHolders, witnesses, message })];
}

function unappliedPinnings(view: NodeView): Finding[] {
  if (pinnedIn(view).length === 0) return [];
  const parseCpuSet = cpuSetParser();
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
    return pinned ? findingOf(pinned, placement, pooled) : [];
  });
}

function unseenPinnings(view: NodeView): Gap[] {
  if (pinnedIn(view).length === 0 || view.containers.some(({ cpuset }) => cpuset)) return [];
  const { runtime } = view.evidence;
  if (!runtime) return [missingEvidence('runtime', ['pinning-not-applied'])];
  const message = 'Neither the container runtime nor the cgroups tell which CPUs a container may use.';
  const anyRuns = runtime.containers.some(({ state }) => state === 'running');
  return anyRuns ? [cannotTell('cpusets-untold', message, { skipped: ['pinning-not-applied'] })] : [];
}

export const pinningNotApplied = defineCheck({
  needs: [],
  run: unappliedPinnings,
  gaps: unseenPinnings,
});
