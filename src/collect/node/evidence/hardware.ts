// Reads the hardware from /sys and /proc.
import { basename } from 'node:path';
import { knownDevices } from '../../../evidence/hardware.ts';
import { compareText, groupsOf, sortedText } from '../../../model/collections.ts';
import { parseCpuSet } from '../../../model/cpu-set.ts';
import { checkedId } from '../../../model/limits.ts';
import { exactBytes } from '../../../model/quantity.ts';
import type { DeviceAliases, Hardware, NumaNode } from '../../../model/schema/hardware.ts';
import type { Snapshot } from '../../../model/schema/snapshot.ts';
import { isAmdPartition, isPciAddress, NVIDIA_NODE } from '../../../model/vendors.ts';
import type { Collect, Host, NodeFiles } from '../host.ts';
import { cgroupCpusets, cgroupDeviceRules } from './cgroups.ts';

/** The kubelet reads its topology from the same files. */
const SYSTEM = '/sys/devices/system';

/** A large node has a thousand PCI devices, and their names seldom change. */
const ALIASES_LAST_MS = 30_000;

export function hardwareCollector({ files, clock }: Host): Collect<Hardware> {
  let known = { deviceAliases: [] as DeviceAliases[], until: Number.NEGATIVE_INFINITY };
  return async (snapshot: Snapshot): Promise<Hardware | null> => {
    if (!files) return null;
    if (clock.monotonic() >= known.until)
      known = { deviceAliases: deviceAliasesOf(files), until: clock.monotonic() + ALIASES_LAST_MS };
    const hardware = {
      onlineCpuIds: parseCpuSet(files.text(`${SYSTEM}/cpu/online`) ?? ''),
      numaNodes: numaNodesOf(files),
      deviceAliases: known.deviceAliases,
      absentPciAddresses: absentPciAddresses(files, snapshot),
      cpusets: cgroupCpusets(files, snapshot),
      deviceRules: cgroupDeviceRules(files, snapshot),
    };
    return Object.values(hardware).some((part) => part.length > 0) ? hardware : null;
  };
}

function hugePagesOf(files: NodeFiles, directory: string): NumaNode['memory'] {
  return files.names(directory).flatMap((name) => {
    const pageBytes = Number(/^hugepages-(\d+)kB$/.exec(name)?.[1]) * 1024;
    const bytes = pageBytes * Number(files.text(`${directory}/${name}/nr_hugepages`) ?? Number.NaN);
    return Number.isSafeInteger(bytes) ? { type: `hugepages-${exactBytes(pageBytes)}`, bytes } : [];
  });
}

function memoryOf(files: NodeFiles, directory: string): NumaNode['memory'] {
  const kibibytes = /MemTotal:\s*(\d+) kB/.exec(files.text(`${directory}/meminfo`) ?? '')?.[1];
  const total = kibibytes ? [{ type: 'memory', bytes: Number(kibibytes) * 1024 }] : [];
  return [...hugePagesOf(files, `${directory}/hugepages`), ...total].sort((a, b) => compareText(a.type, b.type));
}

function numaNodesOf(files: NodeFiles): NumaNode[] {
  return files
    .names(`${SYSTEM}/node`)
    .filter((name) => /^node\d+$/.test(name))
    .map((name) => ({
      numaNode: checkedId(Number(name.slice('node'.length)), 'NUMA node'),
      cpuIds: parseCpuSet(files.text(`${SYSTEM}/node/${name}/cpulist`) ?? ''),
      memory: memoryOf(files, `${SYSTEM}/node/${name}`),
    }))
    .sort((a, b) => a.numaNode - b.numaNode);
}

const PCI_DEVICES = '/sys/bus/pci/devices';
const PLATFORM_DEVICES = '/sys/devices/platform';
const HOST_BRIDGE = '0000:00:00.0';
const NVIDIA_GPUS = '/proc/driver/nvidia/gpus';

/** A device's folder in /sys has a subfolder for each of its classes, which lists its names in that class. */
const CLASSES: Record<string, { names: RegExp; prefix: string }> = {
  accel: { names: /^accel\d+$/, prefix: '/dev/accel/' },
  drm: { names: /^(card|renderD)\d+$/, prefix: '/dev/dri/' },
  infiniband: { names: /./, prefix: '' },
  infiniband_verbs: { names: /^uverbs\d+$/, prefix: '/dev/infiniband/' },
  net: { names: /./, prefix: '' },
  'vfio-dev': { names: /^vfio\d+$/, prefix: '/dev/vfio/devices/' },
};

function classNames(files: NodeFiles, device: string): string[] {
  return files.names(device).flatMap((folder) => {
    const known = Object.hasOwn(CLASSES, folder) && CLASSES[folder];
    if (!known) return [];
    const names = files.names(`${device}/${folder}`);
    return names.filter((name) => known.names.test(name)).map((name) => known.prefix + name);
  });
}

/** VFIO names its device node after the IOMMU group, which several devices can share. */
function vfioNames(files: NodeFiles, address: string): string[] {
  const group = basename(files.locate(`${PCI_DEVICES}/${address}/iommu_group`));
  return /^\d+$/.test(group) ? [`/dev/vfio/${group}`] : [];
}

function nvidiaNames(information: string): string[] {
  // A GPU that is not initialised has question marks for its UUID.
  const uuid = /^GPU UUID:\s*(GPU-[\da-f-]+)\s*$/im.exec(information)?.[1];
  const minor = /^Device Minor:\s*(\d+)/m.exec(information)?.[1];
  return [...(uuid ? [uuid] : []), ...(minor ? [`/dev/nvidia${minor}`] : [])];
}

/** The other names of each PCI device, such as its device nodes and UUID. A device without any is left out. */
function deviceAliasesOf(files: NodeFiles): DeviceAliases[] {
  const gpus = files.names(NVIDIA_GPUS);
  const vfioDrivers = files.names('/sys/bus/pci/drivers').filter((driver) => /vfio.pci$/.test(driver));
  const passedThrough = new Set(vfioDrivers.flatMap((driver) => files.names(`/sys/bus/pci/drivers/${driver}`)));
  return sortedText([...files.names(PCI_DEVICES), ...gpus, ...files.names(PLATFORM_DEVICES).filter(isAmdPartition)])
    .map((pciAddress) => {
      const information = (gpus.includes(pciAddress) && files.text(`${NVIDIA_GPUS}/${pciAddress}/information`)) || '';
      const names = sortedText([
        ...classNames(files, `${isAmdPartition(pciAddress) ? PLATFORM_DEVICES : PCI_DEVICES}/${pciAddress}`),
        ...(passedThrough.has(pciAddress) ? vfioNames(files, pciAddress) : []),
        ...nvidiaNames(information),
      ]);
      const model = /^Model:[ \t]*(\w[\w ./()-]{0,63})$/m.exec(information)?.[1] ?? null;
      const minor = names.find((name) => NVIDIA_NODE.test(name))?.slice('/dev/nvidia'.length);
      const instances = minor ? files.names(`/proc/driver/nvidia/capabilities/gpu${minor}/mig`) : [];
      return { pciAddress, names, model, hasMigInstances: instances.some((name) => name.startsWith('gi')) };
    })
    .filter(({ names }) => names.length > 0);
}

/** A copy of /sys can be partial. It is trusted if it has the host bridge, or another device of the same resource. */
export function absentPciAddresses(files: NodeFiles, snapshot: Snapshot): string[] {
  const devices = knownDevices(snapshot).filter(({ id }) => isPciAddress(id));
  const present = new Set(devices.length > 0 ? files.names(PCI_DEVICES) : []);
  return sortedText(
    groupsOf(devices, ({ resource }) => resource).flatMap((group) => {
      const ids = group.map(({ id }) => id);
      return [HOST_BRIDGE, ...ids].some((id) => present.has(id)) ? ids.filter((id) => !present.has(id)) : [];
    }),
  );
}
