// What the kernel says of the machine: CPUs and memory per NUMA node, and the other names of devices.

import type { Hardware } from '../model/schema/hardware.ts';
import type { EvidenceKind } from './kind.ts';

export const hardwareEvidence: EvidenceKind<Hardware> = {
  scope: 'node',
  merge: (values) => values.reduce((_, later) => later),
  forNode: (hardware) => hardware,
  select: (hardware) => hardware,
};
