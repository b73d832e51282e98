// What the kernel says of the machine: CPUs and memory per NUMA node, and the other names of devices.

import * as v from 'valibot';
import { cpuOrNumaId, wholeNumber } from '../../formats/validate.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { type Collect, type EvidenceKind, fullAccessRemedy, type Host } from '../kind.ts';
import { type CgroupCpuset, cgroupCpusetSchema, cgroupCpusets } from '../runtime/cgroups.ts';
import { type DeviceAliases, deviceAliasesOf } from './device-aliases.ts';
import { type NumaNode, numaNodesOf, onlineCpusOf } from './numa.ts';

/** An empty list means that its files could not be read. */
export interface Hardware {
  onlineCpuIds: number[];
  numaNodes: NumaNode[];
  deviceAliases: DeviceAliases[];
  /** Of the containers, where CPUs are pinned. */
  cpusets: CgroupCpuset[];
}

declare module '../../model/snapshot.ts' {
  interface Evidence {
    hardware: Hardware;
  }
}

const schema = v.object({
  onlineCpuIds: v.array(cpuOrNumaId),
  numaNodes: v.array(
    v.object({
      numaNode: cpuOrNumaId,
      cpuIds: v.array(cpuOrNumaId),
      memory: v.array(v.object({ type: v.string(), bytes: wholeNumber })),
    }),
  ),
  deviceAliases: v.array(v.object({ pciAddress: v.string(), names: v.array(v.string()) })),
  cpusets: v.array(cgroupCpusetSchema),
});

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
  title: 'the hardware',
  scope: 'node',
  schema,
  collector,
  merge: (values) => values.reduce((_, later) => later),
  forNode: (hardware) => hardware,
  select: (hardware) => hardware,
  remedy: ({ way, command, kubectl }) =>
    way === 'cluster' ? fullAccessRemedy(kubectl) : `${command} --host-root NODE-ROOT`,
};
