// The hardware as evidence: CPUs and memory per NUMA node, and the other names of devices.

import { devicesIn } from '../model/allocation.ts';
import { registeredDevices } from '../model/checkpoint.ts';
import { recordedPods } from '../model/pod.ts';
import type { Hardware } from '../model/schema/hardware.ts';
import type { Device } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { EvidenceKind } from './kind.ts';

export const hardwareEvidence: EvidenceKind<Hardware> = {
  scope: 'node',
  merge: (values) => values.reduce((_, later) => later),
};

/** Every device that the kubelet offers or records, some of them more than once. */
export function knownDevices(snapshot: Snapshot): Pick<Device, 'resource' | 'id'>[] {
  const offered = snapshot.allocatable?.devices ?? [];
  return [...registeredDevices(snapshot), ...offered, ...devicesIn(recordedPods(snapshot))];
}
