// What the kernel says of the machine.
import * as v from 'valibot';
import { cpuOrNumaId, ids, text, texts, wholeNumber } from './fields.ts';
import { cpusetSchema } from './runtime.ts';

const numaNode = v.object({
  numaNode: cpuOrNumaId,
  cpuIds: ids,
  /** By the kubelet's names. `memory` includes the huge pages. */
  memory: v.array(v.object({ type: text, bytes: wholeNumber })),
});

/** The names under which drivers, plugins and people know one PCI device. */
const deviceAliases = v.object({ pciAddress: text, names: texts });

const cgroupOwner = v.object({ uid: text, containerId: text });
const cgroupCpuset = v.object({ ...cgroupOwner.entries, cpuset: cpusetSchema });

/** An empty list means that its files could not be read. */
export const hardwareSchema = v.object({
  onlineCpuIds: ids,
  numaNodes: v.array(numaNode),
  deviceAliases: v.array(deviceAliases),
  /** Of the containers, where CPUs are pinned. */
  cpusets: v.array(cgroupCpuset),
});

export type NumaNode = v.InferOutput<typeof numaNode>;
export type DeviceAliases = v.InferOutput<typeof deviceAliases>;
export type CgroupOwner = v.InferOutput<typeof cgroupOwner>;
export type CgroupCpuset = v.InferOutput<typeof cgroupCpuset>;
export type Hardware = v.InferOutput<typeof hardwareSchema>;
