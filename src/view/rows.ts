// The rows of the tables of pods, containers and devices. A cell is null if its source was not read, or cannot know.
import type { Allocation, DeviceUse, Resources } from '../model/allocation.ts';
import type { EvidenceName, ResourceKind } from '../model/enums.ts';
import type { PodIdentity } from '../model/identity.ts';
import type { Refusal } from '../model/refusal.ts';
import type { AllocatedDevice, ClaimStatus, SliceDevice } from '../model/schema/dra.ts';
import type { DeviceProblem } from '../model/schema/events.ts';
import type { DeviceAliases } from '../model/schema/hardware.ts';
import type { Container, Device, Pod } from '../model/schema/list.ts';
import type { Peers } from '../model/schema/node.ts';
import type { ContainerStatus, PodStatus } from '../model/schema/pod-list.ts';
import type { AllocateResponse, RuntimeContainer, RuntimePod } from '../model/schema/runtime.ts';

/** The latest run of a container. */
export type Run = Pick<ContainerStatus, 'startedAt' | 'finishedAt' | 'exitCode'>;

/** A pod that any source knows. */
export interface PodRow extends PodIdentity {
  /** The pod's entry in List or, if the source is the checkpoints, in those. */
  listEntry: Pod | null;
  status: PodStatus | null;
  sandbox: RuntimePod | null;
  entries: Partial<Record<ResourceKind, Pod>>;
  /** The ResourceClaims that are reserved for it, or that it names. */
  reservedClaims: ClaimStatus[];
  phase: string | null;
  isFinished: boolean;
  /** Whether any container of it runs. */
  isRunning: boolean | null;
  /** The source which shows that the pod has been deleted. */
  goneBy: 'pods' | 'list' | null;
  /** Whether the kubelet lists another pod under its name, as after a StatefulSet's pod was force-deleted. */
  isReplaced: boolean;
  /** The error about a device or claim that keeps it from starting or ending. */
  problem: (DeviceProblem & { witness: EvidenceName; container: string | null; since: string | null }) | null;
  rejection: Rejection | null;
  /** It is the pod of a device plugin or DRA driver, and has not run for longer than a start takes. */
  isFailingPlugin: boolean;
  /** What its controller has made in its place, unless the replacements keep failing. The name is null on another node. */
  successor: { name: string | null } | null;
  containers: ContainerRow[];
}

/** The kubelet has rejected the pod at admission. */
export interface Rejection extends Refusal {
  reason: string;
  /** The kubelet's explanation. Only the pod's status has it. */
  message: string | null;
  time: string | null;
  /** An old kubelet rejects the pod again at each start. Null without an Event. */
  firstEventAt: string | null;
  /** False for a line of the log from before the running kubelet started. */
  isCurrent: boolean;
  witness: 'pods' | 'events' | 'log';
}

export interface ContainerRow {
  pod: PodRow;
  /** Null for what the pod holds as a whole. */
  name: string | null;
  listEntry: Container | null;
  /** From the pod list: its requests and its state. */
  status: ContainerStatus | null;
  /** Each attempt that the runtime has, oldest first. */
  attempts: RuntimeContainer[];
  isRunning: boolean | null;
  isFinishedInit: boolean;
  hasRestarted: boolean;
  /** By the runtime where it has the pod, and else by the pod list. */
  lastRun: Run | null;
  /** What its pod's `listEntry` has for it. */
  listed: Allocation[];
  checkpointed: Allocation[];
  /** What the kubelet records: by List where that shows the container, and else by the checkpoints. */
  recorded: Allocation[];
  /** Its DRA devices, by the kubelet or else by the scheduler. */
  claimed: ClaimUse[];
  /** What the plugins answered when they allocated its devices. */
  responses: AllocateResponse[];
  /** What the runtime shows in it while it runs. */
  given: GivenUse[];
  missing: Missing[];
  /** Why it can use GPUs that it does not hold. */
  seesOtherGpus: 'variable' | 'index' | 'privileged' | null;
  /** Where it may run. The cgroup is what the kernel obeys, so that counts before the runtime. */
  cpuset: { cpus: string; witness: 'runtime' | 'hardware' } | null;
}

/** What is recorded for a running container, and what the runtime did not give it or its cgroup forbids. */
export interface Missing extends Resources {
  witness: 'runtime' | 'hardware';
  /** Another resource of the container, whose plugin sets the same variable. */
  overwrittenBy?: string | undefined;
}

/** One device ID that one container holds. */
export interface Use extends DeviceUse {
  container: ContainerRow;
}

export interface ClaimUse extends Use {
  /** `namespace/name`. */
  claim: string;
  /** False before 1.31, when a device had CDI names only. */
  hasName: boolean;
  shareId: string | null;
  cdi: string[];
  /** The device in the ResourceClaim's allocation. Null if the claim was not read, or lacks the device. */
  allocated: AllocatedDevice | null;
  /** List shows a container with its whole claim. It has only the devices of the requests that it names. */
  isRequested: boolean;
}

export interface GivenUse extends Omit<GivenDevice, 'container'> {
  container: ContainerRow;
  attempt: RuntimeContainer;
  /**
   * How the kubelet sees it. `forgotten`: it lists the pod without this device. `self-assigned`: the pod never asked
   * for such a device. `orphaned`: it no longer lists the pod. `ending`: it counts the pod as finished.
   */
  state: 'recorded' | 'forgotten' | 'self-assigned' | 'orphaned' | 'ending' | 'unknown';
}

/** A device under one ID by which the kubelet hands it out. */
export interface KubeletDevice extends Device {
  kind: 'devices' | 'claims';
  /** False where `id` is a device node or a GPU's number, because nothing says what the kubelet calls it. */
  isNamed: boolean;
  row: DeviceRow;
  /** False for a replica of a shared device, and for a counter such as kvm. */
  isExclusive: boolean;
  isOffered: boolean | null;
  /** Only the checkpoint offers it. It has an empty topology, or its plugin has just gone. */
  isOfferUnconfirmed: boolean;
  /** It is not offered, and the same device is offered under other IDs. */
  isOfferedAgain: boolean;
  /** Whether its plugin has reported it to the kubelet, as healthy or not. */
  isRegistered: boolean;
  /** Who calls a DRA device unhealthy. A plugin's unhealthy device is not offered. */
  unhealthyBy: EvidenceName | null;
  /** A DRA device as its driver describes it. */
  slice: OfferedDevice | null;
  /** For the pods that have not finished. */
  recorded: Use[];
  /** What List still shows for a finished pod. */
  stale: Use[];
  claimed: ClaimUse[];
  /** A claim keeps its devices until the scheduler takes them back, whether or not a pod runs with it. */
  claims: ClaimStatus[];
  given: GivenUse[];
}

/** One device, under all its names. A part of a device has a row of its own. */
export interface DeviceRow {
  /** Those that are unique on a machine: its UUID, PCI address, device nodes and interfaces. */
  names: string[];
  ids: KubeletDevice[];
  hardware: DeviceAliases | null;
  isPresent: boolean | null;
  parent: DeviceRow | null;
  /** Its shares and partitions, where their IDs say whose they are. */
  parts: DeviceRow[];
}

export type DeviceName = Pick<Device, 'resource' | 'id'>;

export interface GivenDevice extends DeviceName {
  container: RuntimeContainer;
  kind: 'devices' | 'claims';
  /** False where `id` is a device node, a CDI name or a GPU's number, because nothing says what the kubelet calls it. */
  isNamed: boolean;
  /** Null if that is unknown. If false, a named `id` is the device of which the kubelet's IDs are replicas. */
  isExclusive: boolean | null;
  /** The resources that it could be of. `resource` is the first. */
  resources: string[];
}

export interface OfferedDevice extends SliceDevice {
  /** Its taints are tolerated by a claim on the node, so they do not show that it is unhealthy. */
  isReserved: boolean;
  resource: string;
  pool: string;
  id: string;
}

/** One extended resource: a plugin's devices, or a mere number on the Node. */
export interface ResourceRow {
  resource: string;
  /** By the Node. */
  counted: { capacity: number; allocatable: number } | null;
  /** How many healthy devices the device checkpoint has. Null where it lacks the resource. */
  registered: number | null;
  offered: number;
  /** How many of those only the checkpoint offers. */
  unconfirmed: number;
  /** How many devices its plugin has and does not offer. */
  unavailable: number;
  /** Those of them that podres can name. */
  ids: string[];
  problem: 'plugin-down' | 'device-unhealthy' | null;
  /** How much the running pods ask for. */
  asked: number;
  /** Null unless the other nodes of its instance type have more of it. */
  peers: Peers | null;
  /** Who misses what is not offered. What nobody wants is no alarm. */
  wantedBy: 'pod' | 'unscheduled' | 'peers' | 'hardware' | null;
  /** The node or its kubelet has just started, and the plugin has yet to register. */
  isAwaited: boolean;
}

export interface PodTable {
  pods: PodRow[];
  /** For a pod that no source knows, this gives an empty row. */
  podOf(identity: PodIdentity): PodRow;
  /** Adds a row that `podOf` has made to `pods`. */
  add(pod: PodRow): void;
  /** A null name stands for the pod as a whole. */
  containerOf(identity: PodIdentity, name: string | null): ContainerRow;
}
