// What the kubelet lists and offers, as a snapshot keeps it. A key with a default may be left out.
import * as v from 'valibot';
import { APIS } from '../enums.ts';
import { ids, maybeText, text, texts, wholeNumber } from './fields.ts';

export const apis = v.array(v.picklist(APIS));

const device = v.object({ resource: text, id: text, numaNodes: ids });
const memoryBlock = v.object({ type: text, bytes: wholeNumber, numaNodes: ids });

/** Before 1.31 a claim's devices have CDI names only. */
const claimDevice = v.object({
  driver: maybeText,
  pool: maybeText,
  device: maybeText,
  shareId: maybeText,
  cdi: texts,
  /** How many entries of the claim named this device. */
  repeats: v.optional(v.pipe(wholeNumber, v.minValue(1, 'expected at least 1')), 1),
});

const claim = v.object({ namespace: text, name: text, className: maybeText, devices: v.array(claimDevice) });

const container = v.object({
  /** Null for the claims of the DRA checkpoint, which knows no containers. */
  name: maybeText,
  /** A container without it gets its pod's when the snapshot is read. */
  listedBy: v.optional(apis) as unknown as typeof apis,
  devices: v.array(device),
  cpuIds: ids,
  memory: v.array(memoryBlock),
  claims: v.array(claim),
});

export const podSchema = v.object({
  namespace: maybeText,
  name: maybeText,
  uid: maybeText,
  phase: maybeText,
  listedBy: apis,
  /** Pod-level CPUs and memory include the containers' shares. */
  cpuIds: ids,
  memory: v.array(memoryBlock),
  containers: v.array(container),
});

export const allocatableSchema = v.object({ devices: v.array(device), cpuIds: ids, memory: v.array(memoryBlock) });

export type Device = v.InferOutput<typeof device>;
export type MemoryBlock = v.InferOutput<typeof memoryBlock>;
export type ClaimDevice = v.InferOutput<typeof claimDevice>;
export type Claim = v.InferOutput<typeof claim>;
export type Container = v.InferOutput<typeof container>;
export type Pod = v.InferOutput<typeof podSchema>;
export type Allocatable = v.InferOutput<typeof allocatableSchema>;
