// How each device plugin hands a device to a container. A new vendor is one more entry.
import type { Given } from './schema/runtime.ts';

export interface Vendor {
  /** The resources that its plugin offers. Without it, any resource can be this vendor's. */
  resource?: RegExp;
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
  /** A container with such a node has only a part of the device that `node` stands for. */
  partNode?: RegExp;
  /** IDs that are one share of a device. The first group is the device. */
  share?: RegExp;
  /** Like `share`, but the plugin may hand out another device than the ID names. */
  token?: RegExp;
  /** Resources whose IDs only count the holders of something that all of them get. */
  counter?: RegExp;
  /** Namespaces whose pods hold a device only to lend it to other pods. */
  lender?: RegExp;
}

export const VENDORS: Vendor[] = [
  // NVIDIA's plugin, with time slicing and MPS.
  {
    resource: /^nvidia\.com\//,
    name: /^(?:(?:GPU|MIG)-[\w/-]{1,48}|\d{1,2}(?::\d{1,2})?)$/,
    variable: /^NVIDIA_VISIBLE_DEVICES$/,
    mount: /^\/var\/run\/nvidia-container-devices\/(.+)$/,
    cdi: /^(?:k8s\.device-plugin\.|management\.|runtime\.)?nvidia\.com\/gpu=(.+)$/,
    node: /^\/dev\/nvidia\d+$/,
    partNode: /^\/dev\/nvidia-caps\//,
    share: /^(.+)::\d+$/,
  },
  // GKE's plugin for NVIDIA GPUs, whose IDs are the names of their nodes.
  { share: /^(nvidia\d+(?:\/gi\d+)?)\/vgpu\d+$/ },
  // HAMi.
  { token: /^(GPU-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})-\d+$/ },
  // Aliyun's GPU memory.
  { token: /^(.+)-_-\d+$/ },
  // The GPU fractions of KAI and Run:ai.
  { lender: /^(?:kai-resource|runai)-reservation$/ },
  // AMD and Intel GPUs.
  {
    resource: /^(?:amd|gpu\.intel)\.com\//,
    node: /^\/dev\/dri\/renderD\d+$/,
    share: /^(card\d+)-\d+$/,
    counter: /^gpu\.intel\.com\/.*monitoring$/,
  },
  // PCI functions: SR-IOV, Intel QAT and passthrough.
  {
    name: /^(?:[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]|mlx5_core\.\w+\.\d+)$/,
    variable: /^(?:PCIDEVICE_.+|QAT\d+)$/,
    node: /^\/dev\/vfio\/\d+$/,
  },
  // KubeVirt, shared RDMA and Intel SGX.
  { counter: /^(?:devices\.kubevirt\.io\/(?:kvm|tun|vhost-\w+|sev)|rdma\/.+|sgx\.intel\.com\/.+)$/ },
  // Kubernetes' sample plugin.
  { name: /^Dev-\d+$/, mount: /^\/tmp\/(Dev-\d+)$/ },
];

function firstGroup(id: string, field: 'share' | 'token'): string | null {
  for (const vendor of VENDORS) {
    const device = vendor[field]?.exec(id)?.[1];
    if (device) return device;
  }
  return null;
}

export function isToken(id: string): boolean {
  return firstGroup(id, 'token') !== null;
}

/** The device that this ID is a share of, or null. */
export function parentOf(id: string): string | null {
  return firstGroup(id, 'share') ?? firstGroup(id, 'token');
}

/** As the kernel spells it. */
export function isPciAddress(id: string): boolean {
  return /^(?:[1-9a-f])?[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$/.test(id);
}

export function isCounter(resource: string): boolean {
  return VENDORS.some(({ counter }) => counter?.test(resource));
}

export function isLender(namespace: string | null): boolean {
  return VENDORS.some(({ lender }) => lender?.test(namespace ?? ''));
}

/** A GPU's number says nothing of its ID, and would match the IDs of other plugins. */
export function isNumber(name: string): boolean {
  return /^\d+(?::\d+)?$/.test(name);
}

export function hasDeviceRefs(given: Given | null): given is Given {
  return given !== null && given.deviceNames.length + given.deviceNodes.length > 0;
}
