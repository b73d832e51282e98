// Pinning is in force when a container has just its CPUs, and the containers of the shared pool have left them.

import { type Allocation, CPU } from '../../model/allocation.ts';
import { areEqual, common, indexBy, sortedNumbers, unique } from '../../model/collections.ts';
import { cpuSetParser, formatCpuSet } from '../../model/cpu-set.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { missingEvidence, newGap } from '../../model/gap.ts';
import { containerKey, type PodIdentity, podFinder } from '../../model/identity.ts';
import { someOf } from '../../model/phrases.ts';
import { podOf } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';

interface Placement {
  pod: PodIdentity;
  container: string;
  cpuIds: number[];
  witness: 'runtime' | 'hardware';
}

/** Where each running container may run. The cgroup is what the kernel obeys, so it counts before the runtime. */
function placementsIn({ evidence: { runtime, hardware, pods } }: NodeView): Placement[] {
  const byPodList = (pods ?? []).flatMap((pod) =>
    pod.containers.flatMap(({ id, name, state }) => (id && state === 'running' ? { id, pod, name, cpuset: null } : [])),
  );
  const byRuntime = (runtime?.containers ?? [])
    .filter(({ state }) => state === 'running')
    .map((container) => ({ ...container, pod: podOf(container) }));
  const parseCpuSet = cpuSetParser();
  const cgroups = indexBy(hardware?.cpusets ?? [], ({ containerId }) => containerId);
  const running = indexBy([...(runtime?.isWhole ? [] : byPodList), ...byRuntime], ({ id }) => id);
  return [...running.values()].flatMap(({ id, pod, name, cpuset }): Placement[] => {
    const inCgroup = cgroups.get(id)?.cpuset;
    const cpus = inCgroup ?? cpuset;
    return cpus
      ? [{ pod, container: name, cpuIds: parseCpuSet(cpus), witness: inCgroup ? 'hardware' : 'runtime' }]
      : [];
  });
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
  const others = intruders.filter(({ pod, cpuIds }) => pod.uid !== placed.pod.uid && common(pinned, cpuIds).length > 0);
  if (others.length === 0) return [];
  const otherHolders = others.map(({ pod, container }) => holderOf(pod, container));
  const witnesses = [allocation.witness, ...unique(others.map(({ witness }) => witness))];
  const message = `${record}, but ${someOf(otherHolders.map(holderLabel), 3)} may run on them too.`;
  return [newFinding({ ...about, otherHolders, witnesses, message })];
}

function unappliedPinnings(view: NodeView): Finding[] {
  const pinned = pinnedIn(view);
  if (pinned.length === 0) return [];
  const findPod = podFinder(view.snapshot.pods);
  // The kubelet no longer updates a pod that it has dropped, or that is ending.
  const placements = placementsIn(view).filter(({ pod }) => {
    const listed = findPod(pod);
    return listed && !view.isFinished(listed) && !view.statusOf(listed)?.isDeleted;
  });
  const placed = indexBy(placements, containerKey);
  const pinnedPlaces = new Set(pinned.map(containerKey));
  const pooled = placements.filter((placement) => !pinnedPlaces.has(containerKey(placement)));
  return pinned.flatMap((allocation) => {
    const placement = placed.get(containerKey(allocation));
    return placement ? findingOf(allocation, placement, pooled) : [];
  });
}

function unseenPinnings(view: NodeView): Gap[] {
  if (pinnedIn(view).length === 0 || placementsIn(view).length > 0) return [];
  const { runtime } = view.evidence;
  if (!runtime) return [missingEvidence('runtime', ['pinning-not-applied'])];
  const message = 'Neither the container runtime nor the cgroups tell which CPUs a container may use.';
  const anyRuns = runtime.containers.some(({ state }) => state === 'running');
  return anyRuns ? [newGap('cannot-tell', message, { skipped: ['pinning-not-applied'] })] : [];
}

export const pinningNotApplied = defineCheck({
  needs: [],
  run: unappliedPinnings,
  gaps: unseenPinnings,
});
