// What podres needs to know to suggest commands.

import type { EvidenceName } from './enums.ts';

/** How podres was called, so that it can suggest a command that is ready to copy. */
export interface RemedyContext {
  sourceKind: 'local' | 'cluster' | 'file';
  /** The podres command with the user's flags, except a `--with` that was a pipe. */
  command: string;
  /** `kubectl`, with the context and kubeconfig that were given. */
  kubectl: string;
  /** Quoted for a shell. Null for many nodes, or where the Node's name is not known. */
  node: string | null;
  /** Only for one node: its kubelet's service, and the local path of a kubeconfig that it has. */
  unit?: string | null;
  kubeconfig?: string | null;
  /** The evidence that came through a pipe. */
  piped?: EvidenceName[];
  /** The agents' namespace, and the further flags of `podres manifest` that they were made with. */
  agents?: { namespace: string; flags: string[] };
  /** Only for many nodes. */
  fleet?: {
    /** Without the choice of nodes. */
    command: string;
    /** The few nodes that most need this evidence. Never empty. */
    lacking(name: EvidenceName): string[];
  };
  /** Only where the source has nothing but the API server's objects: the command, without a source or a choice of nodes. */
  liveCommand?: string;
}

export const KUBECTL_FLAGS = ['--context', '--kubeconfig'];

/** Each of `typedFlags` is a flag with its value. */
export function flagsNamed(typedFlags: string[][], ...names: string[]): string[][] {
  return typedFlags.filter(([flag = '']) => names.includes(flag));
}

/** The kubelet's own credentials may delete pods, but not taint a node or list Events, so no command uses them. */
export function kubectlWords(typedFlags: string[][], kubeletKubeconfig: string | null | undefined): string[] {
  const flags = flagsNamed(typedFlags, ...KUBECTL_FLAGS).flat();
  return ['kubectl', ...(flags.some((value) => kubeletKubeconfig && value.endsWith(kubeletKubeconfig)) ? [] : flags)];
}

/** With the exited containers, which distinguish a finished job from one that was not inspected. */
export const INSPECT_ALL = 'crictl inspect $(crictl ps -a -q) > inspect.json';
