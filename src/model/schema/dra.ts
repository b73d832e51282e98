// What is kept of DRA's objects. It has no configuration and none of a driver's data, which could hold a secret.
import * as v from 'valibot';
import { ids, maybeText, optionalText, text, texts, wholeNumber } from './fields.ts';

const taint = v.object({ key: text, value: optionalText, effect: text });

const allocatedDevice = v.object({
  request: text,
  driver: text,
  pool: text,
  device: text,
  /** For monitoring: other claims may have the device too. */
  isAdmin: v.boolean(),
  shareId: maybeText,
  /** A null field matches every taint. */
  tolerations: v.optional(v.array(v.object({ key: maybeText, value: maybeText, effect: maybeText })), []),
  /** The kubelet does not ask the driver to prepare it. */
  skipsPrepare: v.optional(v.boolean(), false),
});

/** The scheduler's record of a claim. */
export const claimStatusSchema = v.object({
  namespace: text,
  name: text,
  /** Null unless the allocation is for one node. */
  node: maybeText,
  /** The pods of its namespace that it is reserved for. */
  pods: v.array(v.object({ name: text, uid: text })),
  devices: v.array(allocatedDevice),
});

/** An amount of something that the partitions of one device draw on. Its name is `SET/COUNTER`. */
const counter = v.object({ name: text, amount: v.pipe(v.number(), v.minValue(0)) });

const sliceDevice = v.object({
  name: text,
  /** Its UUID, its parent's UUID and its PCI address. */
  aliases: texts,
  uuid: optionalText,
  parentUuid: optionalText,
  pciAddress: optionalText,
  /** As the driver calls it, such as `gpu` or `mig`. */
  type: optionalText,
  numaNodes: ids,
  /** Several claims may each have a share of it. */
  isShareable: v.boolean(),
  /** A taint keeps new claims away. */
  isTainted: v.boolean(),
  taints: v.optional(v.array(taint), []),
  consumes: v.array(counter),
});

export const sliceSchema = v.object({
  name: text,
  /** Null for devices that are not tied to one node. */
  node: maybeText,
  driver: text,
  pool: text,
  generation: wholeNumber,
  /** How many slices its pool should have, and how many of those were not in the list. */
  sliceCount: v.optional(wholeNumber, 1),
  missingSlices: v.optional(wholeNumber, 0),
  counters: v.array(counter),
  devices: v.array(sliceDevice),
});

/** A DeviceTaintRule. A null driver, pool or device matches all. */
export const taintRuleSchema = v.object({ driver: maybeText, pool: maybeText, device: maybeText, taint });

export type Taint = v.InferOutput<typeof taint>;
export type TaintRule = v.InferOutput<typeof taintRuleSchema>;
export type AllocatedDevice = v.InferOutput<typeof allocatedDevice>;
export type ClaimStatus = v.InferOutput<typeof claimStatusSchema>;
export type Counter = v.InferOutput<typeof counter>;
export type SliceDevice = v.InferOutput<typeof sliceDevice>;
export type Slice = v.InferOutput<typeof sliceSchema>;
