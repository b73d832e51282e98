// What is kept of ResourceClaims and ResourceSlices. Never a configuration or a driver's data, which could hold a secret.
import * as v from 'valibot';
import { ids, maybeText, optionalText, text, texts, wholeNumber } from './fields.ts';

const allocatedDevice = v.object({
  request: text,
  driver: text,
  pool: text,
  device: text,
  /** For monitoring: other claims may have the device too. */
  isAdmin: v.boolean(),
  shareId: maybeText,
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
  /** The driver's own word, such as `gpu` or `mig`. */
  type: optionalText,
  numaNodes: ids,
  /** Several claims may each have a share of it. */
  isShareable: v.boolean(),
  /** A taint keeps new claims away. */
  isTainted: v.boolean(),
  taints: v.optional(v.array(v.object({ key: text, effect: text })), []),
  consumes: v.array(counter),
});

export const sliceSchema = v.object({
  name: text,
  /** Null for devices that are not tied to one node. */
  node: maybeText,
  driver: text,
  pool: text,
  generation: wholeNumber,
  counters: v.array(counter),
  devices: v.array(sliceDevice),
});

export type AllocatedDevice = v.InferOutput<typeof allocatedDevice>;
export type ClaimStatus = v.InferOutput<typeof claimStatusSchema>;
export type Counter = v.InferOutput<typeof counter>;
export type SliceDevice = v.InferOutput<typeof sliceDevice>;
export type Slice = v.InferOutput<typeof sliceSchema>;
