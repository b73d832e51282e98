// The command that supplies each kind of evidence.
import type { EvidenceName } from '../../model/evidence.ts';
import { INSPECT_ALL, type RemedyContext } from '../../model/remedy-context.ts';

/** For evidence that an agent with minimal access cannot see. */
function fullAccess(kubectl: string): string {
  return `podres manifest --access full | ${kubectl} apply -f -`;
}

function ofNode(node: string | null): string {
  return node === null ? '' : ` --field-selector spec.nodeName=${node}`;
}

const REMEDIES: Record<EvidenceName, (context: RemedyContext) => string> = {
  list: ({ sourceKind }) => (sourceKind === 'file' ? 'podres check' : 'journalctl -u kubelet'),
  allocatable: ({ command }) => `${command} --with ALLOCATABLE-REPLY`,
  checkpoints({ sourceKind, command, kubectl }): string {
    if (sourceKind === 'cluster') return fullAccess(kubectl);
    return sourceKind === 'file' ? `${command} --with CHECKPOINT` : `${command} --host-root /`;
  },
  runtime({ sourceKind, command, kubectl }): string {
    if (sourceKind === 'local') return `${command} --runtime-endpoint CRI_SOCKET`;
    return sourceKind === 'cluster' ? fullAccess(kubectl) : `${INSPECT_ALL}; ${command} --with inspect.json`;
  },
  hardware: ({ sourceKind, command, kubectl }) =>
    sourceKind === 'cluster' ? fullAccess(kubectl) : `${command} --host-root NODE-ROOT`,
  config: ({ command, kubectl, node }) =>
    `${kubectl} get --raw /api/v1/nodes/${node ?? 'NODE'}/proxy/configz | ${command} --with -`,
  pods: ({ command, kubectl, node }) => `${kubectl} get pods -A${ofNode(node)} -o json | ${command} --with -`,
  node: ({ command, kubectl, node }) =>
    `${kubectl} get ${node ? `node ${node}` : 'nodes'} -o json | ${command} --with -`,
  slices: ({ command, kubectl, node }) => `${kubectl} get resourceslices${ofNode(node)} -o json | ${command} --with -`,
  // One pipe can bring only one document, so it brings all that DRA needs.
  claims: ({ command, kubectl }) =>
    `${kubectl} get pods,resourceclaims,resourceslices -A -o json | ${command} --with -`,
  events: ({ command, kubectl }) =>
    `${kubectl} get events -A --field-selector type=Warning -o json | ${command} --with -`,
  log: ({ sourceKind, command, node }) =>
    `${sourceKind === 'cluster' ? `ssh ${node ?? 'NODE'} ` : ''}journalctl -u kubelet --since -7d | ${command} --with -`,
};

export function remedyFor(name: EvidenceName, context: RemedyContext): string {
  return REMEDIES[name](context);
}
