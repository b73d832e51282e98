// The kubelet's GetAllocatableResources reply: what it can hand out in all, not what is free.
import * as v from 'valibot';
import { normaliseAllocatable } from '../model/normalise.ts';
import type { Allocatable, Device, Snapshot } from '../model/snapshot.ts';
import { checkpointOf } from './checkpoints/index.ts';
import type { Asking, EvidenceKind } from './kind.ts';
import { devices, ids, memory } from './list/schema.ts';

export const allocatableEvidence: EvidenceKind<Allocatable> = {
  title: 'allocatable',
  scope: 'node',
  schema: v.object({ devices, cpuIds: ids, memory }),
  merge: (values: Allocatable[]) => normaliseAllocatable(values.at(-1) as Allocatable),
  forNode: (allocatable: Allocatable) => allocatable,
  // It names no pod, and totals are of the whole node.
  select: (allocatable: Allocatable) => allocatable,
  remedy: ({ command }: Asking) => `${command} --with ALLOCATABLE-REPLY`,
};

/** The allocatable devices, with the device checkpoint standing in for a missing reply. */
export function offeredDevices(snapshot: Snapshot): Device[] | null {
  if (snapshot.allocatable) return snapshot.allocatable.devices;
  const registered = checkpointOf(snapshot, 'devices')?.registered;
  return registered?.flatMap(({ resource, ids }) => ids.map((id) => ({ resource, id, numaNodes: [] }))) ?? null;
}
