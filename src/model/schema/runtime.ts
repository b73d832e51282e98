// All that is kept of the container runtime's answers: nothing here can hold a secret.
import * as v from 'valibot';
import { maybeText, optionalText, text, texts, wholeNumber } from './fields.ts';

/** In the order of the CRI's enum. */
export const RUNTIME_STATES = ['created', 'running', 'exited', 'unknown'] as const;

export const CPUSET = /^\d+(?:[-,]\d+)*$/;

export const cpusetSchema = v.pipe(text, v.regex(CPUSET, 'expected CPUs such as 0,4-7'));

/** The devices named in a plugin's Allocate response or in a container's configuration. */
const deviceRefs = v.object({
  /** Only those with a number, such as `/dev/dri/renderD128`. */
  deviceNodes: texts,
  /** IDs, GPU numbers and CDI names. */
  deviceNames: texts,
});

/** What is kept of a plugin's Allocate response in the device checkpoint: how its IDs appear in the container. */
export const allocateResponseSchema = v.object({
  uid: text,
  container: text,
  resource: text,
  ids: texts,
  ...deviceRefs.entries,
  /** The plugin hands out the same device nodes, whichever the IDs. */
  isSameForAnyId: v.optional(v.boolean(), false),
  /** A device node has another name in the container than on the host. */
  renamesNodes: v.optional(v.boolean(), false),
});

const given = v.object({
  ...deviceRefs.entries,
  /** It can open every device of the node. The lists above still have only what its plugins named. */
  isPrivileged: v.boolean(),
  /** It asks for every GPU of the node. */
  seesAll: v.boolean(),
  /**
   * The numbered character devices in the OCI spec, after CDI: `/dev/nvidia0`, but not `/dev/nvidiactl` or `/dev/null`.
   * Null without a spec, and for a privileged container.
   */
  specNodes: v.optional(v.nullable(texts), null),
  usesSystemdCgroup: v.optional(v.nullable(v.boolean()), null),
  /** OpenShift's mixed CPUs: it runs on shared CPUs beside its pinned ones. */
  sharesCpus: v.optional(v.boolean(), false),
});

const container = v.object({
  id: text,
  namespace: text,
  pod: text,
  uid: text,
  name: text,
  /** A container that started after the kubelet answered List is recorded as `created`. */
  state: v.picklist(RUNTIME_STATES),
  attempt: wholeNumber,
  createdAt: optionalText,
  startedAt: maybeText,
  finishedAt: maybeText,
  /** Null until it has exited, and where the runtime gave no status. */
  exitCode: v.nullable(v.number()),
  /** Null unless it is running. */
  pid: v.nullable(wholeNumber),
  /** The CPUs that the runtime last gave it, such as `0,4-7`. */
  cpuset: v.nullable(cpusetSchema),
  /** The devices that it was started with. Null unless it is running and the runtime reports them. */
  given: v.nullable(given),
});

const pod = v.object({
  namespace: text,
  name: text,
  uid: text,
  /** Whether one of its sandboxes is up. In saved crictl output: whether one of its containers runs. */
  isReady: v.boolean(),
  createdAt: maybeText,
  /** For a stopped sandbox that an earlier read of the same run found ready. */
  lastReadyAt: v.optional(text),
});

export const runtimeSchema = v.object({
  /** Guessed from the shape of a running container's verbose status. */
  name: v.optional(v.nullable(v.picklist(['containerd', 'cri-o'])), null),
  /** Whether every container of the node is here. True for a live runtime, while a file may have only some. */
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
