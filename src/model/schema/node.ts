// What is kept of the Node object.
import * as v from 'valibot';
import { optionalText, text, wholeNumber } from './fields.ts';

/** Of `total` other nodes of the same instance type, `withMore` have more of the resource. Most have `count`. */
const peers = v.object({ resource: text, count: wholeNumber, withMore: wholeNumber, total: wholeNumber });

export const nodeStatusSchema = v.object({
  name: text,
  kubeletVersion: v.nullish(text, null),
  bootId: v.nullish(text, null),
  operatingSystem: v.nullish(text, null),
  /** Null without a Ready condition. False also where the kubelet has stopped reporting. */
  isReady: v.optional(v.nullable(v.boolean()), null),
  /** When `isReady` last changed. */
  readyChangedAt: optionalText,
  createdAt: optionalText,
  isCordoned: v.optional(v.boolean(), false),
  /** It is being deleted, scaled down or shut down. */
  isLeaving: v.optional(v.boolean(), false),
  instanceType: optionalText,
  /** The values of the labels that choose how its GPUs are partitioned, shared or used. */
  gpuSettings: optionalText,
  /** A label says that the machine has an NVIDIA GPU for containers. */
  hasGpu: v.optional(v.boolean(), false),
  /** NVIDIA's GPU Operator has stopped the plugin for a driver upgrade or a MIG change. */
  isPluginPaused: v.optional(v.boolean(), false),
  /** Unscheduled pods that ask for a resource which no node offers, though this node should. */
  unscheduled: v.optional(v.array(v.object({ namespace: text, name: text, resource: text })), []),
  /** Only for the resources of which it has less than its peers, with nothing in their place. */
  peers: v.optional(v.array(peers), []),
  /** For a new node: the latest heartbeat of any Node in the same list. */
  listedAt: optionalText,
  /** The kubelet's latest heartbeat in the status. While nothing changes, it comes every five minutes. */
  reportedAt: optionalText,
  /** Extended resources only: a plugin's devices, or a plain count. */
  resources: v.array(v.object({ resource: text, capacity: wholeNumber, allocatable: wholeNumber })),
});

export type Peers = v.InferOutput<typeof peers>;
export type NodeStatus = v.InferOutput<typeof nodeStatusSchema>;

export const NODE_STATES = ['joining', 'leaving', 'not-ready', 'cordoned'] as const;
export type NodeState = (typeof NODE_STATES)[number];

/** A new node installs its drivers before its plugins can start. */
export const JOINING_MS = 600_000;
