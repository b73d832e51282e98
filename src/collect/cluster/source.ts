// The nodes of a cluster as a source: through their agents or, with `--no-agent`, as the API server knows them.
import { sortedText, without } from '../../model/collections.ts';
import { newGap } from '../../model/gap.ts';
import { isNodeName } from '../../model/limits.ts';
import { someOf } from '../../model/phrases.ts';
import { Trouble } from '../../model/trouble.ts';
import { asksForUnscheduled } from '../objects.ts';
import type { NodeChoice, ReadOptions } from '../request.ts';
import { failedNode, type NodeSource, type ReadResult, type Source } from '../source.ts';
import { agentReader } from './agent.ts';
import { type Agent, findAgents, manifestFlagsOf } from './agent-pods.ts';
import { withApiServer } from './api-reader.ts';
import { ANY_AGE, API_KINDS, type ApiObjects, apiServerOf, withFailures } from './api-server.ts';
import { cannot, failedWith } from './kubectl-errors.ts';

/** Up to this many chosen nodes ask for their own pods. That is less work than the pod list of a large cluster. */
const FEW_NODES = 4;
/** The lists of a cluster up to this size are small enough to be read every few seconds. */
const SMALL_CLUSTER = 50;
const LINUX_ONLY = 'The agent runs on Linux only.';
const SEE_NODES = 'See `kubectl get nodes`.';

/** A pod can outlive its Node, so the pods name the nodes only if the Nodes were not read and all nodes are meant. */
function chosenNames({ all, names, failures }: ApiObjects, choice: NodeChoice): string[] {
  if ('names' in choice) return sortedText(choice.names);
  if (failures.node && (choice.selector !== null || !all.pods))
    throw cannot('list nodes', failures.node, 'the right to list nodes, or name each with --node');
  const chosen = all.node ? sortedText(all.node.map(({ name }) => name)) : names;
  if (chosen.length > 0) return chosen;
  const cause = choice.selector ? `no node matches ${choice.selector}` : 'the cluster has no node';
  throw new Trouble(cause, 'See `kubectl get nodes --show-labels`.');
}

export async function agentsSource(choice: NodeChoice, readOptions: ReadOptions): Promise<Source> {
  const api = apiServerOf(readOptions);
  const readNodes = (): Promise<ApiObjects> => api.read(['node'], null, ANY_AGE);
  const names = 'names' in choice ? sortedText(choice.names) : chosenNames(await readNodes(), choice);
  const agentOf = await findAgents(api, readOptions.request.agentNamespace);
  const agentless = new Set(names.filter((node) => agentOf(node) instanceof Trouble));
  const windows = ((agentless.size > 0 && (await readNodes()).all.node) || [])
    .filter(({ name, operatingSystem }) => operatingSystem === 'windows' && agentless.has(name))
    .map(({ name }) => name);
  const isWholeCluster = 'selector' in choice && choice.selector === null;
  const shares = {
    first: isWholeCluster || names.length > FEW_NODES,
    idle: isWholeCluster && names.length <= SMALL_CLUSTER,
  };
  const program = readOptions.environment.ownSource();

  const nodeSource = (node: string): NodeSource => {
    const agent = isNodeName(node) ? agentOf(node) : new Trouble('this is not the name of a node');
    if (agent instanceof Trouble)
      return failedNode(node, windows.includes(node) ? new Trouble('it is a Windows node', LINUX_ONLY) : agent);
    const reader = agentReader(api, agent, readOptions, program);
    return { name: node, reader: withApiServer(reader, readOptions, { api, nameOf: async () => node, shares }) };
  };
  const [agent] = names.map(agentOf).filter((each): each is Agent => !(each instanceof Trouble));
  const source = { sourceKind: 'cluster' as const, manifestFlags: agent ? manifestFlagsOf(agent) : [] };
  if ('names' in choice)
    return { ...source, extent: names.length === 1 ? 'node' : 'fleet', nodes: names.map(nodeSource) };

  if (windows.length === names.length) throw new Trouble('all the chosen nodes are Windows nodes', LINUX_ONLY);
  const skipped = newGap('node-passed-over', `Windows nodes were skipped: ${someOf(sortedText(windows), 4)}.`);
  const nodes = without(names, windows).map(nodeSource);
  return { ...source, extent: 'fleet', nodes, gaps: windows.length > 0 ? [skipped] : [] };
}

export async function apiServerSource(choice: NodeChoice, readOptions: ReadOptions): Promise<Source> {
  const named = 'names' in choice ? sortedText(choice.names) : [];
  const stray = named.find((name) => !isNodeName(name));
  if (stray !== undefined) throw new Trouble(`${stray} is not the name of a node`, SEE_NODES);
  const only = named.length === 1 ? (named[0] ?? null) : null;
  const api = apiServerOf(readOptions);

  async function read(round: number): Promise<ApiObjects> {
    const objects = await api.read(API_KINDS, only, { ...ANY_AGE, round });
    const { node, pods } = objects.failures;
    if (only && failedWith(node, 'not-found')) throw new Trouble(`there is no node ${only}`, SEE_NODES);
    // Without the pods, `get` would say that its pod does not exist.
    if (pods && (node || readOptions.needs.pod))
      throw cannot(node ? 'list nodes or pods' : 'list pods', pods, 'the rights to list nodes and all pods');
    return objects;
  }
  const first = await read(0);
  const known = new Set(first.all.node?.map(({ name }) => name) ?? first.names);
  const unknown = cannot('get nodes', first.failures.node ?? new Trouble('there is no such node', SEE_NODES));

  function nodeSource(name: string | null): NodeSource {
    if (name !== null && !known.has(name)) return failedNode(name, unknown);
    let round = 0;
    const readNode = async (): Promise<ReadResult> => {
      const { snapshotOf, failures } = await read(round);
      return { snapshot: withFailures(snapshotOf(name), failures) };
    };
    return { name, reader: { read: readNode, close: async () => void round++ } };
  }

  const unscheduled = asksForUnscheduled(first, readOptions.needs) && named.length === 0 ? [null] : [];
  const nodes = [...chosenNames(first, choice), ...unscheduled].map(nodeSource);
  // Like a file, it has no kubelet to wait for.
  return { sourceKind: 'file', extent: only ? 'node' : 'fleet', nodes };
}
