// One node through kubectl: its kubelet by way of the agent, its pods from the API server.
import { readPodList } from '../evidence/pods/parse.ts';
import { isTree } from '../formats/tree.ts';
import { withPodList } from '../model/evidence.ts';
import { type Snapshot, withCaveats } from '../model/snapshot.ts';
import { Outage, Trouble } from '../model/trouble.ts';
import { readSnapshot } from '../store/snapshot-file.ts';
import { type AgentReply, type AgentRequest, agentArguments } from './agent-protocol.ts';
import { type Agent, type Cluster, parseKubectlJson } from './discovery.ts';
import { isForbidden, KubectlFailure } from './kubectl.ts';
import { AGENT_CONTAINER } from './manifest.ts';

/** kubectl has to connect and send the bundle before the agent's own time limit starts. */
const KUBECTL_TIMEOUTS = 2;

/** exec goes through the kubelet, which is first away and then does not know the agent's pod yet. */
const KUBELET_AWAY =
  /dialing backend|sending request|connection (refused|reset)|unable to upgrade|container not found|\bEOF\b|close 1006/i;

async function withOneRetry<T>(attempt: () => Promise<T>): Promise<T> {
  try {
    return await attempt();
  } catch (error) {
    if (!(error instanceof KubectlFailure) || isForbidden(error)) throw error;
    return attempt();
  }
}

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
export async function lookThroughAgent(
  cluster: Cluster,
  agent: Agent,
  request: AgentRequest,
  program: string,
): Promise<Snapshot> {
  const exec = ['exec', '-i', '-n', cluster.agentNamespace, agent.pod, '-c', AGENT_CONTAINER];
  const args = [...exec, '--', 'node', '-', ...agentArguments(agent.socket, request)];
  const attempt = async (): Promise<AgentReply> => {
    const reply = parseKubectlJson(await cluster.kubectl(args, cluster.timeoutMs * KUBECTL_TIMEOUTS, program));
    if (isTree(reply) && (isTree(reply.snapshot) || isTree(reply.failure))) return reply as unknown as AgentReply;
    throw new KubectlFailure("the agent's answer is not one that podres gives");
  };
  const reply = await withOneRetry(attempt).catch((error: unknown) => {
    throw explainExec(error, cluster);
  });
  if ('snapshot' in reply) return readSnapshot(reply.snapshot);
  throw new (reply.failure.isOutage ? Outage : Trouble)(reply.failure.message, reply.failure.advice);
}

/** The pod list is an extra. Without it the node is still read, with a caveat. */
export async function withPodsFromApiServer(cluster: Cluster, node: string, snapshot: Snapshot): Promise<Snapshot> {
  const args = ['get', 'pods', '--all-namespaces', `--field-selector=spec.nodeName=${node}`, '-o', 'json'];
  try {
    const list = await withOneRetry(async () =>
      parseKubectlJson(await cluster.kubectl(args, cluster.timeoutMs * KUBECTL_TIMEOUTS)),
    );
    return withPodList(snapshot, readPodList(isTree(list) ? list.items : list));
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const cause = isForbidden(error) ? 'listing pods in all namespaces is forbidden' : error.message;
    return withCaveats(snapshot, [`Pod phases and UIDs are unknown: ${cause}.`]);
  }
}
