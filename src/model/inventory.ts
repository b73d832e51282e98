// The answer of `podres devices`.
import type { Holder } from './finding.ts';
import type { ReportedGap } from './gap.ts';
import type { EvidenceName, FORMAT_VERSION, NodeFailure, ResourceKind } from './snapshot.ts';

export const DEVICE_STATES = ['held', 'free', 'unavailable', 'unrecorded', 'unknown'] as const;
export type DeviceState = (typeof DEVICE_STATES)[number];

export interface WitnessedHolder extends Holder {
  witnesses: EvidenceName[];
}

export interface InventoryDevice {
  node: string | null;
  resource: string;
  id: string;
  numaNodes: number[];
  state: DeviceState;
  holders: WitnessedHolder[];
}

/** Counts, or bytes for memory. `allocatable` and `free` are null where they are unknown. */
export interface ResourceTotal {
  node: string | null;
  resource: string;
  kind: ResourceKind;
  allocatable: number | null;
  held: number;
  free: number | null;
  unavailable: number;
  unrecorded: number;
  unknown: number;
}

export interface CpuOccupancy {
  node: string | null;
  /** Null where the CPUs' NUMA node is unknown. */
  numaNode: number | null;
  heldIds: number[];
  freeIds: number[] | null;
}

export interface MemoryOccupancy {
  node: string | null;
  type: string;
  numaNodes: number[];
  heldBytes: number;
  freeBytes: number | null;
}

export interface Inventory {
  devices: InventoryDevice[];
  totals: ResourceTotal[];
  cpus: CpuOccupancy[];
  memory: MemoryOccupancy[];
}

export interface DeviceList extends Inventory {
  kind: 'DeviceList';
  formatVersion: typeof FORMAT_VERSION;
  evidence: EvidenceName[];
  gaps: ReportedGap[];
  failures: NodeFailure[];
}
