// The Kubernetes version and runtime under test, and the places that isolate.sh prepares.
import type { RuntimeName } from '../names.ts';

export const VERSION = process.argv[2] ?? '';
export const MINOR = Number(VERSION.split('.')[1]);
export const RUNTIME = process.argv[3] as RuntimeName;

export const NODE_IP = '192.0.2.1';
export const STATE_DIR = '/lab/state';
export const KUBECONFIG = `${STATE_DIR}/kubeconfig`;
export const READER_KUBECONFIG = `${STATE_DIR}/reader-kubeconfig`;
export const HOST_ROOT = `${STATE_DIR}/host`;
export const SHELL_DIR = `${STATE_DIR}/shell`;
/** A private file: see isolate.sh. */
export const BOOT_ID_FILE = '/proc/sys/kernel/random/boot_id';
export const CDI_DIR = '/run/cdi';
export const KUBELET_ROOT = '/var/lib/kubelet';
export const STATIC_POD_DIR = '/run/manifests';
export const RUNTIME_SOCKET = RUNTIME === 'hidden' ? '/run/hidden.sock' : '/run/containerd/containerd.sock';
