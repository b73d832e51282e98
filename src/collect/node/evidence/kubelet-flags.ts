// The kubelet's flags: they name its configuration file, and override it.
// k3s and MicroK8s have no kubelet process to read, so the flags are also looked for in unit and configuration files.
import { isTree, type Tree } from '../../../formats/tree.ts';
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

export interface Flags {
  /** Whether these come from the running kubelet, so that none is missing. */
  areComplete: boolean;
  /** Every value of a flag, in order. */
  valuesOf(name: string): string[];
}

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
function writtenArguments(files: NodeFiles): string[] {
  const candidates = [
    wordsIn(files, [...unitFiles(files, ['kubelet']), ...ARGUMENT_FILES]),
    rancherArguments(files, 'k3s', ['k3s', 'k3s-agent']),
    rancherArguments(files, 'rke2', ['rke2-server', 'rke2-agent']),
    k0sArguments(files),
    microk8sArguments(files),
  ];
  return candidates.find((words) => words.length > 0) ?? [];
}

/** Skips a kubelet in a container, as with kind, because it is another node's. It has more than one process ID. */
function runningArguments(files: NodeFiles): string[] | null {
  const [pid, another] = files
    .names('/proc')
    .filter((name) => /^\d+$/.test(name) && files.text(`/proc/${name}/comm`) === 'kubelet')
    .filter((name) => !/^NSpid:\t\d+\t\d/m.test(files.text(`/proc/${name}/status`) ?? ''));
  return pid && !another ? (files.text(`/proc/${pid}/cmdline`)?.split('\0') ?? null) : null;
}

export function flagsOf(files: NodeFiles): Flags {
  const running = runningArguments(files);
  const words = running ?? writtenArguments(files);
  const valuesOf = (name: string): string[] =>
    words
      .flatMap((word, index) => {
        if (word === `--${name}`) return words[index + 1] ?? [];
        return word.startsWith(`--${name}=`) ? word.slice(name.length + 3) : [];
      })
      .filter((value) => !value.includes('$'));
  return { areComplete: running !== null, valuesOf };
}

/** `a=1,b=2` */
function pairsOf(text: string): Tree {
  return Object.fromEntries([...text.matchAll(/([^\s,=]+)=([^\s,]+)/g)].map(([, name, value]) => [name, value]));
}

/** Converts the flags to the keys of a configuration file. */
export function asDocument({ valuesOf }: Flags): Tree {
  const reservations = valuesOf('reserved-memory').flatMap((value) => [...value.matchAll(/(\d+):([^;]*)/g)]);
  return {
    cpuManagerPolicy: valuesOf('cpu-manager-policy').at(-1),
    cpuManagerPolicyOptions: pairsOf(valuesOf('cpu-manager-policy-options').join()),
    memoryManagerPolicy: valuesOf('memory-manager-policy').at(-1),
    topologyManagerPolicy: valuesOf('topology-manager-policy').at(-1),
    topologyManagerScope: valuesOf('topology-manager-scope').at(-1),
    reservedSystemCPUs: valuesOf('reserved-cpus').at(-1),
    reservedMemory:
      reservations.length > 0
        ? reservations.map(([, node, limits = '']) => ({ numaNode: Number(node), limits: pairsOf(limits) }))
        : null,
    featureGates: pairsOf(valuesOf('feature-gates').join()),
  };
}
