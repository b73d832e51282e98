// Converts parsed flags to the typed options that the rest of podres uses.
import type { Selection } from '../analysis/report/report.ts';
import type { NodeChoice, ReadOptions } from '../collect/request.ts';
import type { Needs } from '../collect/source.ts';
import { DEFAULT_AGENT_NAMESPACE } from '../model/agent.ts';
import type { Filter } from '../model/schema/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import type { Invocation } from './command.ts';
import { DEFAULT_TIMEOUT_MS, type FilterFlags, type ReportFlags, type SourceFlags } from './flags.ts';

function nodeChoiceOf({ node, allNodes, nodeSelector }: SourceFlags): NodeChoice | null {
  if (node) return { names: node };
  return allNodes || nodeSelector !== undefined ? { selector: nodeSelector ?? null } : null;
}

export function readOptionsOf(
  { flags, typedFlags, context }: Invocation<SourceFlags>,
  needs: Needs,
  signal?: AbortSignal,
): ReadOptions {
  if (flags.agent === false && nodeChoiceOf(flags) === null)
    throw new Trouble('--no-agent needs a choice of nodes', 'Add --all-nodes, --node NAME or --node-selector LABELS.');
  const { PODRES_SOCKET, CONTAINER_RUNTIME_ENDPOINT } = context.env;
  const runtimeEndpoint = flags.runtimeEndpoint ?? (CONTAINER_RUNTIME_ENDPOINT || null);
  const target = {
    socket: flags.socket ?? ((flags.rootDir === undefined && PODRES_SOCKET) || null),
    rootDir: flags.rootDir ?? null,
    hostRoot: flags.hostRoot ?? null,
    runtimeEndpoint: runtimeEndpoint === 'none' ? null : runtimeEndpoint,
  };
  const request = {
    target,
    api: flags.api ?? null,
    timeoutMs: flags.timeout ?? DEFAULT_TIMEOUT_MS,
    waitMs: flags.wait ?? 0,
    isWaitGiven: typedFlags.some(([flag]) => flag === '--wait'),
    evidenceFiles: flags.with ?? [],
    readsRuntime: runtimeEndpoint !== 'none',
    nodes: nodeChoiceOf(flags),
    noAgent: flags.agent === false,
    context: flags.context ?? null,
    kubeconfig: flags.kubeconfig ?? null,
    agentNamespace: flags.agentNamespace ?? DEFAULT_AGENT_NAMESPACE,
    concurrency: flags.concurrency ?? 1,
  };
  return { request, needs, environment: context, signal };
}

export function filterOf({ namespace, pod, container, resource, holding }: FilterFlags): Filter {
  return {
    namespace: namespace ?? null,
    pod: pod ?? null,
    container: container ?? null,
    resource: resource ?? null,
    holding: holding ?? false,
  };
}

export function selectionOf(flags: ReportFlags): Selection {
  return { filter: filterOf(flags), ignored: flags.ignore ?? [] };
}
