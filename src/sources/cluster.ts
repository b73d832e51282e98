// Nodes behind kubectl as a source.

import type { Context } from '../cli/context.ts';
import type { SourceFlags } from '../cli/flags.ts';
import { type Agent, type Cluster, findAgents, listNodes } from '../cluster/discovery.ts';
import { kubectlWith } from '../cluster/kubectl.ts';
import { DEFAULT_AGENT_NAMESPACE } from '../cluster/manifest.ts';
import { lookThroughAgent, withPodsFromApiServer } from '../cluster/remote-node.ts';
import { sortedText } from '../model/collections.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import type { Look } from '../node/look.ts';
import { isNodeName } from '../store/node-directory.ts';
import { settledReader } from './live.ts';
import { failedNode, type Needs, type NodeSource, type Source } from './source.ts';

export async function clusterSource(flags: SourceFlags, needs: Needs, context: Context): Promise<Source> {
  const cluster: Cluster = {
    kubectl: kubectlWith({ context: flags.context ?? null, kubeconfig: flags.kubeconfig ?? null, env: context.env }),
    agentNamespace: flags.agentNamespace ?? DEFAULT_AGENT_NAMESPACE,
    timeoutMs: flags.timeout,
  };
  const names = flags.node ? sortedText(flags.node) : await listNodes(cluster, flags.nodeSelector ?? null);
  const agentOf = await findAgents(cluster);
  const isFleet = !flags.node || names.length > 1;
  const request = { api: flags.api ?? needs.api, timeoutMs: flags.timeout, allocatable: needs.allocatable };
  const program = context.ownSource();

  const reachedThrough = (agent: Agent, node: string): NodeSource => {
    const look = async (): Promise<Look> => ({
      snapshot: { ...(await lookThroughAgent(cluster, agent, request, program)), node },
    });
    const readKubelet = settledReader(look, flags, needs, context, `${node}: `);
    return {
      name: node,
      read: async (before?: Snapshot) => withPodsFromApiServer(cluster, node, await readKubelet(before)),
    };
  };
  const nodes = names.map((node) => {
    const agent = isNodeName(node) ? agentOf(node) : new Trouble('this is not the name of a node');
    return agent instanceof Trouble ? failedNode(node, agent) : reachedThrough(agent, node);
  });
  return { isFleet, isLive: true, concurrency: flags.concurrency ?? 1, nodes };
}
