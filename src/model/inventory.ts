// The answer of `podres devices`.
import type { Holder } from './finding.ts';
import type { FORMAT_VERSION, NodeFailure, ResourceKind } from './snapshot.ts';

export const DEVICE_STATES = ['held', 'free', 'unavailable'] as const;
export type DeviceState = (typeof DEVICE_STATES)[number];

export interface InventoryDevice {
  node: string | null;
  resource: string;
  id: string;
  numaNodes: number[];
  state: DeviceState;
  holders: Holder[];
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
  failures: NodeFailure[];
}
