// The configuration that the kubelet would start with now: its file, then its drop-ins, then its flags.
import { existsSync } from 'node:fs';
import { DEFAULT_CONFIG, layered, readConfig } from '../../../evidence/config.ts';
import { isTree } from '../../../formats/tree.ts';
import { parseYaml } from '../../../formats/yaml.ts';
import type { Config } from '../../../model/schema/config.ts';
import type { Snapshot } from '../../../model/schema/snapshot.ts';
import { Trouble } from '../../../model/trouble.ts';
import type { Collect, Host, NodeFiles } from '../host.ts';
import { asDocument, type Flags, flagsOf } from './kubelet-flags.ts';

/** Used by kubeadm, kubespray, EKS (two), GKE, AKS, Talos and k0s (two). */
const USUAL_FILES = [
  '/var/lib/kubelet/config.yaml',
  '/etc/kubernetes/kubelet-config.yaml',
  '/etc/kubernetes/kubelet/config.json',
  '/etc/kubernetes/kubelet/kubelet-config.json',
  '/home/kubernetes/kubelet-config.yaml',
  '/etc/default/kubeletconfig.json',
  '/etc/kubernetes/kubelet.yaml',
  '/run/k0s/kubelet/config.yaml',
  '/var/lib/k0s/kubelet-config.yaml',
];

/** Used by the Kubernetes documentation, EKS, k3s and RKE2. */
const USUAL_DROP_INS = [
  '/etc/kubernetes/kubelet.conf.d',
  '/etc/kubernetes/kubelet/config.json.d',
  '/var/lib/rancher/k3s/agent/etc/kubelet.conf.d',
  '/var/lib/rancher/rke2/agent/etc/kubelet.conf.d',
];

/** Null if there is no such file. */
function readLayer(files: NodeFiles, path: string): Config | null {
  const text = files.text(path);
  if (text === null) return null;
  try {
    const documents = parseYaml(text, 0).filter(isTree);
    return readConfig(documents.find(({ kind }) => kind === 'KubeletConfiguration') ?? documents[0] ?? {});
  } catch (error) {
    throw error instanceof Trouble ? new Trouble(`${files.locate(path)}: ${error.message}`) : error;
  }
}

function dropInsOf(files: NodeFiles, folder: string, depth = 2): string[] {
  const below = (path: string): string[] => (depth > 0 ? dropInsOf(files, path, depth - 1) : []);
  const paths = files.names(folder).map((name) => `${folder}/${name}`);
  return paths.sort().flatMap((path) => (path.endsWith('.conf') ? path : below(path)));
}

function configOf(files: NodeFiles, flags: Flags): Config | null {
  const places = (flag: string, usual: string[]): string[] => {
    const named = flags.valuesOf(flag).slice(-1);
    return flags.areComplete || named.length > 0 ? named : usual;
  };
  const candidates = places('config', USUAL_FILES);
  const file = candidates.find((path) => files.text(path) !== null);
  const dropIns = places('config-dir', USUAL_DROP_INS).flatMap((folder) => dropInsOf(files, folder));
  const layers = [...(file ? [file] : []), ...dropIns].flatMap((path) => readLayer(files, path) ?? []);
  // The defaults apply only if every source that could override them was read.
  const isComplete = flags.areComplete && (file !== undefined || candidates.length === 0);
  const fromFlags = readConfig(asDocument(flags));
  const setsPolicy = (fromFlags.cpuPolicy ?? fromFlags.memoryPolicy ?? fromFlags.topologyPolicy) !== null;
  if (!isComplete && layers.length === 0 && !setsPolicy) return null;
  const config = layered([...(isComplete ? [DEFAULT_CONFIG] : []), ...layers, fromFlags]);
  // OpenShift has no setting for this: its kubelet looks for the file.
  if (files.text('/etc/kubernetes/openshift-workload-pinning')) config.cpuOptions['workload-partitioning'] = true;
  return config;
}

/** A kubelet does not start without its --config-dir. If that is missing here, it is just not mounted. */
function hidesDropIns(files: NodeFiles, { areComplete, valuesOf }: Flags): boolean {
  const folder = valuesOf('config-dir').at(-1);
  return areComplete && Boolean(folder) && !existsSync(files.locate(folder ?? ''));
}

export function configCollector({ files, kubeletFiles }: Host): Collect<Config> {
  let known: { flags: Flags; startedAt: string | null } | undefined;
  return async ({ kubeletStartedAt }: Snapshot): Promise<Config | null> => {
    // Looking through every process is slow, and a kubelet keeps its flags until it restarts.
    if (files && known?.startedAt !== kubeletStartedAt) known = { flags: flagsOf(files), startedAt: kubeletStartedAt };
    if (files && known && hidesDropIns(files, known.flags)) return null;
    const config = files && known && configOf(files, known.flags);
    return config ?? (kubeletFiles && readLayer(kubeletFiles, '/config.yaml'));
  };
}
