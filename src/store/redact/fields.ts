// What each text field of a snapshot is. This does not compile while the schema has one that it lacks.
import type { InferOutput } from 'valibot';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import type { ClaimStatus, Slice } from '../../model/schema/dra.ts';
import type { DeviceProblem } from '../../model/schema/events.ts';
import type { Hardware } from '../../model/schema/hardware.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Log } from '../../model/schema/log.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Runtime } from '../../model/schema/runtime.ts';
import type { snapshotSchema } from '../../model/schema/snapshot.ts';

export type TextKind =
  /** Shows nothing of whose node it is: a time, a version, a phase, a policy. */
  | 'kept'
  /** A resource or a DRA driver. It is kept, also inside a message. */
  | 'resource'
  /** A name, a UID, a container's or a boot's ID, or a glob of names. */
  | 'name'
  | 'namespace'
  /** The kind of a pod's owner. Kubernetes' own kinds are kept. */
  | 'controller'
  /** The name of a node, a host or a pool. */
  | 'node'
  /** A device's own ID or name. */
  | 'id'
  /** Any other name of a device: a path, a CDI name, a UUID, a PCI address. */
  | 'device'
  /** `POOL/DEVICE`. */
  | 'pooled'
  /** A resource, or `claim:ALIAS/REQUEST`. */
  | 'resource-or-claim'
  | 'message';

type Keys<T> = T extends object ? keyof T : never;
type At<T, Key> = T extends object ? (Key extends keyof T ? T[Key] : never) : never;
type Item<T> = T extends (infer Each)[] ? Each : T;
/** A value from a closed list is no text. */
type IsText<T> = string extends T | Keys<T> ? true : false;
type HasText<T> = IsText<T> extends true ? true : { [Key in Keys<T>]: HasText<Item<At<T, Key>>> }[Keys<T>];

/** A list is described by its item, and `sortedBy` is the order of such a list. The text of a `Record` is its keys. */
type Fields<T> =
  IsText<T> extends true
    ? TextKind
    : { [Key in Keys<T> as true extends HasText<Item<At<T, Key>>> ? Key : never]: Fields<Item<At<T, Key>>> } & {
        sortedBy?: Keys<T>[];
      };

function kept<Key extends string>(...keys: Key[]): Record<Key, 'kept'> {
  return Object.fromEntries(keys.map((key) => [key, 'kept'])) as Record<Key, 'kept'>;
}

const identity = { namespace: 'namespace', name: 'name', uid: 'name' } as const;
const device = { resource: 'resource', id: 'id' } as const;
const memory = { type: 'resource' } as const;
const refs = { deviceNodes: 'device', deviceNames: 'device' } as const;
const policies = { cpuPolicy: 'kept', memoryPolicy: 'kept', topologyPolicy: 'kept' } as const;
const refusal = { resource: 'resource' } as const;
const problem: Fields<DeviceProblem> = { driver: 'resource', claim: 'name', devices: 'device', otherClaimUid: 'name' };

const pod: Fields<Pod> = {
  ...identity,
  phase: 'kept',
  memory,
  containers: {
    name: 'name',
    devices: device,
    memory,
    claims: {
      namespace: 'namespace',
      name: 'name',
      className: 'resource',
      devices: { driver: 'resource', pool: 'node', device: 'id', shareId: 'name', cdi: 'device' },
    },
  },
};

const checkpoint: Fields<Checkpoint> = {
  pods: pod,
  registered: { resource: 'resource', ids: 'id' },
  policy: 'kept',
  numaMemory: memory,
  grants: {
    uid: 'name',
    container: 'name',
    resource: 'resource',
    ids: 'id',
    ...refs,
    sortedBy: ['uid', 'container', 'resource'],
  },
  claimRequests: { namespace: 'namespace', claim: 'name', driver: 'resource', id: 'pooled', requests: 'name' },
  unhealthy: { driver: 'resource', id: 'pooled', sortedBy: ['driver', 'id'] },
};

const podStatus: Fields<PodStatus> = {
  ...identity,
  node: 'node',
  ...kept('phase', 'reason', 'createdAt', 'finishedAt', 'restartPolicy', 'qosClass', 'deletionDeadline', 'admittedAt'),
  rejection: 'message',
  controller: 'controller',
  workload: { kind: 'controller', name: 'name' },
  replacedBy: 'name',
  claimNames: { alias: 'name', name: 'name' },
  containers: {
    name: 'name',
    requests: { resource: 'resource' },
    claims: 'name',
    claimRequests: { alias: 'name', request: 'name' },
    claimedResources: 'resource',
    memory,
    id: 'name',
    ...kept('restartPolicy', 'startedAt', 'finishedAt', 'lastFinishedAt'),
    waiting: { reason: 'kept', problem },
    unhealthy: { name: 'resource-or-claim', id: 'device', sortedBy: ['name', 'id'] },
  },
  sortedBy: ['namespace', 'name'],
};

const runtime: Fields<Runtime> = {
  pods: { ...identity, ...kept('createdAt', 'lastReadyAt'), sortedBy: ['createdAt', 'uid'] },
  containers: {
    ...identity,
    id: 'name',
    pod: 'name',
    ...kept('createdAt', 'startedAt', 'finishedAt', 'cpuset'),
    given: { ...refs, specNodes: 'device' },
    sortedBy: ['namespace', 'pod', 'name'],
  },
};

const hardware: Fields<Hardware> = {
  numaNodes: { memory },
  deviceAliases: { pciAddress: 'device', names: 'device', model: 'kept' },
  absentPciAddresses: 'device',
  cpusets: { uid: 'name', containerId: 'name', cpuset: 'kept', sortedBy: ['uid', 'containerId'] },
  deviceRules: { uid: 'name', containerId: 'name', allowed: 'kept', sortedBy: ['uid', 'containerId'] },
};

const taint = { key: 'kept', value: 'name', effect: 'kept' } as const;

const slice: Fields<Slice> = {
  name: 'name',
  node: 'node',
  driver: 'resource',
  pool: 'node',
  counters: { name: 'device' },
  devices: {
    name: 'id',
    aliases: 'device',
    uuid: 'device',
    parentUuid: 'device',
    pciAddress: 'device',
    type: 'kept',
    taints: taint,
    consumes: { name: 'device' },
  },
  sortedBy: ['name'],
};

const claim: Fields<ClaimStatus> = {
  namespace: 'namespace',
  name: 'name',
  node: 'node',
  pods: { name: 'name', uid: 'name' },
  devices: { request: 'name', driver: 'resource', pool: 'node', device: 'id', shareId: 'name', tolerations: taint },
  sortedBy: ['namespace', 'name'],
};

const log: Fields<Log> = {
  starts: {
    ...kept('time', 'version'),
    host: 'node',
    node: 'node',
    ...policies,
    events: { ...identity, time: 'kept', firstTime: 'kept', resource: 'resource', reason: 'kept', refusal, problem },
  },
};

export const SNAPSHOT_FIELDS: Fields<InferOutput<typeof snapshotSchema>> = {
  node: 'node',
  ...kept('capturedAt', 'kubeletStartedAt'),
  bootId: 'name',
  filters: { namespace: 'namespace', pod: 'name', container: 'name', resource: 'kept' },
  gaps: { message: 'message', remedy: 'message' },
  caveats: 'message',
  pods: pod,
  allocatable: { devices: device, memory },
  checkpoints: checkpoint,
  podList: podStatus,
  installation: { rootDir: 'name', unit: 'kept', runtimeSocket: 'name', kubeconfig: 'kept' },
  evidence: {
    runtime,
    hardware,
    config: { ...policies, topologyScope: 'kept', reservedMemory: memory, cpuOptions: 'kept', gates: 'kept' },
    node: {
      name: 'node',
      ...kept('kubeletVersion', 'operatingSystem', 'reportedAt', 'readyChangedAt', 'createdAt', 'listedAt'),
      bootId: 'name',
      instanceType: 'name',
      gpuSettings: 'name',
      peers: { resource: 'resource' },
      unscheduled: { namespace: 'namespace', name: 'name', resource: 'resource' },
      resources: { resource: 'resource' },
    },
    slices: slice,
    taints: { driver: 'resource', pool: 'node', device: 'id', taint },
    claims: claim,
    events: { ...identity, node: 'node', reason: 'kept', time: 'kept', firstTime: 'kept', problem, refusal },
    log,
  },
};
