// What the kernel reports about the machine.
import * as v from 'valibot';
import { cpuOrNumaId, ids, optionalText, text, texts, wholeNumber } from './fields.ts';
import { cpusetSchema } from './runtime.ts';

const numaNode = v.object({
  numaNode: cpuOrNumaId,
  cpuIds: ids,
  /** `type` is a Kubernetes resource name. `memory` includes the huge pages. */
  memory: v.array(v.object({ type: text, bytes: wholeNumber })),
});

/** The names under which drivers, plugins and people know one PCI device. */
const deviceAliases = v.object({
  /** For a partition of an AMD GPU, its name on the platform bus. */
  pciAddress: text,
  names: texts,
  /** NVIDIA GPUs only, such as `NVIDIA A100-SXM4-40GB`. */
  model: optionalText,
  hasMigInstances: v.optional(v.boolean(), false),
});

const cgroupOwner = v.object({ uid: text, containerId: text });
const cgroupCpuset = v.object({ ...cgroupOwner.entries, cpuset: cpusetSchema });

const deviceRules = v.object({
  ...cgroupOwner.entries,
  /** The character devices that it may read and write, as `major:minor`. Either can be `*`. */
  allowed: texts,
});

/** An empty list means that its files could not be read. */
export const hardwareSchema = v.object({
  onlineCpuIds: ids,
  numaNodes: v.array(numaNode),
  deviceAliases: v.array(deviceAliases),
  /** The kubelet's device IDs that are PCI addresses, and that the machine's list of PCI devices lacks. */
  absentPciAddresses: v.optional(texts, []),
  /** The containers' cpusets. Read only on a node with pinned CPUs. */
  cpusets: v.array(cgroupCpuset),
  /** Read for pods that hold a device or a claim. Only cgroup v1 has these rules in a file. */
  deviceRules: v.optional(v.array(deviceRules), []),
});

export type NumaNode = v.InferOutput<typeof numaNode>;
export type DeviceAliases = v.InferOutput<typeof deviceAliases>;
export type CgroupOwner = v.InferOutput<typeof cgroupOwner>;
export type CgroupCpuset = v.InferOutput<typeof cgroupCpuset>;
export type DeviceRules = v.InferOutput<typeof deviceRules>;
export type Hardware = v.InferOutput<typeof hardwareSchema>;
