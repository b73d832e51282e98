// The table of containers: one row for each container of a pod, whichever sources know it.
import { type Allocation, allocationsOf } from '../model/allocation.ts';
import { indexBy, keyOf, NO_ITEMS, without } from '../model/collections.ts';
import type { ResourceKind } from '../model/enums.ts';
import { holderOf } from '../model/finding.ts';
import type { Holder } from '../model/schema/report.ts';
import type { RuntimeContainer } from '../model/schema/runtime.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { ContainerRow, PodRow } from './rows.ts';

export function newContainerRow(pod: PodRow, name: string | null): ContainerRow {
  return {
    pod,
    name,
    listEntry: null,
    status: null,
    attempts: [],
    isRunning: null,
    isFinishedInit: false,
    hasRestarted: false,
    lastRun: null,
    listed: [],
    checkpointed: [],
    recorded: [],
    claimed: [],
    responses: NO_ITEMS,
    given: [],
    missing: [],
    seesOtherGpus: null,
    cpuset: null,
  };
}

/** List never shows an init container, nor before 1.30 a sidecar. What they hold is in the checkpoints only. */
export function isShownByList(
  { listEntry }: ContainerRow,
  kind: ResourceKind,
  { apis, reports }: Pick<Snapshot, 'apis' | 'reports'>,
): boolean {
  return listEntry !== null && apis.length > 0 && reports.includes(kind);
}

export function containersOf(pod: PodRow, attempts: RuntimeContainer[], snapshot: Snapshot): ContainerRow[] {
  const rows = new Map<string | null, ContainerRow>();
  const rowOf = (name: string | null): ContainerRow =>
    rows.get(name) ?? (rows.set(name, newContainerRow(pod, name)).get(name) as ContainerRow);
  for (const allocation of pod.listEntry ? allocationsOf(pod.listEntry) : [])
    rowOf(allocation.container).listed.push(allocation);
  for (const container of pod.listEntry?.containers ?? []) rowOf(container.name).listEntry = container;
  for (const status of pod.status?.containers ?? []) rowOf(status.name).status = status;
  for (const attempt of attempts) rowOf(attempt.name).attempts.push(attempt);
  for (const entry of Object.values(pod.entries))
    for (const allocation of allocationsOf(entry)) rowOf(allocation.container).checkpointed.push(allocation);
  for (const row of rows.values()) {
    const isOnlyInCheckpoint = ({ kind }: Allocation): boolean =>
      !isShownByList(row, kind, snapshot) && !row.listed.some((each) => each.kind === kind);
    row.recorded =
      row.checkpointed.length > 0 ? [...row.listed, ...row.checkpointed.filter(isOnlyInCheckpoint)] : row.listed;
  }
  return [...rows.values()];
}

export function holderOfRow({ pod, name }: ContainerRow): Holder {
  return holderOf(pod, name);
}

export function recordedIds({ recorded }: ContainerRow, resource: string): string[] {
  return recorded.find((each) => each.resource === resource)?.ids ?? [];
}

/** The devices and CPUs that only these containers of a pod hold: a later container reuses an init container's. */
export function heldOnlyBy(pod: PodRow, isMeant: (container: ContainerRow) => boolean): [ContainerRow, Allocation][] {
  const meant = pod.containers.filter((each) => each.name !== null && each.checkpointed.length > 0 && isMeant(each));
  if (meant.length === 0) return [];
  const others = without(pod.containers, meant).flatMap(({ listed, checkpointed }) => [...listed, ...checkpointed]);
  const reused = new Set(others.flatMap(({ resource, ids }) => ids.map((id) => keyOf(resource, id))));
  return meant.flatMap((container) =>
    container.checkpointed.flatMap((allocation): [ContainerRow, Allocation][] => {
      const ids = allocation.ids.filter((id) => !reused.has(keyOf(allocation.resource, id)));
      const isKept = (allocation.kind === 'devices' || allocation.kind === 'cpus') && ids.length > 0;
      return isKept ? [[container, { ...allocation, pod: pod.listEntry ?? allocation.pod, ids }]] : [];
    }),
  );
}

/** What a pod holds, and List does not show. */
export function unlistedAllocations(pod: PodRow): [ContainerRow, Allocation][] {
  return heldOnlyBy(pod, ({ listEntry }) => listEntry === null);
}

export function addCpusets(containers: ContainerRow[], { evidence: { runtime, hardware } }: Snapshot): void {
  const cgroups = indexBy(hardware?.cpusets ?? [], ({ containerId }) => containerId);
  for (const row of containers) {
    const attempt = runningAttempt(row);
    const id = attempt?.id ?? (row.status?.state === 'running' && !runtime?.isWhole ? row.status.id : null);
    const inCgroup = cgroups.get(id ?? '')?.cpuset;
    const cpus = inCgroup ?? attempt?.cpuset;
    row.cpuset = cpus ? { cpus, witness: inCgroup ? 'hardware' : 'runtime' } : null;
  }
}

export function runningAttempt({ attempts }: ContainerRow): RuntimeContainer | undefined {
  return attempts.findLast(({ state }) => state === 'running');
}
