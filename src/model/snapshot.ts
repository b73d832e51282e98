import type { Gap } from './gap.ts';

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
  /** CPUs and memory: the manager's policy when it wrote the file. */
  policy: string | null;
  numaMemory: NumaMemory[];
  grants: Grant[];
  /** Claims only: the requests that each device was allocated for. */
  claimRequests: { namespace: string; claim: string; driver: string; id: string; requests: string[] }[];
}

/** One type of memory on one NUMA node, by the memory checkpoint. */
export interface NumaMemory {
  numaNode: number;
  type: string;
  totalBytes: number;
  /** For the system. */
  reservedBytes: number;
  freeBytes: number;
  /** The NUMA nodes that this one is tied to by a block that spans them. */
  group: number[];
}

/** All that is kept of a plugin's answer in the device checkpoint: how its IDs show in the container. */
export interface Grant {
  uid: string;
  container: string;
  resource: string;
  ids: string[];
  deviceNodes: string[];
  deviceNames: string[];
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
  /** Null for a whole claim. */
  claimRequests: { alias: string; request: string | null }[];
  /** The extended resources that DRA provides. They are not among `requests`. */
  claimedResources: string[];
  milliCpus: number | null;
  /** Memory and huge pages. */
  memory: { type: string; bytes: number }[];
  /** The runtime's, without its scheme. */
  id: string | null;
  restarts: number;
  startedAt: string | null;
  finishedAt: string | null;
  exitCode: number | null;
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
  createdAt: string | null;
  finishedAt: string | null;
  restartPolicy: string | null;
  qosClass: string | null;
  /** It is being deleted or evicted. */
  isDeleted: boolean;
  /** The ResourceClaim behind each name in the pod's spec. */
  claimNames: { alias: string; name: string }[];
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

/** The value of each kind of evidence. A kind that is not named here adds itself, from its own file. */
export interface Evidence {
  list: Pod[];
  allocatable: Allocatable;
  checkpoints: Checkpoint[];
  pods: PodStatus[];
}
export type EvidenceName = keyof Evidence;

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
  /** What could not be read. `caveats` has their messages. */
  gaps: Gap[];
  caveats: string[];
  pods: Pod[];
  allocatable: Allocatable | null;
  checkpoints: Checkpoint[];
  podList: PodStatus[] | null;
  numaCpus: NumaCpus[];
  /** The kinds that have no key of their own. */
  evidence: Partial<Omit<Evidence, 'list' | 'allocatable' | 'checkpoints' | 'pods'>>;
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

/** `fleet`: several nodes, or a directory or list that could hold several. */
export type Extent = 'node' | 'fleet';

export function snapshotDocument(items: Snapshot[], failures: NodeFailure[], extent: Extent): Snapshot | SnapshotList {
  return extent === 'node' && items[0]
    ? items[0]
    : { kind: 'SnapshotList', formatVersion: FORMAT_VERSION, items, failures };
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
    gaps: [],
    caveats: [],
    pods: [],
    allocatable: null,
    checkpoints: [],
    podList: null,
    numaCpus: [],
    evidence: {},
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

/** A kubelet that is younger may not list every pod yet. */
export const YOUNG_MS = 30_000;

/** Milliseconds from the kubelet's start to the capture, both by the node's own clock. */
export function kubeletAge({ capturedAt, kubeletStartedAt }: Snapshot): number | null {
  return capturedAt && kubeletStartedAt ? Date.parse(capturedAt) - Date.parse(kubeletStartedAt) : null;
}
