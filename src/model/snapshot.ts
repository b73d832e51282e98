import { unique } from './collections.ts';

export const FORMAT_VERSION = 1;

export const APIS = ['v1', 'v1alpha1'] as const;
export type Api = (typeof APIS)[number];

export const RESOURCE_KINDS = ['devices', 'cpus', 'memory', 'claims'] as const;
export type ResourceKind = (typeof RESOURCE_KINDS)[number];

/** What a source can report. `pods` means every pod, also those that hold nothing. */
export const TOPICS = ['pods', ...RESOURCE_KINDS] as const;
export type Topic = (typeof TOPICS)[number];

export interface Device {
  resource: string;
  id: string;
  numaNodes: number[];
}

export interface MemoryBlock {
  type: string;
  bytes: number;
  numaNodes: number[];
}

/** Before 1.31 a claim's devices have CDI names only. */
export interface ClaimDevice {
  driver: string | null;
  pool: string | null;
  device: string | null;
  shareId: string | null;
  cdi: string[];
  /** How many entries of the claim named this device. */
  repeats: number;
}

export interface Claim {
  namespace: string;
  name: string;
  className: string | null;
  devices: ClaimDevice[];
}

export interface Container {
  /** Null for the claims of the DRA checkpoint, which knows no containers. */
  name: string | null;
  listedBy: Api[];
  devices: Device[];
  cpuIds: number[];
  memory: MemoryBlock[];
  claims: Claim[];
}

export interface Pod {
  namespace: string | null;
  name: string | null;
  uid: string | null;
  phase: string | null;
  listedBy: Api[];
  /** Pod-level CPUs and memory include the containers' shares. */
  cpuIds: number[];
  memory: MemoryBlock[];
  containers: Container[];
}

export interface Allocatable {
  devices: Device[];
  cpuIds: number[];
  memory: MemoryBlock[];
}

export interface Checkpoint {
  kind: ResourceKind;
  pods: Pod[];
  /** Devices only: the healthy IDs of each plugin. */
  registered: { resource: string; ids: string[] }[];
  /** CPUs only: `defaultCpuSet`. */
  sharedCpuIds: number[];
}

export const CONTAINER_ROLES = ['app', 'init', 'sidecar'] as const;
export const CONTAINER_STATES = ['waiting', 'running', 'terminated'] as const;

export interface ContainerStatus {
  name: string;
  role: (typeof CONTAINER_ROLES)[number];
  state: (typeof CONTAINER_STATES)[number] | null;
  /** Extended resources only. */
  requests: { resource: string; count: number }[];
  /** The DRA claims it asks for, by their names in the pod's spec. */
  claims: string[];
}

/** All that is kept of a Pod object: nothing here can hold a secret. */
export interface PodStatus {
  namespace: string;
  name: string;
  /** The UID the kubelet uses: for a static pod, its config hash. */
  uid: string | null;
  node: string | null;
  phase: string | null;
  reason: string | null;
  /** The kubelet's explanation, kept for a failed admission only. */
  rejection: string | null;
  finishedAt: string | null;
  containers: ContainerStatus[];
}

export interface Filter {
  namespace: string | null;
  pod: string | null;
  container: string | null;
  resource: string | null;
  holding: boolean;
}

export interface NumaCpus {
  numaNode: number;
  cpuIds: number[];
}

export interface Snapshot {
  kind: 'Snapshot';
  formatVersion: typeof FORMAT_VERSION;
  node: string | null;
  capturedAt: string | null;
  kubeletStartedAt: string | null;
  bootId: string | null;
  /** Empty when the pods come from checkpoints. */
  apis: Api[];
  settled: boolean | null;
  reports: Topic[];
  filters: Filter[];
  caveats: string[];
  pods: Pod[];
  allocatable: Allocatable | null;
  checkpoints: Checkpoint[];
  podList: PodStatus[] | null;
  numaCpus: NumaCpus[];
}

export interface NodeFailure {
  node: string;
  error: string;
}

export interface SnapshotList {
  kind: 'SnapshotList';
  formatVersion: typeof FORMAT_VERSION;
  items: Snapshot[];
  failures: NodeFailure[];
}

export function newSnapshot(fields: Partial<Snapshot>): Snapshot {
  return {
    kind: 'Snapshot',
    formatVersion: FORMAT_VERSION,
    node: null,
    capturedAt: null,
    kubeletStartedAt: null,
    bootId: null,
    apis: [],
    settled: null,
    reports: [],
    filters: [],
    caveats: [],
    pods: [],
    allocatable: null,
    checkpoints: [],
    podList: null,
    numaCpus: [],
    ...fields,
  };
}

export function newPod(fields: Partial<Pod>): Pod {
  return {
    namespace: null,
    name: null,
    uid: null,
    phase: null,
    listedBy: [],
    cpuIds: [],
    memory: [],
    containers: [],
    ...fields,
  };
}

export function newContainer(fields: Partial<Container>): Container {
  return { name: null, listedBy: [], devices: [], cpuIds: [], memory: [], claims: [], ...fields };
}

export function withCaveats(snapshot: Snapshot, caveats: string[]): Snapshot {
  return { ...snapshot, caveats: unique([...snapshot.caveats, ...caveats]) };
}

/** Milliseconds from the kubelet's start to the capture, both by the node's own clock. */
export function kubeletAge({ capturedAt, kubeletStartedAt }: Snapshot): number | null {
  return capturedAt && kubeletStartedAt ? Date.parse(capturedAt) - Date.parse(kubeletStartedAt) : null;
}
