// The same files of /sys from which the kubelet learns its topology.
import { compareText } from '../../../model/collections.ts';
import { parseCpuSet } from '../../../model/cpu-set.ts';
import { checkedId } from '../../../model/limits.ts';
import { exactBytes } from '../../../model/quantity.ts';
import type { NumaNode } from '../../../model/schema/hardware.ts';
import type { NodeFiles } from '../host.ts';

const SYSTEM = '/sys/devices/system';

export function onlineCpusOf(files: NodeFiles): number[] {
  return parseCpuSet(files.text(`${SYSTEM}/cpu/online`) ?? '');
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

export function numaNodesOf(files: NodeFiles): NumaNode[] {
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
