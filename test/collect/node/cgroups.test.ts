import { expect, it } from 'vitest';
import { cgroupCpusets, ownerOfProcess } from '../../../src/collect/node/evidence/cgroups.ts';
import { hostWith } from '../../support/host.ts';
import { cpus, node, pod } from '../../support/nodes.ts';

const uid = 'cf19a313-48ef-4c6e-a747-f4812d5ab54d';
const slice = `pod${uid.replaceAll('-', '_')}.slice`;
const containerId = '2a'.repeat(32);
const PINNED = node([pod('a', cpus(4))]);

const CGROUPS = [
  `kubepods/pod${uid}/${containerId}`,
  `kubepods/burstable/pod${uid}/crio-${containerId}`,
  `kubepods.slice/kubepods-${slice}/cri-containerd-${containerId}.scope`,
  `kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/kubelet-kubepods-besteffort-${slice}/docker-${containerId}.scope`,
];

it.each(CGROUPS)('reads the cpuset of %s, in v2 and v1', (cgroup) => {
  for (const path of [`${cgroup}/cpuset.cpus.effective`, `cpuset/${cgroup}/cpuset.effective_cpus`]) {
    const { host } = hostWith({ [`sys/fs/cgroup/${path}`]: '0,4-7\n' });
    expect(cgroupCpusets(host.files, PINNED)).toEqual([{ uid, containerId, cpuset: '0,4-7' }]);
    expect(cgroupCpusets(host.files, node([pod('a')]))).toEqual([]);
  }
});

it("does not take CRI-O's monitor for its container", () => {
  const monitor = `kubepods.slice/kubepods-${slice}/crio-conmon-${containerId}.scope`;
  const { host } = hostWith({ [`sys/fs/cgroup/${monitor}/cpuset.cpus.effective`]: '0-7' });
  expect(cgroupCpusets(host.files, PINNED)).toEqual([]);
});

it.each([
  ...CGROUPS.map((cgroup) => [`0::/${cgroup}`, { uid, containerId }]),
  [`12:pids:/\n11:cpuset:/${CGROUPS[0]}\n0::/`, { uid, containerId }],
  [`0::/../../kubepods-${slice}/crio-${containerId}.scope/container`, { uid, containerId }],
  ['0::/system.slice/sshd.service', null],
])('finds the container of a process in %s', (text, owner) => {
  expect(ownerOfProcess(hostWith({ 'proc/7/cgroup': text }).host.files, '7')).toEqual(owner);
});
