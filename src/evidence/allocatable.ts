// The kubelet's GetAllocatableResources reply: what it can hand out in all, not what is free.

import { normaliseAllocatable } from '../model/normalise.ts';
import type { Allocatable } from '../model/schema/list.ts';
import type { EvidenceKind } from './kind.ts';

export const allocatableEvidence: EvidenceKind<Allocatable> = {
  scope: 'node',
  merge: (values: Allocatable[]) => normaliseAllocatable(values.at(-1) as Allocatable),
  forNode: (allocatable: Allocatable) => allocatable,
  // It names no pod, and totals are of the whole node.
  select: (allocatable: Allocatable) => allocatable,
};
