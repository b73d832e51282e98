// What the kernel says of the machine: CPUs and memory per NUMA node, and the other names of devices.

import type { DeviceAliases, Hardware } from '../../model/schema/hardware.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { type Collect, type EvidenceKind, fullAccessRemedy, type Host } from '../kind.ts';
import { cgroupCpusets } from '../runtime/cgroups.ts';
import { deviceAliasesOf } from './device-aliases.ts';
import { numaNodesOf, onlineCpusOf } from './numa.ts';

/** A large node has a thousand PCI devices, and their names seldom change. */
const ALIASES_LAST_MS = 30_000;

function collector({ files, clock }: Host): Collect<Hardware> {
  let known = { deviceAliases: [] as DeviceAliases[], until: Number.NEGATIVE_INFINITY };
  return async (snapshot: Snapshot): Promise<Hardware | null> => {
    if (!files) return null;
    if (clock.monotonic() >= known.until)
      known = { deviceAliases: deviceAliasesOf(files), until: clock.monotonic() + ALIASES_LAST_MS };
    const hardware = {
      onlineCpuIds: onlineCpusOf(files),
      numaNodes: numaNodesOf(files),
      deviceAliases: known.deviceAliases,
      cpusets: cgroupCpusets(files, snapshot),
    };
    return Object.values(hardware).some((part) => part.length > 0) ? hardware : null;
  };
}

export const hardwareEvidence: EvidenceKind<Hardware> = {
  scope: 'node',
  collector,
  merge: (values) => values.reduce((_, later) => later),
  forNode: (hardware) => hardware,
  select: (hardware) => hardware,
  remedy: ({ way, command, kubectl }) =>
    way === 'cluster' ? fullAccessRemedy(kubectl) : `${command} --host-root NODE-ROOT`,
};
