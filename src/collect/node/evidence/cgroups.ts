// The kernel's view: the CPUs that each container may really use, and the container that a process is in.

import { asCpuset } from '../../../evidence/runtime/info.ts';
import { compareText } from '../../../model/collections.ts';
import type { CgroupCpuset, CgroupOwner } from '../../../model/schema/hardware.ts';
import type { Snapshot } from '../../../model/schema/snapshot.ts';
import type { NodeFiles } from '../host.ts';

/** cgroup v2, then v1. */
const HIERARCHIES = [
  { root: '/sys/fs/cgroup', file: 'cpuset.cpus.effective' },
  { root: '/sys/fs/cgroup/cpuset', file: 'cpuset.effective_cpus' },
];

/** What lies between a hierarchy's root and a container, under the cgroupfs and the systemd driver. */
const ON_THE_WAY = /^(?:kubelet|kubepods|burstable|besteffort|pod[\w-]+|kube[\w-]+\.slice)$/;
/** `podUID/ID`, `...-podUID.slice/RUNTIME-ID.scope` or `...-podUID.slice:RUNTIME:ID`. CRI-O's monitor is no container. */
const CONTAINER = /[/-]pod([0-9a-f_-]{32,36})(?:\.slice)?[/:](?!crio-conmon)(?:[a-z-]+[-:])?([0-9a-f]{64})\b/;

/** The container that this cgroup, or one above it, belongs to. */
function cgroupOwner(path: string): CgroupOwner | null {
  const [, uid, containerId] = CONTAINER.exec(path) ?? [];
  return uid && containerId ? { uid: uid.replaceAll('_', '-'), containerId } : null;
}

/** Null unless `pid` is the number of a process in a pod. */
export function ownerOfProcess(files: NodeFiles, pid: string): CgroupOwner | null {
  return /^\d+$/.test(pid) ? cgroupOwner(files.text(`/proc/${pid}/cgroup`) ?? '') : null;
}

function cpusetsBelow(files: NodeFiles, directory: string, file: string, depth: number): CgroupCpuset[] {
  return files.names(directory).flatMap((name) => {
    const path = `${directory}/${name}`;
    const owner = cgroupOwner(path);
    if (!owner) return depth > 0 && ON_THE_WAY.test(name) ? cpusetsBelow(files, path, file, depth - 1) : [];
    const cpuset = asCpuset(files.text(`${path}/${file}`));
    return cpuset === null ? [] : [{ ...owner, cpuset }];
  });
}

/** Empty where no CPU is pinned: there is then nothing to hold them against. */
export function cgroupCpusets(files: NodeFiles, { pods }: Snapshot): CgroupCpuset[] {
  if (!pods.some(({ containers }) => containers.some(({ cpuIds }) => cpuIds.length > 0))) return [];
  return HIERARCHIES.flatMap(({ root, file }) => cpusetsBelow(files, root, file, 4)).sort((a, b) =>
    compareText(a.containerId, b.containerId),
  );
}
