// What is kept of the Node object.
import * as v from 'valibot';
import { optionalText, text, wholeNumber } from './fields.ts';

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
  /** A label says that the machine has an NVIDIA GPU for containers. */
  hasGpu: v.optional(v.boolean(), false),
  /** NVIDIA's GPU Operator has stopped the plugin for a driver upgrade or a MIG change. */
  isPluginPaused: v.optional(v.boolean(), false),
  /** The pods without a node that ask for a resource which no node offers, and which this node should. */
  unscheduled: v.optional(v.array(v.object({ namespace: text, name: text, resource: text })), []),
  /** The kubelet's latest heartbeat in the status. While nothing changes, it comes every five minutes. */
  reportedAt: optionalText,
  /** Extended resources only: a plugin's devices, or a mere number. */
  resources: v.array(v.object({ resource: text, capacity: wholeNumber, allocatable: wholeNumber })),
});

export type NodeStatus = v.InferOutput<typeof nodeStatusSchema>;

export const NODE_STATES = ['joining', 'leaving', 'not-ready', 'cordoned'] as const;
export type NodeState = (typeof NODE_STATES)[number];
