import type { EvidenceName } from './enums.ts';

/** How the user asked, so that a remedy can be a command to copy. */
export interface RemedyContext {
  sourceKind: 'local' | 'cluster' | 'file';
  /** The podres command again, with the flags that were given, but for a `--with` that was a pipe. */
  command: string;
  /** `kubectl`, with the context and kubeconfig that were given. */
  kubectl: string;
  /** Quoted for a shell. Null for many nodes, or where the Node's name is not known. */
  node: string | null;
  /** Only for one node: its kubelet's service, and a kubeconfig that is there, as this user would name it. */
  unit?: string | null;
  kubeconfig?: string | null;
  /** What came through such a pipe. */
  piped?: EvidenceName[];
  /** The agents' namespace, and the further flags of `podres manifest` that they were made with. */
  agents?: { namespace: string; flags: string[] };
  /** Only for many nodes. */
  fleet?: {
    /** Without the choice of nodes. */
    command: string;
    /** The few of the nodes without this evidence that most need it. Never empty. */
    lacking(name: EvidenceName): string[];
  };
  /** Only where the source has nothing but the API server's objects: the command, without a source or a choice of nodes. */
  liveCommand?: string;
}

/** With the exited containers, which distinguish a finished job from one that was not inspected. */
export const INSPECT_ALL = 'crictl inspect $(crictl ps -a -q) > inspect.json';
