import { expect, it } from 'vitest';
import { cgroupCpusets, cgroupDeviceRules, ownerOfProcess } from '../../../src/collect/node/evidence/cgroups.ts';
import { hostWith } from '../../support/host.ts';
import { cpus, device, node, pod } from '../../support/nodes.ts';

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

it("reads crun's child cgroup, where the processes are", () => {
  const scope = `sys/fs/cgroup/${CGROUPS[2]}`;
  const { host } = hostWith({
    [`${scope}/cpuset.cpus.effective`]: '0-1',
    [`${scope}/container/cpuset.cpus.effective`]: '2-3',
  });
  expect(cgroupCpusets(host.files, PINNED)).toEqual([{ uid, containerId, cpuset: '2-3' }]);
});

it.each([
  ['b *:* m\nc *:* m\nc 1:3 rwm\nc 136:* rwm\nc 195:* m\n', ['136:*', '1:3']],
  ['c 195:0 rw\nc 195:1 r\nb 8:0 rwm\n', ['195:0']],
  ['a *:* rwm\n', ['*:*']],
])("reads the devices that a holder's cgroup allows: %j", (list, allowed) => {
  const { host } = hostWith({ [`sys/fs/cgroup/devices/${CGROUPS[2]}/devices.list`]: list });
  const holding = (podUid) => node([{ ...pod('a', { devices: [device('d0')] }), uid: podUid }]);
  expect(cgroupDeviceRules(host.files, holding(uid))).toEqual([{ uid, containerId, allowed }]);
  expect(cgroupDeviceRules(host.files, holding('another'))).toEqual([]);
  expect(cgroupDeviceRules(host.files, PINNED)).toEqual([]);
});
