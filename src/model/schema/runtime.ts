// All that is kept of the container runtime's answers: nothing here can hold a secret.
import * as v from 'valibot';
import { maybeText, text, texts, wholeNumber } from './fields.ts';

/** In the order of the CRI's enum. */
export const RUNTIME_STATES = ['created', 'running', 'exited', 'unknown'] as const;

export const CPUSET = /^\d+(?:[-,]\d+)*$/;

export const cpusetSchema = v.pipe(text, v.regex(CPUSET, 'expected CPUs such as 0,4-7'));

/** The devices that a plugin's answer, or a container's configuration, speaks of. */
const deviceRefs = v.object({
  /** Only those that a vendor's table entry knows, such as `/dev/dri/renderD128`. */
  deviceNodes: texts,
  /** IDs, GPU numbers and CDI names. */
  deviceNames: texts,
});

/** All that is kept of a plugin's answer in the device checkpoint: how its IDs show in the container. */
export const allocateResponseSchema = v.object({
  uid: text,
  container: text,
  resource: text,
  ids: texts,
  ...deviceRefs.entries,
});

const given = v.object({
  ...deviceRefs.entries,
  isPrivileged: v.boolean(),
  /** It asks for every GPU of the node. */
  seesAll: v.boolean(),
});

const container = v.object({
  id: text,
  namespace: text,
  pod: text,
  uid: text,
  name: text,
  /** A container that started after the kubelet gave its List is still `created`. */
  state: v.picklist(RUNTIME_STATES),
  attempt: wholeNumber,
  startedAt: maybeText,
  finishedAt: maybeText,
  /** Null until it has exited. */
  exitCode: v.nullable(v.number()),
  /** This and the rest are null unless it runs. */
  pid: v.nullable(wholeNumber),
  /** The CPUs that the runtime last gave it, such as `0,4-7`. */
  cpuset: v.nullable(cpusetSchema),
  /** Also null where the runtime tells no devices. */
  given: v.nullable(given),
});

const pod = v.object({
  namespace: text,
  name: text,
  uid: text,
  /** Whether a sandbox of it is up. From files: whether a container of it runs. */
  isReady: v.boolean(),
  createdAt: maybeText,
});

export const runtimeSchema = v.object({
  /** True when asked live: every container of the node is here. In files, absence proves nothing. */
  isWhole: v.boolean(),
  /** One for each UID, oldest first. */
  pods: v.array(pod),
  containers: v.array(container),
});

export type DeviceRefs = v.InferOutput<typeof deviceRefs>;
export type AllocateResponse = v.InferOutput<typeof allocateResponseSchema>;
export type Given = v.InferOutput<typeof given>;
export type RuntimeContainer = v.InferOutput<typeof container>;
export type RuntimePod = v.InferOutput<typeof pod>;
export type Runtime = v.InferOutput<typeof runtimeSchema>;
