// All that is kept of a Pod object: nothing here can hold a secret. A key with a default may be left out.
import * as v from 'valibot';
import { CONTAINER_ROLES, CONTAINER_STATES } from '../enums.ts';
import { deviceProblemSchema } from './events.ts';
import { maybeText, optionalText, text, texts, wholeNumber } from './fields.ts';

const container = v.object({
  name: text,
  role: v.picklist(CONTAINER_ROLES),
  state: v.nullable(v.picklist(CONTAINER_STATES)),
  /** Extended resources only. */
  requests: v.array(v.object({ resource: text, count: wholeNumber })),
  /** The DRA claims it asks for, by their names in the pod's spec. */
  claims: v.optional(texts, []),
  /** `request` is null for a whole claim. */
  claimRequests: v.optional(v.array(v.object({ alias: text, request: maybeText })), []),
  /** The extended resources that DRA provides. They are not among `requests`. */
  claimedResources: v.optional(texts, []),
  milliCpus: v.optional(v.nullable(wholeNumber), null),
  /** Memory and huge pages. */
  memory: v.optional(v.array(v.object({ type: text, bytes: wholeNumber })), []),
  /** The container ID, without `containerd://`. */
  id: optionalText,
  /** Set where it overrides the pod's. */
  restartPolicy: optionalText,
  restarts: v.optional(wholeNumber, 0),
  startedAt: optionalText,
  finishedAt: optionalText,
  exitCode: v.optional(v.nullable(v.number()), null),
  waiting: v.optional(v.nullable(v.object({ reason: maybeText, problem: v.nullable(deviceProblemSchema) })), null),
  /** From `lastState`. */
  lastFinishedAt: optionalText,
  lastExitCode: v.optional(v.nullable(v.number()), null),
  /** `name` is a resource, or `claim:ALIAS[/REQUEST]`. A claim's `id` is its device's first CDI name, if it has one. */
  unhealthy: v.optional(v.array(v.object({ name: text, id: text })), []),
});

export const podStatusSchema = v.object({
  namespace: text,
  name: text,
  /** The UID the kubelet uses: for a static pod, its config hash. */
  uid: maybeText,
  node: maybeText,
  phase: maybeText,
  reason: maybeText,
  /** The kubelet's message for a failed admission. Only known phrases are kept of a plugin's error. */
  rejection: maybeText,
  createdAt: optionalText,
  finishedAt: maybeText,
  restartPolicy: optionalText,
  qosClass: optionalText,
  /** It is being deleted or evicted. */
  isDeleted: v.optional(v.boolean(), false),
  /** When its grace period ends. */
  deletionDeadline: optionalText,
  /** Its grace period is 0, so the API server drops it at a deletion without waiting for its containers to end. */
  hasNoGracePeriod: v.optional(v.boolean(), false),
  hasFinalizers: v.optional(v.boolean(), false),
  admittedAt: optionalText,
  /** The kind of its controlling owner: `Node` for a static pod, null for none. Left out where that is unknown. */
  controller: v.optional(maybeText),
  /** What to scale or suspend to stop its controller: for a ReplicaSet's pod, the Deployment. */
  workload: v.optional(v.nullable(v.object({ kind: text, name: text })), null),
  /** For a rejected pod, the name of the pod that its controller runs in its place, on any node. */
  replacedBy: optionalText,
  /** Whether it tolerates every NoSchedule taint. Left out where that is unknown. */
  toleratesTaints: v.optional(v.boolean()),
  /** `devices` for a device plugin and `claims` for a DRA driver, judging by the host paths that it mounts. */
  provides: v.optional(v.nullable(v.picklist(['devices', 'claims'])), null),
  /** Read from the kubelet's Pods API, which may lack pods and has no claim statuses. */
  isFromKubelet: v.optional(v.boolean(), false),
  /** The ResourceClaim behind each name in the pod's spec. */
  claimNames: v.optional(v.array(v.object({ alias: text, name: text })), []),
  containers: v.array(container),
});

export type ContainerStatus = v.InferOutput<typeof container>;
export type PodStatus = v.InferOutput<typeof podStatusSchema>;
