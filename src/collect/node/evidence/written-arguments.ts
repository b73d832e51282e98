// Reads the kubelet's arguments from unit and configuration files. k3s and MicroK8s have no kubelet process to read.
import { isTree } from '../../../formats/tree.ts';
import { parseYaml } from '../../../formats/yaml.ts';
import { orElse } from '../../../store/files.ts';
import type { NodeFiles } from '../host.ts';
import { UNIT_FOLDERS } from '../installation.ts';

const ARGUMENT_FILES = [
  '/var/lib/kubelet/kubeadm-flags.env',
  '/etc/default/kubelet',
  '/etc/sysconfig/kubelet',
  '/etc/kubernetes/kubelet.env',
  '/etc/eks/kubelet/environment',
];
const MICROK8S = '/var/snap/microk8s';

function pathsIn(files: NodeFiles, folder: string, ending: RegExp): string[] {
  const names = files.names(folder).filter((name) => ending.test(name));
  return names.sort().map((name) => `${folder}/${name}`);
}

function unitFiles(files: NodeFiles, units: string[]): string[] {
  const paths = UNIT_FOLDERS.flatMap((folder) => units.map((unit) => `${folder}/${unit}.service`));
  return paths.flatMap((path) => [path, ...pathsIn(files, `${path}.d`, /\.conf$/)]);
}

function wordsIn(files: NodeFiles, paths: string[]): string[] {
  return paths.flatMap((path) =>
    (files.text(path) ?? '')
      .replaceAll('\\x20', ' ')
      .replaceAll(/^\s*[#;].*|["'\\]/gm, '')
      .split(/\s+|=(?=--)/)
      .filter(Boolean),
  );
}

/** These files also hold the cluster's token, so no error that could quote one is passed on. */
function configuredKubeletArgs(files: NodeFiles, path: string): string[] {
  let args: unknown[] = [];
  for (const each of [path, ...pathsIn(files, `${path}.d`, /\.ya?ml$/)]) {
    const [document] = orElse([], () => parseYaml(files.text(each) ?? '', 0));
    if (!isTree(document)) continue;
    args = [document['kubelet-arg'] ?? args, document['kubelet-arg+'] ?? []].flat();
  }
  return args.filter((arg) => typeof arg === 'string');
}

/** k3s and RKE2 pass on each `kubelet-arg`, which may lack its dashes. */
function rancherArguments(files: NodeFiles, name: string, units: string[]): string[] {
  const words = wordsIn(files, unitFiles(files, units));
  const given = words.flatMap((word, index) =>
    words[index - 1] === '--kubelet-arg' ? word : (/^--kubelet-arg=(.+)/.exec(word)?.[1] ?? []),
  );
  return [...configuredKubeletArgs(files, `/etc/rancher/${name}/config.yaml`), ...given].map((arg) =>
    arg.replace(/^-*/, '--'),
  );
}

/** The arguments after `--kubelet-extra-args`. k0s has a `--config` of its own, which comes before them. */
function k0sArguments(files: NodeFiles): string[] {
  const words = wordsIn(files, unitFiles(files, ['k0sworker', 'k0scontroller']));
  const at = words.indexOf('--kubelet-extra-args');
  return at < 0 ? [] : words.slice(at + 1);
}

/** A copy of a node may lack the link `current`, which leads to the newest revision. */
function microk8sArguments(files: NodeFiles): string[] {
  const names = files.names(MICROK8S);
  const revision = names.includes('current') ? 'current' : Math.max(...names.map((name) => Number(name) || 0));
  return names.length > 0 ? wordsIn(files, [`${MICROK8S}/${revision}/args/kubelet`]) : [];
}

/** Uses the first distribution that has any. The files of a second one are leftovers. */
export function writtenArguments(files: NodeFiles): string[] {
  const candidates = [
    wordsIn(files, [...unitFiles(files, ['kubelet']), ...ARGUMENT_FILES]),
    rancherArguments(files, 'k3s', ['k3s', 'k3s-agent']),
    rancherArguments(files, 'rke2', ['rke2-server', 'rke2-agent']),
    k0sArguments(files),
    microk8sArguments(files),
  ];
  return candidates.find((words) => words.length > 0) ?? [];
}
