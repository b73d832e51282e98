// Reads cgroups: the CPUs and devices that each container may really use, and the container that a process is in.

import { asCpuset } from '../../../evidence/runtime/info.ts';
import { allocationsOf } from '../../../model/allocation.ts';
import { compareText, sortedText } from '../../../model/collections.ts';
import { recordedPods } from '../../../model/pod.ts';
import type { CgroupCpuset, CgroupOwner, DeviceRules } from '../../../model/schema/hardware.ts';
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

function cgroupsBelow(files: NodeFiles, directory: string, depth = 4): { owner: CgroupOwner; path: string }[] {
  return files.names(directory).flatMap((name) => {
    const path = `${directory}/${name}`;
    const owner = cgroupOwner(path);
    if (owner) return { owner, path };
    return depth > 0 && ON_THE_WAY.test(name) ? cgroupsBelow(files, path, depth - 1) : [];
  });
}

/** Under systemd, crun keeps the processes in a child of the container's cgroup. */
function settingOf(files: NodeFiles, path: string, file: string): string | null {
  return files.text(`${path}/container/${file}`) ?? files.text(`${path}/${file}`);
}

function byContainer(a: CgroupOwner, b: CgroupOwner): number {
  return compareText(a.containerId, b.containerId);
}

/** Empty where no CPU is pinned, because there is then nothing to compare them with. */
export function cgroupCpusets(files: NodeFiles, { pods }: Snapshot): CgroupCpuset[] {
  if (!pods.some(({ containers }) => containers.some(({ cpuIds }) => cpuIds.length > 0))) return [];
  return HIERARCHIES.flatMap(({ root, file }) =>
    cgroupsBelow(files, root).flatMap(({ owner, path }) => {
      const cpuset = asCpuset(settingOf(files, path, file));
      return cpuset === null ? [] : { ...owner, cpuset };
    }),
  ).sort(byContainer);
}

export function cgroupDeviceRules(files: NodeFiles, snapshot: Snapshot): DeviceRules[] {
  const holders = recordedPods(snapshot).filter((pod) =>
    allocationsOf(pod).some(({ kind }) => kind === 'devices' || kind === 'claims'),
  );
  if (holders.length === 0) return [];
  const uids = new Set(holders.map(({ uid }) => uid));
  return cgroupsBelow(files, '/sys/fs/cgroup/devices')
    .flatMap(({ owner, path }) => {
      // A pod whose UID is not known yet could own any of these cgroups.
      const list = uids.has(owner.uid) || uids.has(null) ? settingOf(files, path, 'devices.list') : null;
      if (!list) return [];
      const rules = [...list.matchAll(/^[ac] ([\d*]+:[\d*]+) rw/gm)];
      return { ...owner, allowed: sortedText(rules.flatMap(([, numbers]) => numbers ?? [])) };
    })
    .sort(byContainer);
}
