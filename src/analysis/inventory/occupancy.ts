// Held and free CPUs and memory, by NUMA node.

import { unfinishedPods } from '../../evidence/life.ts';
import { compareText, groupsOf, keyOf, sortedNumbers, sum, without } from '../../model/collections.ts';
import type { CpuOccupancy, MemoryOccupancy, ResourceTotal } from '../../model/inventory.ts';
import type { MemoryBlock, Pod, Snapshot } from '../../model/snapshot.ts';

export function cpuOccupancy(snapshot: Snapshot, held: number[], showsEveryHolder: boolean): CpuOccupancy[] {
  const allocatable = snapshot.allocatable?.cpuIds ?? [];
  const knowsFree = showsEveryHolder && allocatable.length > 0;
  const free = knowsFree ? without(allocatable, held) : [];
  const isHeld = new Set(held);
  const numaNodes = new Map(snapshot.numaCpus.flatMap(({ numaNode, cpuIds }) => cpuIds.map((id) => [id, numaNode])));
  return groupsOf(sortedNumbers([...held, ...free]), (id) => numaNodes.get(id)).map((ids) => ({
    node: snapshot.node,
    numaNode: numaNodes.get(ids[0]) ?? null,
    heldIds: ids.filter((id) => isHeld.has(id)),
    freeIds: knowsFree ? ids.filter((id) => !isHeld.has(id)) : null,
  }));
}

/** Pod-level memory already includes the containers'. */
function memoryOf(pod: Pod): MemoryBlock[] {
  return pod.memory.length > 0 ? pod.memory : pod.containers.flatMap((container) => container.memory);
}

interface Share extends MemoryBlock {
  isHeld: boolean;
}

function bytesOf(shares: Share[], isHeld: boolean): number {
  return sum(shares.filter((share) => share.isHeld === isHeld).map((share) => share.bytes));
}

function freeBytes(shares: Share[]): number | null {
  return shares.some((share) => !share.isHeld) ? Math.max(0, bytesOf(shares, false) - bytesOf(shares, true)) : null;
}

export function memoryOccupancy(
  snapshot: Snapshot,
  showsEveryHolder: boolean,
): { blocks: MemoryOccupancy[]; totals: ResourceTotal[] } {
  const { node } = snapshot;
  const held = unfinishedPods(snapshot).flatMap(memoryOf);
  const shares: Share[] = [
    ...held.map((block) => ({ ...block, isHeld: true })),
    ...(showsEveryHolder ? (snapshot.allocatable?.memory ?? []) : []).map((block) => ({ ...block, isHeld: false })),
  ].sort((a, b) => compareText(a.type, b.type) || compareText(a.numaNodes.join(), b.numaNodes.join()));
  // The API does not say how a block that spans nodes is split, so what is free on each of them is unknown.
  const spanned = new Set(
    held.flatMap(({ type, numaNodes }) => (numaNodes.length > 1 ? numaNodes.map((each) => keyOf(type, each)) : [])),
  );
  const placeOf = ({ type, numaNodes }: Share): string => keyOf(type, numaNodes.join());
  const blocks = groupsOf(shares, placeOf).map((group) => ({
    node,
    type: group[0].type,
    numaNodes: group[0].numaNodes,
    heldBytes: bytesOf(group, true),
    freeBytes: spanned.has(placeOf(group[0])) ? null : freeBytes(group),
  }));
  const totals = groupsOf(shares, (share) => share.type).map((group): ResourceTotal => {
    const free = freeBytes(group);
    const allocatable = free === null ? null : bytesOf(group, false);
    return {
      node,
      resource: group[0].type,
      kind: 'memory',
      allocatable,
      held: bytesOf(group, true),
      free,
      unavailable: 0,
      unrecorded: 0,
      unknown: 0,
    };
  });
  return { blocks, totals };
}
