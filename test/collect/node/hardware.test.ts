import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { hardwareCollector } from '../../../src/collect/node/evidence/hardware.ts';
import { hostWith } from '../../support/host.ts';
import { node } from '../../support/nodes.ts';
import { offer } from '../../support/runtime.ts';

const NUMA = 'sys/devices/system/node';
const PCI = 'sys/bus/pci/devices';
const collect = (host) => hardwareCollector(host)(node([]));

it('reads CPUs, memory and huge pages by NUMA node, as the kubelet names them', async () => {
  const { host } = hostWith({
    'sys/devices/system/cpu/online': '0-2,4\n',
    [`${NUMA}/online`]: '0,10',
    [`${NUMA}/node10/cpulist`]: '\n',
    [`${NUMA}/node2/cpulist`]: '0-2,4\n',
    [`${NUMA}/node2/meminfo`]: '\nNode 2 MemTotal:       8388608 kB\nNode 2 MemFree:        12 kB\n',
    [`${NUMA}/node2/hugepages/hugepages-2048kB/nr_hugepages`]: '256\n',
    [`${NUMA}/node2/hugepages/hugepages-1048576kB/nr_hugepages`]: '0\n',
  });
  const memory = [
    { type: 'hugepages-1Gi', bytes: 0 },
    { type: 'hugepages-2Mi', bytes: 2 ** 29 },
    { type: 'memory', bytes: 2 ** 33 },
  ];
  expect(await collect(host)).toMatchObject({
    onlineCpuIds: [0, 1, 2, 4],
    numaNodes: [
      { numaNode: 2, cpuIds: [0, 1, 2, 4], memory },
      { numaNode: 10, cpuIds: [], memory: [] },
    ],
  });
});

it('has nothing to say of a root without /sys', async () => {
  expect(await collect(hostWith({ 'etc/hostname': 'a' }).host)).toBeNull();
});

it('finds the other names of PCI devices', async () => {
  const { host, root } = hostWith({
    'proc/driver/nvidia/gpus/0000:3b:00.0/information': 'Model: \t X\nGPU UUID: \t GPU-0a1b-2c\nDevice Minor: \t 3\n',
    'proc/driver/nvidia/gpus/0000:3c:00.0/information': 'GPU UUID: \t GPU-????-??\nDevice Minor: \t 4\n',
    [`${PCI}/0000:3b:00.0/drm/renderD128/dev`]: '226:128',
    [`${PCI}/0000:3b:00.0/drm/controlD64/dev`]: '226:64',
    [`${PCI}/0000:af:00.0/net/ens1f0/mtu`]: '1500',
    [`${PCI}/0000:af:02.0/vendor`]: '0x8086',
    [`${PCI}/0000:00:00.0/vendor`]: '0x8086',
    'sys/bus/pci/drivers/vfio-pci/0000:af:02.0/vendor': '0x8086',
  });
  for (const address of ['0000:af:02.0', '0000:00:00.0'])
    symlinkSync('../../../../kernel/iommu_groups/40', `${root}/${PCI}/${address}/iommu_group`);
  expect((await collect(host)).deviceAliases).toMatchObject([
    { pciAddress: '0000:3b:00.0', names: ['/dev/dri/renderD128', '/dev/nvidia3', 'GPU-0a1b-2c'], model: 'X' },
    { pciAddress: '0000:3c:00.0', names: ['/dev/nvidia4'], model: null },
    { pciAddress: '0000:af:00.0', names: ['ens1f0'], model: null },
    { pciAddress: '0000:af:02.0', names: ['/dev/vfio/40'], model: null },
  ]);
});

it('reads the CPUs at every look, and the names of devices only now and then', async () => {
  const { host, root, time } = hostWith({ 'sys/devices/system/cpu/online': '0-1' });
  const look = hardwareCollector(host);
  await look(node([]));
  writeFileSync(`${root}/sys/devices/system/cpu/online`, '0');
  mkdirSync(`${root}/${PCI}/0000:af:00.0/net/eth0`, { recursive: true });
  expect(await look(node([]))).toMatchObject({ onlineCpuIds: [0], deviceAliases: [] });
  time.ms = 60_000;
  expect((await look(node([]))).deviceAliases).toHaveLength(1);
});

it.each([
  [['0000:00:00.0'], ['0000:3b:02.0', '0000:3b:02.1']],
  [['0000:3b:02.0'], ['0000:3b:02.1']],
  [['0000:af:00.0'], []],
])('with the PCI devices %j, misses %j', async (present, absent) => {
  const { host } = hostWith(Object.fromEntries(present.map((address) => [`${PCI}/${address}/net/eth0/mtu`, '1500'])));
  const offered = node([], offer('intel.com/vf', '0000:3b:02.0', '0000:3b:02.1', 'no-address'));
  expect((await hardwareCollector(host)(offered)).absentPciAddresses).toEqual(absent);
});
