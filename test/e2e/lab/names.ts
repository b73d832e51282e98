// What the tests and the code inside the sandbox both have to know.

export const VERSIONS = ['1.18.8', '1.25.3', '1.34.3'];
export const NODE = 'lab-node';

/** Dev-1 to Dev-4, without topology. */
export const DEVICE = 'example.com/resource';
/** GPU_IDS, of which the first two are on NUMA node 0 and the others on 1. The lowest free one is handed out first. */
export const GPU = 'example.com/gpu';
export const GPU_IDS = [11, 12, 13, 14].map(gpuUuid);
/** accel-0 to accel-3. */
export const DRA_DRIVER = 'dra.example.com';
/** gpu-0 and gpu-1, which are the two GPUs that the plugin of nvidia.com/gpu offers. */
export const GPU_DRA_DRIVER = 'gpu.nvidia.com';

/** `hidden` is the stand-in, on a socket that the host root does not show. */
export type RuntimeName = 'stand-in' | 'hidden' | 'containerd';

/** The pod that the device plugins live and die with. */
export const PLUGIN_POD = 'device-plugin';
/** The DaemonSet of `runDraDriverAsDaemonSet`. */
export const DRIVER_POD = 'dra-driver';

/** Where kubeadm puts the kubelet's credentials. Only a lab with `nodeAuthorizer` has them. */
export const KUBELET_KUBECONFIG = '/etc/kubernetes/kubelet.conf';

/** All have busybox. `cuda` sets NVIDIA_VISIBLE_DEVICES=all, as the CUDA base images do. */
export const IMAGES = { app: 'lab/app:1', cuda: 'lab/cuda:1', node: 'lab/node:1' };

/** Under the kubelet's root. */
export const CHECKPOINTS = {
  devices: 'device-plugins/kubelet_internal_checkpoint',
  cpu: 'cpu_manager_state',
  memory: 'memory_manager_state',
  dra: 'dra_manager_state',
};
export type Checkpoint = keyof typeof CHECKPOINTS;

export function gpuUuid(index: number): string {
  return `GPU-${index.toString(16).repeat(8)}-1111-2222-3333-444444444444`;
}
