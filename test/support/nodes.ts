// Small builders for the nodes that tests compare and serve.
import { listingSnapshot } from '../../src/model/listing.ts';
import { normalisePods } from '../../src/model/normalise.ts';
import type { Checkpoint } from '../../src/model/schema/checkpoint.ts';
import type { Claim, Container, Pod } from '../../src/model/schema/list.ts';
import type { ContainerStatus, PodStatus } from '../../src/model/schema/pod-list.ts';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { newContainer, newPod } from '../../src/model/snapshot.ts';

export const GPU = 'example.com/gpu';
export const NIC = 'example.com/nic';

export const FIRST = { kubeletStartedAt: '2026-03-01T10:00:00.000Z', bootId: 'a' };
export const RESTARTED = { ...FIRST, kubeletStartedAt: '2026-03-01T11:00:00.000Z' };
export const REBOOTED = { ...RESTARTED, bootId: 'b' };

export const BOTH_APIS = { apis: ['v1', 'v1alpha1'] };
export const ALPHA_API = { apis: ['v1alpha1'], reports: ['pods', 'devices'] };
export const IN_BOTH = { listedBy: ['v1', 'v1alpha1'] };
export const IN_ALPHA = { listedBy: ['v1alpha1'] };

export function device(id: string, numaNodes: number[] = [], resource = GPU) {
  return { resource, id, numaNodes };
}

export function cpus(...cpuIds: number[]) {
  return { cpuIds };
}

export function block(gibibytes: number, numaNodes = [0], type = 'memory') {
  return { type, bytes: gibibytes * 2 ** 30, numaNodes };
}

export function memory(gibibytes: number, numaNodes = [0]) {
  return { memory: [block(gibibytes, numaNodes)] };
}

export function gpus(...ids: string[]) {
  return { devices: ids.map((id) => device(id)) };
}

export function claim(name: string, device: string, more = {}): Claim {
  const entry = { driver: 'dra.example.com', pool: 'pool', device, shareId: null, cdi: [], repeats: 1, ...more };
  return { namespace: 'ns', name, className: null, devices: [entry] };
}

export function claiming(name: string, device: string, more = {}) {
  return { claims: [claim(name, device, more)] };
}

/** A claim from before 1.31, when its devices had CDI names only. */
export function claimingCdi(name: string, cdi: string) {
  return claiming(name, null, { driver: null, pool: null, cdi: [cdi] });
}

export function container(name: string | null, fields: Partial<Container> = {}): Container {
  return newContainer({ name, listedBy: ['v1'], ...fields });
}

/** A pod in namespace `ns` with one container, `main`. */
export function pod(name: string, container: Partial<Container> = {}, fields: Partial<Pod> = {}): Pod {
  const listedBy = fields.listedBy ?? ['v1'];
  const containers = [newContainer({ name: 'main', listedBy, ...container })];
  return newPod({ namespace: 'ns', name, listedBy, containers, ...fields });
}

export function podWith(name: string, containers: Container[], fields: Partial<Pod> = {}): Pod {
  return pod(name, {}, { containers, ...fields });
}

/** A pod as a checkpoint knows it: by UID, with what each of its containers holds. */
export function entry(uid: string | null, ...held: Partial<Container>[]): Pod {
  return newPod({ uid, containers: held.map((each) => newContainer({ name: each.claims ? null : 'main', ...each })) });
}

export function checkpoint(kind: Checkpoint['kind'], pods: Pod[], fields: Partial<Checkpoint> = {}): Checkpoint {
  const extras = { registered: [], sharedCpuIds: [], policy: null, numaMemory: [], grants: [], claimRequests: [] };
  return { kind, pods, ...extras, unhealthy: [], ...fields };
}

export function registered(...ids: string[]) {
  return { registered: [{ resource: GPU, ids }] };
}

export function node(pods: Pod[], fields: Partial<Snapshot> = {}): Snapshot {
  return { ...listingSnapshot('v1', normalisePods(pods)), ...fields };
}

export function offering(...ids: string[]) {
  return allocatable(gpus(...ids));
}

export function allocatable(fields: Partial<Snapshot['allocatable']>) {
  return { allocatable: { devices: [], cpuIds: [], memory: [], ...fields } };
}

export function status(name: string, phase: string, fields: Partial<PodStatus> = {}): PodStatus {
  const unknown = { uid: null, node: null, reason: null, rejection: null, finishedAt: null, containers: [] };
  const more = { createdAt: null, restartPolicy: null, qosClass: null, isDeleted: false, claimNames: [] };
  const life = { deletionDeadline: null, hasFinalizers: false, admittedAt: null, isFromKubelet: false };
  return { namespace: 'ns', name, phase, ...unknown, ...more, ...life, ...fields };
}

/** A pod list's containers: a running `main` that asks for nothing, but for these fields. */
export function specs(...containers: Partial<ContainerStatus>[]) {
  const plain = { name: 'main', role: 'app', state: 'running', requests: [], claims: [] };
  const asks = { claimRequests: [], claimedResources: [], milliCpus: null, memory: [] };
  const history = { id: null, restarts: 0, startedAt: null, finishedAt: null, exitCode: null };
  const trouble = { waiting: null, lastFinishedAt: null, lastExitCode: null, unhealthy: [] };
  return { containers: containers.map((fields) => ({ ...plain, ...asks, ...history, ...trouble, ...fields })) };
}

export function asking(count: number, fields: Partial<ContainerStatus> = {}) {
  return specs({ requests: [{ resource: GPU, count }], ...fields });
}

/** The device checkpoint of pods with one container each, from their UIDs to their GPUs. */
export function deviceCheckpoint(entries: Record<string, string[]>, registered = Object.values(entries).flat()) {
  const PodDeviceEntries = Object.entries(entries).map(([PodUID, ids]) => ({
    PodUID,
    ContainerName: 'main',
    ResourceName: GPU,
    DeviceIDs: { '-1': ids },
    AllocResp: '',
  }));
  return { Data: { PodDeviceEntries, RegisteredDevices: { [GPU]: registered } }, Checksum: 1 };
}
