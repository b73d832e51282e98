// Held and free CPUs and memory, by NUMA node.

import {
  compareText,
  groupBy,
  groupsOf,
  indexBy,
  keyOf,
  sortedNumbers,
  sum,
  without,
} from '../../model/collections.ts';
import { CPU, type ResourceKind } from '../../model/enums.ts';
import type { NumaMemory } from '../../model/schema/checkpoint.ts';
import type { CpuOccupancy, MemoryOccupancy, ResourceTotal } from '../../model/schema/device-list.ts';
import type { MemoryBlock } from '../../model/schema/list.ts';
import { showsEveryHolder } from '../../view/node-facts.ts';
import { allAllocations, type NodeView } from '../../view/node-view.ts';
import { type LivePod, livePods } from '../../view/pods.ts';

export function newTotal(
  { node, nodeState }: NodeView,
  resource: string,
  kind: ResourceKind,
  counts: Partial<ResourceTotal>,
): ResourceTotal {
  const unknown = { allocatable: null, held: null, free: null };
  return { node, nodeState, resource, kind, ...unknown, unavailable: 0, unrecorded: 0, unknown: 0, ...counts };
}

export function cpuOccupancy(view: NodeView): { blocks: CpuOccupancy[]; totals: ResourceTotal[] } {
  const held = sortedNumbers(allAllocations(view).flatMap(({ kind, ids }) => (kind === 'cpus' ? ids.map(Number) : [])));
  const shared = view.cpus.saved?.shared ?? [];
  // The shared pool includes the reserved CPUs, so it shows what is free only where those are known.
  const reserved = view.kubelet.config?.reservedCpuIds ?? [];
  const allocatable = view.cpus.allocatable ?? (reserved.length > 0 ? without(shared, reserved) : []);
  const knowsFree = showsEveryHolder(view, 'cpus') && allocatable.length > 0;
  const free = knowsFree ? without(allocatable, held) : [];
  const isHeld = new Set(held);
  const numaNodes = new Map(view.cpus.numaNodes.flatMap(({ numaNode, cpuIds }) => cpuIds.map((id) => [id, numaNode])));
  const others = knowsFree ? free : shared.filter((id) => numaNodes.has(id));
  const blocks = groupsOf(sortedNumbers([...held, ...others]), (id) => numaNodes.get(id)).map((ids) => ({
    node: view.node,
    numaNode: numaNodes.get(ids[0]) ?? null,
    heldIds: ids.filter((id) => isHeld.has(id)),
    freeIds: knowsFree ? ids.filter((id) => !isHeld.has(id)) : null,
  }));
  const counts = { held: held.length, ...(knowsFree && { allocatable: held.length + free.length, free: free.length }) };
  return { blocks, totals: blocks.length > 0 ? [newTotal(view, CPU, 'cpus', counts)] : [] };
}

/** Pod-level memory includes the containers'. 1.36 lists it once for each container that has the pod's shared CPUs. */
function memoryOf({ listEntry, entries }: LivePod): MemoryBlock[] {
  const whole = listEntry.memory.length > 0 ? listEntry.memory : (entries.memory?.memory ?? []);
  if (whole.length > 0) return whole;
  const distinct = indexBy(listEntry.containers, ({ name, cpuIds }) =>
    cpuIds.length > 0 ? cpuIds.join() : keyOf(null, name),
  );
  return [...distinct.values()].flatMap(({ memory }) => memory);
}

interface Share extends MemoryBlock {
  role: 'held' | 'offered';
}

function bytesOf(shares: Share[], role: Share['role']): number {
  return sum(shares.filter((share) => share.role === role).map((share) => share.bytes));
}

function freeBytes(shares: Share[]): number | null {
  return shares.some((share) => share.role === 'offered')
    ? Math.max(0, bytesOf(shares, 'offered') - bytesOf(shares, 'held'))
    : null;
}

/** What the node offers, as the memory manager works it out: huge pages come out of the plain memory. */
function recordedOffer(recorded: NumaMemory[]): MemoryBlock[] {
  const hugePages = groupBy(
    recorded.filter(({ type }) => type !== 'memory'),
    ({ numaNode }) => numaNode,
  );
  return recorded
    .map(({ numaNode, type, totalBytes, reservedBytes }) => {
      const setApart = type === 'memory' ? sum(hugePages.get(numaNode)?.map((each) => each.totalBytes) ?? []) : 0;
      return { type, numaNodes: [numaNode], bytes: totalBytes - reservedBytes - setApart };
    })
    .filter(({ bytes }) => bytes > 0);
}

export function memoryOccupancy(view: NodeView): { blocks: MemoryOccupancy[]; totals: ResourceTotal[] } {
  const { node } = view;
  const held = livePods(view).flatMap(memoryOf);
  const knowsFree = showsEveryHolder(view, 'memory');
  const recorded = knowsFree ? (view.memory.saved?.numaNodes ?? []) : [];
  const offered = view.memory.allocatable?.length ? view.memory.allocatable : recordedOffer(recorded);
  const shares: Share[] = [
    ...held.map((block): Share => ({ ...block, role: 'held' })),
    ...(knowsFree ? offered : []).map((block): Share => ({ ...block, role: 'offered' })),
  ].sort((a, b) => compareText(a.type, b.type) || compareText(a.numaNodes.join(), b.numaNodes.join()));
  // The API does not say how a block that spans nodes is split, so only the checkpoint shows what is free on each.
  const spanned = new Set(
    held.flatMap(({ type, numaNodes }) => (numaNodes.length > 1 ? numaNodes.map((each) => keyOf(type, each)) : [])),
  );
  const placeOf = ({ type, numaNodes }: Share): string => keyOf(type, numaNodes.join());
  const recordedFree = new Map(recorded.map(({ type, numaNode, freeBytes }) => [keyOf(type, numaNode), freeBytes]));
  const blocks = groupsOf(shares, placeOf).map((group) => ({
    node,
    type: group[0].type,
    numaNodes: group[0].numaNodes,
    heldBytes: bytesOf(group, 'held'),
    freeBytes: spanned.has(placeOf(group[0])) ? (recordedFree.get(placeOf(group[0])) ?? null) : freeBytes(group),
  }));
  const totals = groupsOf(shares, (share) => share.type).map((group): ResourceTotal => {
    const free = freeBytes(group);
    const allocatable = free === null ? null : bytesOf(group, 'offered');
    return newTotal(view, group[0].type, 'memory', { allocatable, held: bytesOf(group, 'held'), free });
  });
  return { blocks, totals };
}
