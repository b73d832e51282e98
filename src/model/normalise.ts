// Sorts pods and devices and merges duplicates, so that the order and splitting of the input never matter.
import { compareText, flatMapped, type Group, sortedNumbers, sortedText, sum } from './collections.ts';
import type { Allocatable, Claim, ClaimDevice, Container, Device, MemoryBlock, Pod } from './schema/list.ts';

/** Sorts, and merges each run of items that compare equal. */
function sortAndMerge<T>(items: T[], compare: (a: T, b: T) => number, merge: (group: Group<T>) => T): T[] {
  if (items.length < 2) return items.length === 0 ? items : [merge(items as Group<T>)];
  // Saved files and merged listings are in order already.
  if (items.every((item, at) => at === 0 || compare(items[at - 1] as T, item) < 0))
    return items.map((item) => merge([item]));
  const runs: Group<T>[] = [];
  for (const item of items.toSorted(compare)) {
    const run = runs.at(-1);
    if (run && compare(run[0], item) === 0) run.push(item);
    else runs.push([item]);
  }
  return runs.map(merge);
}

/** Nearly every group has one member. */
function gather<T, U>(group: Group<T>, itemsOf: (member: T) => U[]): U[] {
  return group.length === 1 ? itemsOf(group[0]) : flatMapped(group, itemsOf);
}

export function normaliseDevices(devices: Device[]): Device[] {
  return sortAndMerge(
    devices,
    (a, b) => compareText(a.resource, b.resource) || compareText(a.id, b.id),
    (group) => {
      const numaNodes = sortedNumbers(gather(group, (device) => device.numaNodes));
      return numaNodes === group[0].numaNodes ? group[0] : { resource: group[0].resource, id: group[0].id, numaNodes };
    },
  );
}

function normaliseMemory(blocks: MemoryBlock[]): MemoryBlock[] {
  return sortAndMerge(
    blocks.map(({ type, bytes, numaNodes }) => ({ type, bytes, numaNodes: sortedNumbers(numaNodes) })),
    (a, b) => compareText(a.type, b.type) || compareText(a.numaNodes.join(), b.numaNodes.join()) || a.bytes - b.bytes,
    ([block]) => block,
  );
}

function compareClaimDevices(a: ClaimDevice, b: ClaimDevice): number {
  return (
    compareText(a.driver, b.driver) ||
    compareText(a.pool, b.pool) ||
    compareText(a.device, b.device) ||
    compareText(a.shareId, b.shareId) ||
    // From 1.31, each entry repeats the CDI names of earlier entries. So they identify only a device that has no name.
    (a.device === null ? compareText(sortedText(a.cdi).join(), sortedText(b.cdi).join()) : 0)
  );
}

function normaliseClaimDevices(devices: ClaimDevice[], combine: (repeats: number[]) => number): ClaimDevice[] {
  return sortAndMerge(devices, compareClaimDevices, (group) => ({
    ...group[0],
    cdi: sortedText(gather(group, (device) => device.cdi)),
    repeats: combine(group.map((device) => device.repeats)),
  }));
}

/**
 * A container that uses two requests of a claim is listed with the whole claim twice. That does not count as a repeat.
 */
function normaliseClaims(claims: Claim[]): Claim[] {
  return sortAndMerge(
    claims,
    (a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name),
    (group) => ({
      ...group[0],
      devices: normaliseClaimDevices(
        gather(group, (claim) => normaliseClaimDevices(claim.devices, sum)),
        (repeats) => repeats.reduce((most, each) => Math.max(most, each)),
      ),
    }),
  );
}

function mergeContainers(group: Group<Container>): Container {
  return {
    name: group[0].name,
    listedBy: sortedText(gather(group, (container) => container.listedBy)),
    devices: normaliseDevices(gather(group, (container) => container.devices)),
    cpuIds: sortedNumbers(gather(group, (container) => container.cpuIds)),
    memory: normaliseMemory(gather(group, (container) => container.memory)),
    claims: normaliseClaims(gather(group, (container) => container.claims)),
  };
}

function comparePods(a: Pod, b: Pod): number {
  return (
    compareText(a.namespace, b.namespace) ||
    compareText(a.name, b.name) ||
    compareText(a.uid, b.uid) ||
    // The oldest CPU checkpoint knows container IDs only: each stands for a pod of its own.
    (a.name === null && a.uid === null ? compareText(a.containers[0]?.name ?? null, b.containers[0]?.name ?? null) : 0)
  );
}

export function normalisePods(pods: Pod[]): Pod[] {
  return sortAndMerge(pods, comparePods, (group) => ({
    ...group[0],
    listedBy: sortedText(gather(group, (pod) => pod.listedBy)),
    cpuIds: sortedNumbers(gather(group, (pod) => pod.cpuIds)),
    memory: normaliseMemory(gather(group, (pod) => pod.memory)),
    containers: sortAndMerge(
      gather(group, (pod) => pod.containers),
      (a, b) => compareText(a.name, b.name),
      mergeContainers,
    ),
  }));
}

export function normaliseAllocatable({ devices, cpuIds, memory }: Allocatable): Allocatable {
  return { devices: normaliseDevices(devices), cpuIds: sortedNumbers(cpuIds), memory: normaliseMemory(memory) };
}
