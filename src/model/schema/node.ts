// What is kept of the Node object.
import * as v from 'valibot';
import { text, wholeNumber } from './fields.ts';

export const nodeStatusSchema = v.object({
  name: text,
  kubeletVersion: v.nullish(text, null),
  bootId: v.nullish(text, null),
  operatingSystem: v.nullish(text, null),
  /** Extended resources only: a plugin's devices, or a mere number. */
  resources: v.array(v.object({ resource: text, capacity: wholeNumber, allocatable: wholeNumber })),
});

export type NodeStatus = v.InferOutput<typeof nodeStatusSchema>;
