// Reads the hardware from /sys and /proc.

import type { DeviceAliases, Hardware } from '../../../model/schema/hardware.ts';
import type { Snapshot } from '../../../model/schema/snapshot.ts';
import type { Collect, Host } from '../host.ts';
import { cgroupCpusets, cgroupDeviceRules } from './cgroups.ts';
import { absentPciAddresses, deviceAliasesOf } from './device-aliases.ts';
import { numaNodesOf, onlineCpusOf } from './numa.ts';

/** A large node has a thousand PCI devices, and their names seldom change. */
const ALIASES_LAST_MS = 30_000;

export function hardwareCollector({ files, clock }: Host): Collect<Hardware> {
  let known = { deviceAliases: [] as DeviceAliases[], until: Number.NEGATIVE_INFINITY };
  return async (snapshot: Snapshot): Promise<Hardware | null> => {
    if (!files) return null;
    if (clock.monotonic() >= known.until)
      known = { deviceAliases: deviceAliasesOf(files), until: clock.monotonic() + ALIASES_LAST_MS };
    const hardware = {
      onlineCpuIds: onlineCpusOf(files),
      numaNodes: numaNodesOf(files),
      deviceAliases: known.deviceAliases,
      absentPciAddresses: absentPciAddresses(files, snapshot),
      cpusets: cgroupCpusets(files, snapshot),
      deviceRules: cgroupDeviceRules(files, snapshot),
    };
    return Object.values(hardware).some((part) => part.length > 0) ? hardware : null;
  };
}
