// The rows of the two tables. A cell is null where its witness was not read, or cannot tell.

import type { Allocation, DeviceUse, Resources } from '../model/allocation.ts';
import type { EvidenceName } from '../model/evidence.ts';
import type { PodIdentity } from '../model/identity.ts';
import type { AllocatedDevice, ClaimStatus } from '../model/schema/dra.ts';
import type { DeviceProblem } from '../model/schema/events.ts';
import type { DeviceAliases } from '../model/schema/hardware.ts';
import type { Container, Device, Pod } from '../model/schema/list.ts';
import type { ContainerStatus, PodStatus } from '../model/schema/pod-list.ts';
import type { RuntimeContainer, RuntimePod } from '../model/schema/runtime.ts';
import type { ResourceKind } from '../model/snapshot.ts';
import type { OfferedDevice } from './claims/offered.ts';
import type { GivenDevice } from './given/devices.ts';

/** The latest run of a container. */
export type Run = Pick<ContainerStatus, 'startedAt' | 'finishedAt' | 'exitCode'>;

/** What the containers of one pod have in common. A pod that any witness knows has one. */
export interface PodRow extends PodIdentity {
  /** As List has it or, where the checkpoints are the source, as they do. */
  record: Pod | null;
  status: PodStatus | null;
  sandbox: RuntimePod | null;
  entries: Partial<Record<ResourceKind, Pod>>;
  /** The ResourceClaims that are reserved for it, or that it names. */
  reservedClaims: ClaimStatus[];
  phase: string | null;
  isFinished: boolean;
  /** Whether any container of it runs. */
  isRunning: boolean | null;
  /** Whether it is known not to come back, if the kubelet does not list it. */
  isGone: boolean;
  /** Whether the kubelet lists another pod under its name, as after a StatefulSet's pod was force-deleted. */
  isReplaced: boolean;
  /** The error about a device or claim that keeps it from starting or ending. */
  problem: (DeviceProblem & { witness: EvidenceName; container: string | null }) | null;
  containers: ContainerRow[];
}

export interface ContainerRow {
  pod: PodRow;
  /** Null for what the pod holds as a whole. */
  name: string | null;
  record: Container | null;
  /** By the pod list: what it has requested, and how it fares. */
  status: ContainerStatus | null;
  /** Each attempt that the runtime has, oldest first. */
  attempts: RuntimeContainer[];
  isRunning: boolean | null;
  isFinishedInit: boolean;
  hasRestarted: boolean;
  /** By the runtime where it has the pod, and else by the pod list. */
  lastRun: Run | null;
  /** By the pod's `record`. */
  listed: Allocation[];
  checkpointed: Allocation[];
  /** What the kubelet records: by List where that shows the container, and else by the checkpoints. */
  recorded: Allocation[];
  /** Its DRA devices, by the kubelet or else by the scheduler. */
  claimed: ClaimUse[];
  /** What the runtime shows in it while it runs. */
  given: GivenUse[];
  missing: Missing[];
  /** Where it may run. The cgroup is what the kernel obeys, so that counts before the runtime. */
  cpuset: { cpus: string; witness: 'runtime' | 'hardware' } | null;
}

/** What is recorded for a running container, and what the runtime did not give it or its cgroup forbids. */
export interface Missing extends Resources {
  witness: 'runtime' | 'hardware';
}

/** One ID in the hands of one container. */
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
  /** The ResourceClaim's word on it. Null where that was not read, or lacks the device. */
  allocated: AllocatedDevice | null;
  /** List shows a container with its whole claim. It has only the devices of the requests that it names. */
  isRequested: boolean;
}

export interface GivenUse extends Omit<GivenDevice, 'container'> {
  container: ContainerRow;
  attempt: RuntimeContainer;
  /**
   * Against the kubelet's record. `forgotten`: it has the pod, and does not record this for it. `self-assigned`: the
   * pod never asked for such a device. `orphaned`: it no longer has the pod. `ending`: it counts the pod as finished.
   * `unknown`: the source cannot say.
   */
  record: 'recorded' | 'forgotten' | 'self-assigned' | 'orphaned' | 'ending' | 'unknown';
}

/** A device under one of the names by which the kubelet hands it out. */
export interface DeviceId extends Device {
  kind: 'devices' | 'claims';
  /** False where `id` is a device node or a GPU's number, because nothing says what the kubelet calls it. */
  isNamed: boolean;
  row: DeviceRow;
  /** False for a share, and for an ID that only counts. */
  isExclusive: boolean;
  isOffered: boolean | null;
  /** Whether the kubelet has had it from its plugin, as healthy or not. */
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
  ids: DeviceId[];
  hardware: DeviceAliases | null;
  isPresent: boolean | null;
  parent: DeviceRow | null;
  hasParts: boolean;
}
