// Which nodes are meant, and which agent pod stands on each.
import * as v from 'valibot';
import { nodeEvidence } from '../../evidence/node.ts';
import { validated } from '../../formats/validate.ts';
import { AGENT_NAME } from '../../model/agent.ts';
import { groupBy, sortedText } from '../../model/collections.ts';
import { Trouble } from '../../model/trouble.ts';
import { type Agent, agentAmong, agentPod, nodeOf } from './agent-pod.ts';
import { type Kubectl, LONG_TIMEOUTS, parseKubectlJson } from './kubectl.ts';
import { isForbidden, KubectlFailure } from './kubectl-errors.ts';
import { AGENT_LABEL, OS_LABEL } from './manifest.ts';

export interface Cluster {
  kubectl: Kubectl;
  agentNamespace: string;
  timeoutMs: number;
}

async function get({ kubectl }: Cluster, args: string[], permission: string): Promise<Buffer> {
  try {
    return await kubectl.get(args, LONG_TIMEOUTS);
  } catch (error) {
    if (!(error instanceof KubectlFailure)) throw error;
    if (isForbidden(error)) throw new Trouble(error.message, `Ask for the right to ${permission}.`);
    throw new Trouble(
      error.message,
      error.advice ?? 'Check --context, --kubeconfig and that `kubectl get nodes` works.',
    );
  }
}

/** For a call that only makes the advice better. */
function unlessItFails<T>(call: Promise<T>, fallback: T): Promise<T> {
  return call.catch((error: unknown) => (error instanceof KubectlFailure ? fallback : Promise.reject(error)));
}

export async function listNodes(cluster: Cluster, selector: string | null): Promise<string[]> {
  const args = ['nodes', '-o', 'name', ...(selector === null ? [] : [`--selector=${selector}`])];
  const output = await get(cluster, args, 'list nodes, or name each with --node');
  const names = output.toString().match(/(?<=^node\/)\S+/gm);
  if (names) return sortedText([...names]);
  throw new Trouble(
    selector ? `no node matches ${selector}` : 'the cluster has no node',
    'See `kubectl get nodes --show-labels`.',
  );
}

export async function windowsNodes({ kubectl }: Cluster): Promise<string[]> {
  const call = kubectl.get(['nodes', `--selector=${OS_LABEL}=windows`, '-o', 'json'], LONG_TIMEOUTS);
  const nodes = nodeEvidence.parse?.(await unlessItFails(call.then(parseKubectlJson), null)) ?? [];
  return nodes.flatMap(({ name, operatingSystem }) => (operatingSystem === 'windows' ? name : []));
}

const WITHOUT_AGENTS =
  'Add --no-agent to check, devices, get, snapshot or diff, to read what the API server knows. That installs nothing.';

async function whyNoAgents({ agentNamespace: namespace, kubectl }: Cluster): Promise<Trouble> {
  const args = ['daemonset', AGENT_NAME, '-n', namespace, '--ignore-not-found', '-o', 'name'];
  const daemonSet = await unlessItFails(kubectl.get(args), Buffer.alloc(0));
  if (daemonSet.length > 0) {
    return new Trouble(
      `the DaemonSet ${namespace}/${AGENT_NAME} has no pods`,
      `${WITHOUT_AGENTS}\nPod Security or its node selector may be why: kubectl describe daemonset -n ${namespace} ${AGENT_NAME}`,
    );
  }
  return new Trouble(
    `there is no DaemonSet ${AGENT_NAME} in namespace ${namespace}`,
    `${WITHOUT_AGENTS}\nFor the kubelet's word, install it with \`podres manifest | kubectl apply -f -\`, or name its namespace with --agent-namespace.`,
  );
}

/** Gives each node's agent, or the reason why it has none. */
export async function findAgents(cluster: Cluster): Promise<(node: string) => Agent | Trouble> {
  const { agentNamespace: namespace } = cluster;
  const args = ['pods', '-n', namespace, '-l', `${AGENT_LABEL}=${AGENT_NAME}`, '-o', 'json'];
  const output = await get(cluster, args, `list pods in namespace ${namespace}`);
  const { items } = validated('list of agent pods', v.object({ items: v.array(agentPod) }), parseKubectlJson(output));
  if (items.length === 0) throw await whyNoAgents(cluster);
  const byNode = groupBy(items, nodeOf);
  return (node: string) => agentAmong(byNode.get(node) ?? [], node, namespace);
}
