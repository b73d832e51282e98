// The JSON output of `podres wait`.
import * as v from 'valibot';
import { FORMAT_VERSION, OPERATORS, SUBJECTS } from '../enums.ts';
import { inventoryDeviceSchema } from './device-list.ts';
import { maybeText, text, texts, wholeNumber } from './fields.ts';
import { coverageEntries } from './report.ts';

const condition = v.object({ subject: v.picklist(SUBJECTS), operator: v.picklist(OPERATORS), wanted: wholeNumber });

/** `count` is null where it cannot be known. */
const measure = v.object({ ...condition.entries, count: v.nullable(wholeNumber), holds: v.boolean() });

const pod = v.object({
  namespace: maybeText,
  name: maybeText,
  uid: maybeText,
  /** Null if neither a pod list nor the runtime has it. */
  state: maybeText,
  holds: v.array(v.object({ resource: text, ids: texts })),
});

/** One node at the last poll. `devices` is filled only where a condition counts devices. */
const status = v.object({ conditions: v.array(measure), pods: v.array(pod), devices: v.array(inventoryDeviceSchema) });

const node = v.object({
  node: maybeText,
  isMet: v.boolean(),
  waitedMs: wholeNumber,
  /** What was still missing when the time ran out, as text. */
  awaited: maybeText,
  ...status.entries,
});

export const waitSchema = v.object({
  kind: v.literal('Wait'),
  formatVersion: v.literal(FORMAT_VERSION),
  isMet: v.boolean(),
  nodes: v.array(node),
  ...coverageEntries,
});

export type Condition = v.InferOutput<typeof condition>;
export type Measure = v.InferOutput<typeof measure>;
export type SeenPod = v.InferOutput<typeof pod>;
export type WaitStatus = v.InferOutput<typeof status>;
export type NodeWait = v.InferOutput<typeof node>;
export type Wait = v.InferOutput<typeof waitSchema>;
