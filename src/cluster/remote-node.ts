// One node's kubelet, by way of its agent.
import { isTree } from '../formats/tree.ts';
import { common } from '../model/collections.ts';
import { Outage, Trouble } from '../model/trouble.ts';
import { type Look, type Needs, type NodeReader, readerOf } from '../node/reader.ts';
import { readSnapshot } from '../store/snapshot-file.ts';
import { AGENT_COMMAND, type AgentReply, type AgentRequest } from './agent-protocol.ts';
import { type Agent, type Cluster, parseKubectlJson } from './discovery.ts';
import { isForbidden, KUBECTL_TIMEOUTS, KubectlFailure, withOneRetry } from './kubectl.ts';
import { AGENT_CONTAINER } from './manifest.ts';

/** exec goes through the kubelet, which is first away and then does not know the agent's pod yet. */
const KUBELET_AWAY =
  /dialing backend|sending request|connection (refused|reset)|unable to upgrade|container not found|\bEOF\b|close 1006/i;

function explainExec(error: unknown, { agentNamespace }: Cluster): unknown {
  if (!(error instanceof KubectlFailure) || error.advice) return error;
  if (isForbidden(error)) {
    return new Trouble(
      error.message,
      `Ask for the rights to get pods, and to get and create pods/exec, in namespace ${agentNamespace}.`,
    );
  }
  const apiAdvice = 'Check that `kubectl get nodes` works.';
  if (/Unauthorized|must be logged in/.test(error.message))
    return new Trouble(error.message, `Log in again. ${apiAdvice}`);
  // On a control-plane node, the API server may be restarting along with the kubelet.
  if (/connect(ion)? to the server/.test(error.message)) return new Outage(error.message, apiAdvice);
  if (KUBELET_AWAY.test(error.message)) return new Outage(error.message, "The node's kubelet is down or restarting.");
  return new Trouble(error.message, 'Check the agent pod, and that its image has Node 20 or newer.');
}

/** `program` is podres's own bundle, which the agent's Node reads from its standard input. */
export function agentReader(cluster: Cluster, agent: Agent, needs: Needs, program: string): NodeReader {
  const request: AgentRequest = {
    // A container's /sys shows the node's own topology.
    target: { socket: agent.socket, rootDir: null, hostRoot: '/', runtimeEndpoint: null },
    needs: { ...needs, fromHost: common(needs.fromHost, ['allocatable']) },
    timeoutMs: cluster.timeoutMs,
  };
  const exec = ['exec', '-i', '-n', cluster.agentNamespace, agent.pod, '-c', AGENT_CONTAINER];
  const args = [...exec, '--', 'node', '-', AGENT_COMMAND, JSON.stringify(request)];
  const attempt = async (): Promise<AgentReply> => {
    const reply = parseKubectlJson(await cluster.kubectl(args, cluster.timeoutMs * KUBECTL_TIMEOUTS, program));
    if (isTree(reply) && (isTree(reply.snapshot) || isTree(reply.failure))) return reply as unknown as AgentReply;
    throw new KubectlFailure("the agent's answer is not one that podres gives");
  };
  return readerOf(async (): Promise<Look> => {
    const reply = await withOneRetry(attempt).catch((error: unknown) => {
      throw explainExec(error, cluster);
    });
    if ('snapshot' in reply) return { snapshot: readSnapshot(reply.snapshot), logged: reply.logged };
    throw new (reply.failure.isOutage ? Outage : Trouble)(reply.failure.message, reply.failure.advice);
  });
}
