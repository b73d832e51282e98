// The JSON output of `podres devices`.
import * as v from 'valibot';
import { DEVICE_STATES, FORMAT_VERSION, RESOURCE_KINDS } from '../enums.ts';
import { cpuOrNumaId, ids, maybeText, text, texts, wholeNumber } from './fields.ts';
import { coverageEntries, holderSchema, nodeState } from './report.ts';
import { evidenceName } from './snapshot.ts';

const maybeNumber = v.nullable(wholeNumber);

const witnessedHolder = v.object({
  ...holderSchema.entries,
  witnesses: v.array(evidenceName),
  /** It has admin access, which leaves the device to other claims. */
  isAdmin: v.boolean(),
  /** Null where it is unknown. */
  state: v.nullable(v.picklist(['running', 'finished-init', 'not-running'])),
});

export const inventoryDeviceSchema = v.object({
  node: maybeText,
  resource: text,
  id: text,
  /** All names of the device: `id`, its other IDs, its UUID, PCI address, device nodes and interfaces. */
  names: texts,
  numaNodes: ids,
  state: v.picklist(DEVICE_STATES),
  holders: v.array(witnessedHolder),
});

/** Counts, or bytes for memory. Null is unknown. */
const total = v.object({
  node: maybeText,
  nodeState,
  resource: text,
  kind: v.picklist(RESOURCE_KINDS),
  allocatable: maybeNumber,
  held: maybeNumber,
  free: maybeNumber,
  unavailable: maybeNumber,
  unrecorded: wholeNumber,
  unknown: wholeNumber,
});

const cpus = v.object({
  node: maybeText,
  /** Null where the CPUs' NUMA node is unknown. */
  numaNode: v.nullable(cpuOrNumaId),
  heldIds: ids,
  freeIds: v.nullable(ids),
});

const memory = v.object({
  node: maybeText,
  type: text,
  numaNodes: ids,
  heldBytes: wholeNumber,
  freeBytes: maybeNumber,
});

const inventory = v.object({
  devices: v.array(inventoryDeviceSchema),
  totals: v.array(total),
  cpus: v.array(cpus),
  memory: v.array(memory),
});

export const deviceListSchema = v.object({
  kind: v.literal('DeviceList'),
  formatVersion: v.literal(FORMAT_VERSION),
  ...inventory.entries,
  ...coverageEntries,
});

export type WitnessedHolder = v.InferOutput<typeof witnessedHolder>;
export type InventoryDevice = v.InferOutput<typeof inventoryDeviceSchema>;
export type ResourceTotal = v.InferOutput<typeof total>;
export type CpuOccupancy = v.InferOutput<typeof cpus>;
export type MemoryOccupancy = v.InferOutput<typeof memory>;
export type Inventory = v.InferOutput<typeof inventory>;
export type DeviceList = v.InferOutput<typeof deviceListSchema>;
