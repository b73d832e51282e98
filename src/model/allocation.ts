// One shape for the four kinds of resource, so that they are compared, checked and drawn alike.
import { flatMapped, groupsOf, keyOf, sortedNumbers, sortedText } from './collections.ts';
import { formatCpuSet } from './cpu-set.ts';
import { CPU, type EvidenceName, type ResourceKind } from './enums.ts';
import { someOf } from './phrases.ts';
import { exactBytes } from './quantity.ts';
import type { Claim, ClaimDevice, Device, MemoryBlock, Pod } from './schema/list.ts';

export interface Resources {
  kind: ResourceKind;
  resource: string;
  ids: string[];
}

/** What one container has of one resource. */
export interface Allocation extends Resources {
  pod: Pod;
  /** Null for what the pod holds as a whole. */
  container: string | null;
  /** The source that reports this allocation. */
  witness: EvidenceName;
}

export function deviceKey({ resource, id }: Pick<Device, 'resource' | 'id'>): string {
  return keyOf(resource, id);
}

function memoryId({ bytes, numaNodes }: MemoryBlock): string {
  return numaNodes.length > 0 ? `${exactBytes(bytes)}@${numaNodes.join(',')}` : exactBytes(bytes);
}

export function claimResource(claim: Claim, device: ClaimDevice): string {
  return device.driver ?? claim.className ?? 'dra';
}

export function pooledId({ pool, device }: Pick<ClaimDevice, 'pool' | 'device'>): string {
  return `${pool}/${device}`;
}

export function claimDeviceIds(claimed: ClaimDevice): string[] {
  return claimed.device === null ? claimed.cdi : [pooledId(claimed)];
}

export function claimLabel(claim: Pick<Claim, 'namespace' | 'name'>): string {
  return `${claim.namespace}/${claim.name}`;
}

export function hasClaims({ containers }: Pod): boolean {
  return containers.some(({ claims }) => claims.length > 0);
}

export function devicesIn(pods: Pod[]): Device[] {
  return flatMapped(pods, ({ containers }) => flatMapped(containers, ({ devices }) => devices));
}

export function claimsOf(pods: Pod[]): Claim[] {
  return pods.filter(hasClaims).flatMap(({ containers }) => containers.flatMap(({ claims }) => claims));
}

export interface ClaimEntry {
  claim: Claim;
  device: ClaimDevice;
  resource: string;
}

export function claimEntries(claims: Claim[]): ClaimEntry[] {
  return flatMapped(claims, (claim) =>
    claim.devices.map((device) => ({ claim, device, resource: claimResource(claim, device) })),
  );
}

/** A container, a pod, or a node's allocatable resources. */
export interface Owner {
  devices?: Device[];
  cpuIds: number[];
  memory: MemoryBlock[];
  claims?: Claim[];
}

export function resourcesOf(owner: Owner): Resources[] {
  const all: Resources[] = [];
  for (const group of groupsOf(owner.devices ?? [], (device) => device.resource)) {
    all.push({ kind: 'devices', resource: group[0].resource, ids: group.map((device) => device.id) });
  }
  if (owner.cpuIds.length > 0) all.push({ kind: 'cpus', resource: CPU, ids: owner.cpuIds.map(String) });
  for (const group of groupsOf(owner.memory, (block) => block.type)) {
    all.push({ kind: 'memory', resource: group[0].type, ids: group.map(memoryId) });
  }
  for (const group of groupsOf(claimEntries(owner.claims ?? []), (entry) => entry.resource)) {
    const ids = sortedText(group.flatMap((entry) => claimDeviceIds(entry.device)));
    if (ids.length > 0) all.push({ kind: 'claims', resource: group[0].resource, ids });
  }
  return all;
}

/** What the kubelet records for the pod. */
export function allocationsOf(pod: Pod): Allocation[] {
  const witness = witnessOf(pod);
  const allocations: Allocation[] = [];
  const add = (container: string | null, owner: Owner): void => {
    if (!holdsAnything(owner)) return;
    for (const { kind, resource, ids } of resourcesOf(owner))
      allocations.push({ kind, resource, ids, pod, container, witness });
  };
  add(null, pod);
  for (const container of pod.containers) add(container.name, container);
  return allocations;
}

/** Equal for the same IDs in a container of the same name, whichever pod or source they come from. */
export function assignmentKey({ container, resource, ids }: Allocation): string {
  return keyOf(container, resource, ids.join());
}

export function holdsAnything({ devices, cpuIds, memory, claims }: Owner): boolean {
  return (devices?.length ?? 0) + cpuIds.length + memory.length + (claims?.length ?? 0) > 0;
}

/** `nvidia.com/gpu GPU-0, GPU-1`, `CPU 2` or `CPUs 2-5`. "cpu 2" would read as a request for two CPUs. */
export function describeResources({ resource, ids }: Pick<Resources, 'resource' | 'ids'>): string {
  if (resource !== CPU) return `${resource} ${someOf(ids)}`;
  return `${ids.length === 1 ? 'CPU' : 'CPUs'} ${formatCpuSet(sortedNumbers(ids.map(Number)))}`;
}

/** One ID of an allocation. */
export interface DeviceUse {
  allocation: Allocation;
  id: string;
}

export function deviceUsesOf(allocations: Allocation[]): DeviceUse[] {
  return allocations.flatMap((allocation) => allocation.ids.map((id) => ({ allocation, id })));
}

/** A plugin's resource has a slash in its name, and a DRA driver has none. */
export function kindOfResource(resource: string): ResourceKind {
  if (resource === CPU) return 'cpus';
  if (/^(memory$|hugepages-)/.test(resource)) return 'memory';
  return resource.includes('/') ? 'devices' : 'claims';
}

export function isPinned(resource: string | null): boolean {
  return resource !== null && ['cpus', 'memory'].includes(kindOfResource(resource));
}

export function resourcesIn(items: { resource: string | null }[]): string[] {
  const resources = new Set<string>();
  for (const { resource } of items) if (resource !== null) resources.add(resource);
  return [...resources];
}

/** A pod that no API lists is a checkpoint's entry. */
export function witnessOf({ listedBy }: Pod): 'list' | 'checkpoints' {
  return listedBy.length > 0 ? 'list' : 'checkpoints';
}
