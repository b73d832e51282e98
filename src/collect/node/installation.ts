// Finds how the kubelet is installed, so that suggested commands can name its real unit, directory and socket.
import { CHECKPOINT_NAMES } from '../../model/checkpoint.ts';
import type { Installation } from '../../model/schema/snapshot.ts';
import { type Host, hasName, type NodeFiles } from './host.ts';
import { asNodePath } from './host-path.ts';
import { KNOWN_ROOT_DIRS } from './locate.ts';

/** The systemd services that a kubelet runs in. */
export const UNITS =
  `kubelet k3s k3s-agent rke2-server rke2-agent k0sworker k0scontroller microshift snap.kubelet.daemon
  snap.kubelet-eks.daemon snap.k8s.kubelet snap.microk8s.daemon-kubelite snap.microk8s.daemon-kubelet`.split(/\s+/);
export const UNIT_FOLDERS = ['/usr/lib/systemd/system', '/usr/local/lib/systemd/system', '/etc/systemd/system'];
const ENABLED_UNITS = '/etc/systemd/system/multi-user.target.wants';

/** A copy of a node often has no unit files. Only kubeadm and k0s write these. */
const UNIT_BY_FILE = { '/var/lib/kubelet/config.yaml': 'kubelet', '/var/lib/k0s/kubelet': 'k0sworker' };

/** The kubelet's own kubeconfig under kubeadm; EKS, GKE, AKS and OpenShift; k3s; RKE2; k0s; and MicroK8s. */
const KUBECONFIGS = [
  '/etc/kubernetes/kubelet.conf',
  '/var/lib/kubelet/kubeconfig',
  '/var/lib/rancher/k3s/agent/kubelet.kubeconfig',
  '/var/lib/rancher/rke2/agent/kubelet.kubeconfig',
  '/var/lib/k0s/kubelet.conf',
  '/var/snap/microk8s/current/credentials/kubelet.config',
];

/** If there are two, one is left from an earlier installation, and podres does not guess which. */
function onlyOne(found: string[]): string | null {
  return found.length === 1 ? (found[0] ?? null) : null;
}

function unitOf(files: NodeFiles): string | null {
  const unitsIn = (folders: string[]): string[] => {
    const names = folders.flatMap(files.names);
    return UNITS.filter((unit) => names.includes(`${unit}.service`));
  };
  const implied = Object.entries(UNIT_BY_FILE).flatMap(([path, unit]) => (hasName(files, path) ? unit : []));
  return onlyOne([unitsIn([ENABLED_UNITS]), unitsIn(UNIT_FOLDERS)].find(({ length }) => length > 0) ?? implied);
}

function rootDirOf({ rootDir, files, kubeletFiles }: Host): string | null {
  const { cpus, memory, claims } = CHECKPOINT_NAMES;
  const hasState = (names: string[] = []): boolean => [cpus, memory, claims].some((name) => names.includes(name));
  if (rootDir !== null) return hasState(kubeletFiles?.names('/')) ? rootDir : null;
  return onlyOne(KNOWN_ROOT_DIRS.filter((path) => hasState(files?.names(path))));
}

/** `dialled` is the socket on which the kubelet's runtime answered. No file is opened, least of all a kubeconfig. */
export function installationOf(host: Host, dialled: string | null): Installation {
  const { files } = host;
  return {
    rootDir: rootDirOf(host),
    unit: files && unitOf(files),
    runtimeSocket: dialled && asNodePath(files?.locate('/') ?? '/', dialled),
    kubeconfig: files && (KUBECONFIGS.find((path) => hasName(files, path)) ?? null),
  };
}
