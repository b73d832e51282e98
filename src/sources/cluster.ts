// Nodes behind kubectl as a source.
import { apiServerOf, withApiEvidence } from '../cluster/api-server.ts';
import { type Cluster, findAgents, listNodes } from '../cluster/discovery.ts';
import { kubectlWith } from '../cluster/kubectl.ts';
import { agentReader } from '../cluster/remote-node.ts';
import { sortedText } from '../model/collections.ts';
import { isNodeName } from '../model/limits.ts';
import { Trouble } from '../model/trouble.ts';
import { adding } from '../node/reader.ts';
import { type NodeChoice, needsOf, type Reading } from './request.ts';
import { failedNode, type Source } from './source.ts';

export async function clusterSource(choice: NodeChoice, reading: Reading): Promise<Source> {
  const { request, surroundings } = reading;
  const { context, kubeconfig, agentNamespace, timeoutMs } = request;
  const cluster: Cluster = {
    kubectl: kubectlWith({ context, kubeconfig, env: surroundings.env }),
    agentNamespace,
    timeoutMs,
  };
  const names = 'names' in choice ? sortedText(choice.names) : await listNodes(cluster, choice.selector);
  const agentOf = await findAgents(cluster);
  const needs = needsOf(reading);
  const program = surroundings.ownSource();

  const nodes = names.map((node) => {
    const agent = isNodeName(node) ? agentOf(node) : new Trouble('this is not the name of a node');
    if (agent instanceof Trouble) return failedNode(node, agent);
    const reader = adding(agentReader(cluster, agent, needs, program), (snapshot) =>
      withApiEvidence({ ...snapshot, node }, apiServerOf(cluster, node), needs.fromApiServer),
    );
    return { name: node, reader };
  });
  return { way: 'cluster', extent: 'names' in choice && names.length === 1 ? 'node' : 'fleet', nodes };
}
