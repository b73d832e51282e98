// Nodes behind kubectl as a source.

import { common, sortedText, without } from '../../model/collections.ts';
import { newGap } from '../../model/gap.ts';
import { isNodeName } from '../../model/limits.ts';
import { someOf } from '../../model/phrases.ts';
import { Trouble } from '../../model/trouble.ts';
import { type NodeChoice, needsOf, type ReadOptions } from '../request.ts';
import { failedNode, type NodeSource, type Source } from '../source.ts';
import { type Agent, manifestFlagsOf } from './agent-pod.ts';
import { withApiServer } from './api-reader.ts';
import { apiOf } from './api-server.ts';
import { type Cluster, findAgents, listNodes, windowsNodes } from './discovery.ts';
import { type Kubectl, kubectlWith } from './kubectl.ts';
import { agentReader } from './remote-node.ts';

const LINUX_ONLY = 'The agent runs on Linux only.';

export function kubectlOf({ request, environment: { env, tell }, signal }: ReadOptions): Kubectl {
  return kubectlWith({ ...request, env, tell, signal });
}

export async function clusterSource(choice: NodeChoice, readOptions: ReadOptions): Promise<Source> {
  const { agentNamespace, timeoutMs } = readOptions.request;
  const { clock, ownSource } = readOptions.environment;
  const cluster: Cluster = { kubectl: kubectlOf(readOptions), agentNamespace, timeoutMs };
  const names = 'names' in choice ? sortedText(choice.names) : await listNodes(cluster, choice.selector);
  const agentOf = await findAgents(cluster);
  const agentless = names.filter((node) => agentOf(node) instanceof Trouble);
  const windows = new Set(agentless.length > 0 ? common(agentless, await windowsNodes(cluster)) : []);
  const needs = needsOf(readOptions);
  const api = apiOf(cluster.kubectl, clock);
  const program = ownSource();

  const nodeSource = (node: string): NodeSource => {
    if (windows.has(node)) return failedNode(node, new Trouble('it is a Windows node', LINUX_ONLY));
    const agent = isNodeName(node) ? agentOf(node) : new Trouble('this is not the name of a node');
    if (agent instanceof Trouble) return failedNode(node, agent);
    const asking = { api, wanted: needs.fromApiServer, clock, nameOf: async (): Promise<string> => node };
    return { name: node, reader: withApiServer(agentReader(cluster, agent, needs, program), asking) };
  };
  const [agent] = names.map(agentOf).filter((each): each is Agent => !(each instanceof Trouble));
  const shared = { sourceKind: 'cluster' as const, manifestFlags: agent ? manifestFlagsOf(agent) : [] };
  if ('names' in choice)
    return { ...shared, extent: names.length === 1 ? 'node' : 'fleet', nodes: names.map(nodeSource) };

  if (windows.size === names.length) throw new Trouble('all the chosen nodes are Windows nodes', LINUX_ONLY);
  const passedOver = newGap('node-passed-over', `Windows nodes were passed over: ${someOf([...windows], 4)}.`);
  const nodes = without(names, windows).map(nodeSource);
  return { ...shared, extent: 'fleet', nodes, gaps: windows.size > 0 ? [passedOver] : [] };
}
