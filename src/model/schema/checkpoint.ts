// The kubelet's state files, as a snapshot keeps them.
import * as v from 'valibot';
import { RESOURCE_KINDS } from '../enums.ts';
import { cpuOrNumaId, ids, optionalText, text, texts, wholeNumber } from './fields.ts';
import { podSchema } from './list.ts';
import { allocateResponseSchema } from './runtime.ts';

/** One type of memory on one NUMA node, from the memory checkpoint. */
const numaMemory = v.object({
  numaNode: cpuOrNumaId,
  type: text,
  totalBytes: wholeNumber,
  /** Reserved for the system. */
  reservedBytes: wholeNumber,
  freeBytes: wholeNumber,
  /** The NUMA nodes that this one is tied to by a block that spans them. */
  group: ids,
});

/** `health` is dra_health_state, which has devices and no pod. */
export const CHECKPOINT_KINDS = [...RESOURCE_KINDS, 'health'] as const;

export const checkpointSchema = v.object({
  kind: v.picklist(CHECKPOINT_KINDS),
  pods: v.array(podSchema),
  /** Devices only: the healthy IDs of each plugin. */
  registered: v.array(v.object({ resource: text, ids: texts })),
  /** Devices only, and only from a live node: the state of the plugins, from the checkpoint's directory. */
  plugins: v.optional(
    v.object({
      /** Whether the running kubelet wrote the file. It first does so when a plugin sends its devices. */
      isCurrent: v.boolean(),
      /** A starting kubelet deletes the plugins' sockets, and each plugin that notices makes its own again. */
      socketCount: wholeNumber,
    }),
  ),
  /** CPUs only: `defaultCpuSet`. */
  sharedCpuIds: ids,
  /** CPUs and memory: the manager's policy when it wrote the file. */
  policy: optionalText,
  numaMemory: v.optional(v.array(numaMemory), []),
  grants: v.optional(v.array(allocateResponseSchema), []),
  /** Claims only: the requests that each device was allocated for. */
  claimRequests: v.optional(
    v.array(v.object({ namespace: text, claim: text, driver: text, id: text, requests: texts })),
    [],
  ),
  /** Health only: the devices that their DRA driver calls unhealthy. An `id` is `POOL/DEVICE`. */
  unhealthy: v.optional(v.array(v.object({ driver: text, id: text })), []),
});

export type NumaMemory = v.InferOutput<typeof numaMemory>;
export type Checkpoint = v.InferOutput<typeof checkpointSchema>;
