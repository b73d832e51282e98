// The file names of the kubelet's checkpoints, and lookups in those that a snapshot has.

import type { Checkpoint } from './schema/checkpoint.ts';
import type { Device } from './schema/list.ts';
import type { AllocateResponse } from './schema/runtime.ts';
import type { Snapshot } from './schema/snapshot.ts';

export const CHECKPOINT_NAMES: Record<Checkpoint['kind'], string> = {
  devices: 'kubelet_internal_checkpoint',
  cpus: 'cpu_manager_state',
  memory: 'memory_manager_state',
  claims: 'dra_manager_state',
  health: 'dra_health_state',
};

/** Relative to the kubelet's root directory. */
export const CHECKPOINT_PATHS = { ...CHECKPOINT_NAMES, devices: `device-plugins/${CHECKPOINT_NAMES.devices}` };

export function checkpointOf(snapshot: Snapshot, kind: Checkpoint['kind']): Checkpoint | undefined {
  return snapshot.checkpoints.find((checkpoint) => checkpoint.kind === kind);
}

/** Null if dra_health_state was not read. */
export function unhealthyClaimDevices(snapshot: Snapshot): Checkpoint['unhealthy'] | null {
  return checkpointOf(snapshot, 'health')?.unhealthy ?? null;
}

export function registeredDevices(snapshot: Snapshot): Device[] {
  const registered = checkpointOf(snapshot, 'devices')?.registered ?? [];
  return registered.flatMap(({ resource, ids }) => ids.map((id) => ({ resource, id, numaNodes: [] })));
}

export function allocateResponsesOf(snapshot: Snapshot): AllocateResponse[] {
  return checkpointOf(snapshot, 'devices')?.grants ?? [];
}
