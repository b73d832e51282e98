/** How the user asked, so that a remedy can be a command to copy. */
export interface RemedyContext {
  sourceKind: 'local' | 'cluster' | 'file';
  /** The podres command again, with the flags that were given. */
  command: string;
  /** `kubectl`, with the context and kubeconfig that were given. */
  kubectl: string;
  /** Quoted for a shell. Null for many nodes, or where the Node's name is not known. */
  node: string | null;
}

/** With the exited containers, which tell a finished job from one that was not inspected. */
export const INSPECT_ALL = 'crictl inspect $(crictl ps -a -q) > inspect.json';
