// The kubelet's flags: they name its configuration file, and override it.
import type { Tree } from '../../../formats/tree.ts';
import type { NodeFiles } from '../host.ts';
import { writtenArguments } from './written-arguments.ts';

export interface Flags {
  /** Whether these come from the running kubelet, so that none is missing. */
  areComplete: boolean;
  /** Every value of a flag, in order. */
  valuesOf(name: string): string[];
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
