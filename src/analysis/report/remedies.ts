// The command that supplies each kind of evidence.
import { type Access, agentsOfNamedNodes, DEFAULT_AGENT_NAMESPACE } from '../../model/agent.ts';
import type { EvidenceName } from '../../model/enums.ts';
import { shellWord } from '../../model/phrases.ts';
import { INSPECT_ALL, type RemedyContext } from '../../model/remedy-context.ts';

/** `isRemote`: the user is not on the node. */
type Printer = (context: RemedyContext, isRemote: boolean) => string;

function ofNode(node: string | null): string {
  return node === null ? '' : ` --field-selector spec.nodeName=${node}`;
}

function journal({ unit }: RemedyContext): string {
  return `journalctl -u ${shellWord(unit ?? 'kubelet')}`;
}

const FROM_API_SERVER: Partial<Record<EvidenceName, Printer>> = {
  pods: ({ kubectl, node }) => `${kubectl} get pods -A${ofNode(node)} -o json`,
  node: ({ kubectl, node }) => `${kubectl} get ${node ? `node ${node}` : 'nodes'} -o json`,
  slices: ({ kubectl, node }) => `${kubectl} get resourceslices${ofNode(node)} -o json`,
  taints: ({ kubectl }) => `${kubectl} get devicetaintrules -o json`,
  // All that DRA needs, in one step.
  claims: ({ kubectl }) => `${kubectl} get pods,resourceclaims,resourceslices -A -o json`,
  events: ({ kubectl }) => `${kubectl} get events -A --field-selector type=Warning -o json`,
};

/** The commands that print evidence. */
const PRINTERS: Partial<Record<EvidenceName, Printer>> = {
  ...FROM_API_SERVER,
  config: ({ kubectl, node }) => `${kubectl} get --raw /api/v1/nodes/${node ?? 'NODE'}/proxy/configz`,
  log: (context, isRemote) => `${isRemote ? `ssh ${context.node ?? 'NODE'} ` : ''}${journal(context)} --since -7d`,
  runtime: ({ node }, isRemote) =>
    isRemote
      ? `ssh ${node ?? 'NODE'} 'sudo crictl inspect $(sudo crictl ps -a -q)'`
      : 'crictl inspect $(crictl ps -a -q)',
};

/** What stands for a file that only the user can name. */
const PLACEHOLDERS: Partial<Record<EvidenceName, string>> = {
  allocatable: 'ALLOCATABLE-REPLY',
  checkpoints: 'CHECKPOINT',
};

/** A pipe is gone once it is read, so what it brought is fetched again, unless `added` brings it too. */
function withPiped(command: string, added: EvidenceName, context: RemedyContext, isRemote: boolean): string {
  const { piped = [] } = context;
  const hasDra = added === 'claims' || piped.includes('claims');
  const again = piped.filter((name) => name !== added && !(hasDra && (name === 'pods' || name === 'slices')));
  const files = again.map((name) => PLACEHOLDERS[name] ?? `<(${PRINTERS[name]?.(context, isRemote)})`);
  return [command, ...files].join(' --with ');
}

/** Puts an agent on these nodes alone, and runs the command through it. */
function throughAgents(access: Access, nodes: string[], command: string, { kubectl, agents }: RemedyContext): string {
  const { namespace, flags } = agents ?? { namespace: DEFAULT_AGENT_NAMESPACE, flags: [] };
  const chosen = nodes.map((node) => `--node ${node}`).join(' ');
  const words = [
    ...(access === 'full' ? ['--access', access] : []),
    ...(namespace === DEFAULT_AGENT_NAMESPACE ? [] : ['--agent-namespace', namespace]),
    ...flags,
  ];
  const steps = [
    `${['podres manifest', ...words.map(shellWord), chosen].join(' ')} | ${kubectl} apply -f -`,
    `${kubectl} rollout status -n ${namespace} --timeout 2m daemonset/${agentsOfNamedNodes(access)}`,
    command,
  ];
  const warning = `  # whoever may exec in namespace ${namespace} is then root there`;
  return steps.join(' && ') + (access === 'full' ? warning : '');
}

/** The access that an agent needs for it, where no other way fits the source. */
function accessFor(name: EvidenceName, { sourceKind, fleet, liveCommand }: RemedyContext): Access | null {
  if (liveCommand !== undefined && (name === 'list' || name === 'allocatable')) return 'minimal';
  const isOnNode = name === 'checkpoints' || name === 'runtime' || name === 'hardware';
  const isThroughKubectl = sourceKind === 'cluster' || liveCommand !== undefined;
  return isOnNode && (isThroughKubectl || (fleet && name === 'hardware')) ? 'full' : null;
}

function ofOneNode(name: EvidenceName, context: RemedyContext, isRemote: boolean): string {
  const { sourceKind } = context;
  const command = withPiped(context.command, name, context, isRemote);
  if (name === 'list') return sourceKind === 'file' ? 'podres check' : journal(context);
  // The kubelet's own credentials can read its pods and its Node.
  if (context.kubeconfig && (name === 'pods' || name === 'node'))
    return `${command} --kubeconfig ${shellWord(context.kubeconfig)}`;
  if (name === 'hardware') return `${command} --host-root NODE-ROOT`;
  if (name === 'checkpoints' && sourceKind === 'local') return `${command} --host-root /`;
  if (name === 'runtime' && sourceKind === 'local') return `${command} --runtime-endpoint CRI_SOCKET`;
  if (name === 'runtime' && !isRemote) return `${INSPECT_ALL}; ${command} --with inspect.json`;
  const print = PRINTERS[name];
  return print ? `${print(context, isRemote)} | ${command} --with -` : `${command} --with ${PLACEHOLDERS[name]}`;
}

export function remedyFor(name: EvidenceName, context: RemedyContext): string {
  const { sourceKind, command, fleet, liveCommand } = context;
  const isRemote = sourceKind === 'cluster' || fleet !== undefined || liveCommand !== undefined;
  const nodes = fleet?.lacking(name).map(shellWord) ?? [context.node ?? 'NODE'];
  const narrowed = (whole: string, chosen: string[]): string => [whole, ...chosen].join(' --node ');

  const access = accessFor(name, context);
  if (access && sourceKind === 'cluster') {
    const again = fleet ? narrowed(fleet.command, nodes) : command;
    return throughAgents(access, nodes, withPiped(again, name, context, isRemote), context);
  }
  if (access) return throughAgents(access, nodes, narrowed(liveCommand ?? 'podres check', nodes), context);
  if (!fleet || name in FROM_API_SERVER) return ofOneNode(name, context, isRemote);
  // With many nodes, --with takes nothing that is about one.
  const [node = 'NODE'] = nodes;
  return ofOneNode(name, { ...context, node, command: narrowed(fleet.command, [node]) }, isRemote);
}
