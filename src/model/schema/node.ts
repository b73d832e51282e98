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
  isCordoned: v.optional(v.boolean(), false),
  /** The kubelet's latest heartbeat in the status. While nothing changes, it comes every five minutes. */
  reportedAt: optionalText,
  /** Extended resources only: a plugin's devices, or a mere number. */
  resources: v.array(v.object({ resource: text, capacity: wholeNumber, allocatable: wholeNumber })),
});

export type NodeStatus = v.InferOutput<typeof nodeStatusSchema>;
