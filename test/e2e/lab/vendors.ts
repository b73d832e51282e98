// Made-up hardware, handed to containers the way real device plugins do it.
// A real node runs one NVIDIA strategy, under nvidia.com/gpu. Here each has its own resource name and its own GPUs.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { DEVICE, DRA_DRIVER, GPU, GPU_DRA_DRIVER, GPU_IDS, gpuUuid } from './names.ts';

export interface Vendor {
  /** Device ID -> its NUMA nodes. */
  devices: Record<string, number[]>;
  /** The plugin's answer to Allocate. */
  allocate(ids: string[]): object;
  /** The path, or the item in a variable, that shows inside a container that it has this device and no other. */
  markOf?(id: string): string;
}

const CDI_KIND = 'k8s.device-plugin.nvidia.com/gpu';
const LIST_DIR = '/var/run/nvidia-container-devices';

const indexOf = (id: string) => Number.parseInt(id.charAt(4), 16);
const gpuNode = (id: string) => `/dev/nvidia${indexOf(id)}`;
const vfioNode = (id: string) => `/dev/vfio/4${id.at(-1)}`;
const amdCard = (id: string) => (id === '0000:19:00.0' ? 0 : 1);
const renderNode = (id: string) => `/dev/dri/renderD${128 + amdCard(id)}`;
const itself = (id: string) => id;

const onNode0 = (...ids: string[]) => Object.fromEntries(ids.map((id) => [id, [0]]));
const gpus = (...indexes: number[]) => onNode0(...indexes.map(gpuUuid));
const nodes = (...paths: string[]) => paths.map((path) => ({ containerPath: path, hostPath: path, permissions: 'rw' }));
const byEnv = (ids: string[]) => ({
  envs: { NVIDIA_VISIBLE_DEVICES: [...new Set(ids.map((id) => id.split('::')[0]))].join() },
});

function sriovVariables(resource: string, ids: string[]): object {
  const name = `PCIDEVICE_${resource}`.replace(/[./]/g, '_').toUpperCase();
  const info = Object.fromEntries(ids.map((id) => [id, { generic: { deviceID: id } }]));
  return { [name]: ids.join(), [`${name}_INFO`]: JSON.stringify(info) };
}

/** On offer in every lab. */
export const EXAMPLES: Record<string, Vendor> = {
  // As Kubernetes' sample plugin.
  [DEVICE]: {
    devices: { 'Dev-1': [], 'Dev-2': [], 'Dev-3': [], 'Dev-4': [] },
    allocate(ids) {
      const paths = ids.map((id) => `/tmp/${id}`);
      for (const path of paths) writeFileSync(path, '');
      return { mounts: paths.map((path) => ({ hostPath: path, containerPath: path })) };
    },
    markOf: (id) => `/tmp/${id}`,
  },
  [GPU]: {
    devices: Object.fromEntries(GPU_IDS.map((id, index) => [id, [index < 2 ? 0 : 1]])),
    allocate: byEnv,
    markOf: itself,
  },
};

/** Also on offer with containerd. Those with a `markOf` have two exclusive devices; the others share by design. */
export const VENDORS: Record<string, Vendor> = {
  'nvidia.com/gpu': { devices: gpus(0, 1), allocate: byEnv, markOf: itself },
  'nvidia.com/gpu.shared': { devices: onNode0(...[0, 1, 2, 3].map((n) => `${gpuUuid(2)}::${n}`)), allocate: byEnv },
  'nvidia.com/gpu-mounts': {
    devices: gpus(3, 4),
    allocate: (ids) => ({
      envs: { NVIDIA_VISIBLE_DEVICES: LIST_DIR },
      mounts: ids.map((id) => ({ hostPath: '/dev/null', containerPath: `${LIST_DIR}/${id}` })),
    }),
    markOf: (id) => `${LIST_DIR}/${id}`,
  },
  'nvidia.com/gpu-cdi-annotations': {
    devices: gpus(5, 6),
    allocate: (ids) => ({
      annotations: { [`cdi.k8s.io/nvidia-device-plugin_${randomUUID()}`]: ids.map((id) => `${CDI_KIND}=${id}`).join() },
    }),
    markOf: gpuNode,
  },
  'nvidia.com/gpu-cdi-cri': {
    devices: gpus(7, 8),
    allocate: (ids) => ({ cdi: ids.map((id) => ({ name: `${CDI_KIND}=${id}` })) }),
    markOf: gpuNode,
  },
  // --device-id-strategy=index --pass-device-specs
  'nvidia.com/gpu-index': {
    devices: gpus(9, 10),
    allocate: (ids) => ({
      envs: { NVIDIA_VISIBLE_DEVICES: ids.map(indexOf).join() },
      devices: nodes('/dev/nvidiactl', '/dev/nvidia-uvm', ...ids.map(gpuNode)),
    }),
    markOf: gpuNode,
  },
  'intel.com/sriov_vfio': {
    devices: onNode0('0000:3b:02.0', '0000:3b:02.1'),
    allocate: (ids) => ({
      envs: sriovVariables('intel.com/sriov_vfio', ids),
      devices: nodes('/dev/vfio/vfio', ...ids.map(vfioNode)),
    }),
    markOf: vfioNode,
  },
  'intel.com/sriov_netdevice': {
    devices: onNode0('0000:3b:0a.0', '0000:3b:0a.1'),
    allocate: (ids) => ({ envs: sriovVariables('intel.com/sriov_netdevice', ids) }),
    markOf: itself,
  },
  'amd.com/gpu': {
    devices: onNode0('0000:19:00.0', '0000:c1:00.0'),
    allocate: (ids) => ({
      devices: nodes('/dev/kfd', ...ids.flatMap((id) => [`/dev/dri/card${amdCard(id)}`, renderNode(id)])),
    }),
    markOf: renderNode,
  },
  'devices.kubevirt.io/kvm': {
    devices: { kvm0: [], kvm1: [], kvm2: [], kvm3: [] },
    allocate: () => ({ devices: nodes('/dev/kvm') }),
  },
};

export const NVIDIA_CDI_SPEC = {
  cdiVersion: '0.5.0',
  kind: CDI_KIND,
  devices: [5, 6, 7, 8].map((minor) => ({
    name: gpuUuid(minor),
    containerEdits: { deviceNodes: [{ path: `/dev/nvidia${minor}`, type: 'c', major: 195, minor }] },
  })),
  containerEdits: {
    env: ['NVIDIA_VISIBLE_DEVICES=void'],
    deviceNodes: [{ path: '/dev/nvidiactl', type: 'c', major: 195, minor: 255 }],
  },
};

export const DRA_DRIVERS = {
  [DRA_DRIVER]: {
    cdiKind: `${DRA_DRIVER}/accel`,
    devices: [0, 1, 2, 3].map((minor) => ({
      name: `accel-${minor}`,
      uuid: `ACCEL-0000000${minor}-1111-2222-3333-444444444444`,
      pciAddress: `0000:8${minor}:00.0`,
      node: { path: `/dev/accel/accel${minor}`, major: 261, minor },
    })),
  },
  [GPU_DRA_DRIVER]: {
    cdiKind: 'k8s.gpu.nvidia.com/device',
    devices: [0, 1].map((minor) => ({
      name: `gpu-${minor}`,
      uuid: gpuUuid(minor),
      pciAddress: `0000:${minor + 1}a:00.0`,
      node: { path: `/dev/nvidia${minor}`, major: 195, minor },
    })),
  },
};
export type DraDriverName = keyof typeof DRA_DRIVERS;
