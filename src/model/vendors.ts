// How each vendor's devices appear in a container: the variables that name them, the IDs that are shares, and who owns
// a device node when the checkpoint is gone. A plugin that hands out device nodes or CDI names needs no entry.
import type { Given } from './schema/runtime.ts';

export interface Vendor {
  /** The resources that its plugin offers. */
  resource?: RegExp;
  /** Its device IDs. Needed where another plugin offers resources under the same prefix. */
  id?: RegExp;
  /** What a device is called in a container. No other value of a variable is ever kept. */
  name?: RegExp;
  /** Variables whose value is a list of names. */
  variable?: RegExp;
  /** Mounts, by their path in the container. The first group is a name. */
  mount?: RegExp;
  /** CDI names. The first group is a name. */
  cdi?: RegExp;
  /** The one node that stands for a device. Control nodes, which every holder gets, must not match. */
  node?: RegExp;
  /** Further nodes that its CDI spec adds, and that other vendors' devices have too. */
  extraNode?: RegExp;
  /** Its DRA driver, where that adds `node` for each device. */
  driver?: RegExp;
  /** IDs that are one share of a device. The first group is the device. */
  share?: RegExp;
  /** Like `share`, but the plugin may hand out another device than the ID names. */
  token?: RegExp;
  /** Resources whose IDs only count users: every holder gets the same device. */
  counter?: RegExp;
  /** Namespaces whose pods hold a device only to lend it to other pods. */
  lender?: RegExp;
}

export const VENDORS: Vendor[] = [
  // NVIDIA's plugin, with time slicing and MPS.
  {
    resource: /^nvidia\.com\//,
    id: /^(?:GPU-|MIG-|nvidia\d)/,
    name: /^(?:(?:GPU|MIG)-[\w/-]{1,48}|\d{1,2}(?::\d{1,2})?)$/,
    variable: /^NVIDIA_VISIBLE_DEVICES$/,
    mount: /^\/var\/run\/nvidia-container-devices\/(.+)$/,
    cdi: /^(?:k8s\.device-plugin\.|management\.|runtime\.)?nvidia\.com\/gpu=(.+)$/,
    node: /^\/dev\/nvidia(?:-caps\/nvidia-cap)?\d+$/,
    extraNode: /^\/dev\/dri\//,
    driver: /^gpu\.nvidia\.com$/,
    share: /^(.+?)::\d+$/,
  },
  // GKE's plugin for NVIDIA GPUs, whose IDs are the names of their nodes.
  { share: /^(nvidia\d+(?:\/gi\d+)?)\/vgpu\d+$/ },
  // HAMi.
  { token: /^(GPU-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})-\d+$/ },
  // Aliyun's GPU memory.
  { token: /^(.+?)-_-\d+$/ },
  // The GPU fractions of KAI and Run:ai.
  { lender: /^(?:kai-resource|runai)-reservation$/ },
  // AMD and Intel GPUs.
  {
    resource: /^(?:amd|gpu\.intel)\.com\//,
    node: /^\/dev\/dri\/renderD\d+$/,
    driver: /^gpu\.(?:amd|intel)\.com$/,
    share: /^(card\d+)-\d+$/,
    counter: /^gpu\.intel\.com\/.*monitoring$/,
  },
  // PCI functions: SR-IOV, Intel QAT, and KubeVirt's passthrough and mediated devices.
  {
    name: /^(?:[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]|mlx5_core\.\w+\.\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/,
    variable: /^(?:PCIDEVICE_.+|QAT\d+|(?:MDEV_)?PCI_RESOURCE_.+)$/,
    node: /^\/dev\/vfio\/\d+$/,
  },
  // KubeVirt, shared RDMA and Intel SGX.
  { counter: /^(?:devices\.kubevirt\.io\/(?:kvm|tun|vhost-\w+|sev)|rdma\/.+|sgx\.intel\.com\/.+)$/ },
  // Kubernetes' sample plugin.
  { name: /^Dev-\d+$/, mount: /^\/tmp\/(Dev-\d+)$/ },
];

export const CDI_NAME = /^[\w.-]+\/[\w.-]+=[\w.:-]+$/;

export const NVIDIA_NODE = /^\/dev\/nvidia\d+$/;
const MIG_CAPABILITY = /^\/dev\/nvidia-caps\/nvidia-cap(\d+)$/;

/** Joins the patterns of these fields into one, which is faster on every ID or variable of a node. */
export function anyOf(...fields: (keyof Vendor)[]): RegExp {
  return new RegExp(fields.flatMap((field) => VENDORS.flatMap((vendor) => vendor[field]?.source ?? [])).join('|'));
}

const TOKEN = anyOf('token');
const SHARE_OR_TOKEN = anyOf('share', 'token');
const LENDER = anyOf('lender');

export function isToken(id: string): boolean {
  return TOKEN.test(id);
}

/** The device that this ID is a share of, or null. */
export function parentOf(id: string): string | null {
  return SHARE_OR_TOKEN.exec(id)?.slice(1).find(Boolean) ?? null;
}

/** As the kernel spells it. */
export function isPciAddress(id: string): boolean {
  return /^(?:[1-9a-f])?[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$/.test(id);
}

/** As the kernel and AMD's plugin both call it. */
export function isAmdPartition(id: string): boolean {
  return /^amdgpu_xcp[_.]\d+$/.test(id);
}

/**
 * SR-IOV's plugin can be configured with a prefix such as `rdma/`. A PCI address as ID shows that it is not a counter.
 */
export function isCounter(resource: string, id = ''): boolean {
  return !isPciAddress(id) && VENDORS.some(({ counter }) => counter?.test(resource));
}

/** NVIDIA's own IDs, which its container toolkit accepts. They are unique across machines. */
export function isGpuUuid(id: string): boolean {
  return /^(?:GPU|MIG)-/.test(id);
}

/**
 * A MIG device comes with the nodes of its whole GPU and of its GPU instance, which other MIG devices have too. The
 * driver numbers the capabilities from 3, in rows of nine: a GPU instance, then its eight compute instances.
 */
export function withoutMigParents(nodes: string[]): string[] {
  if (!nodes.some((path) => MIG_CAPABILITY.test(path))) return nodes;
  return nodes.filter((path) => {
    const minor = Number(MIG_CAPABILITY.exec(path)?.[1]);
    return Number.isNaN(minor) ? !NVIDIA_NODE.test(path) : minor > 3 && minor % 9 !== 3;
  });
}

export function isLender(namespace: string | null): boolean {
  return LENDER.test(namespace ?? '');
}

/** A GPU's index is unrelated to its ID, and could match the IDs of other plugins. */
export function isNumber(name: string): boolean {
  return /^\d+(?::\d+)?$/.test(name);
}

export function hasDeviceRefs(given: Given | null): given is Given {
  return given !== null && given.deviceNames.length + given.deviceNodes.length > 0;
}

/** Older NVIDIA plugins, and GKE's, name the GPU in the ID of a MIG device. */
export function migParentOf(id: string): string | null {
  if (!id.includes('/')) return null;
  return /^(?:MIG-(?=GPU-))?(GPU-[^/]+|nvidia\d+)\/(?:gi)?\d/.exec(id)?.[1] ?? null;
}

export function nodeOfDriver(driver: string): RegExp | undefined {
  return VENDORS.find((vendor) => vendor.driver?.test(driver))?.node;
}

/** A GPU driver gives these in place of the GPU's own node. */
export function isPartOrVfioNode(path: string): boolean {
  return MIG_CAPABILITY.test(path) || path.startsWith('/dev/vfio/');
}

/** Whether this CDI name appears unchanged in a container's `deviceNames`. */
export function isKeptCdiName(name: string): boolean {
  return CDI_NAME.test(name) && !VENDORS.some(({ cdi }) => cdi?.test(name));
}

/** A network driver's slices lose an interface while a pod has it, because it is then in the pod's namespace. */
export function withdrawsHeldDevices(driver: string): boolean {
  return /(?:^|\.)net$|network/.test(driver);
}

/** Whether the name identifies one device of the machine, whatever the resource. */
export function isUniqueName(name: string): boolean {
  return isGpuUuid(name) || isPciAddress(name) || isAmdPartition(name) || name.startsWith('/dev/');
}

/** Null for any other device. NVIDIA's network operator names NICs `nvidia.com/...` too, so the ID counts first. */
export function gpuVendorOf(resource: string, id = ''): 'nvidia' | 'other' | null {
  if (isGpuUuid(id) || /^nvidia\d/.test(id) || /^(gpu\.nvidia\.com|nvidia\.com\/(gpu|mig-.*))$/.test(resource))
    return 'nvidia';
  return /gpu|^amd\.com\//i.test(resource) ? 'other' : null;
}

/** False for extended resources that are known to be plain quotas, such as IP addresses or spare CPU. */
export function isDeviceResource(resource: string): boolean {
  return !/kubernetes\.io\/|^vpc\.amazonaws\.com\/(?!efa)|workload\.openshift\.io\/|networking\.gke\.io|\/pod-slots$/.test(
    resource,
  );
}
