// Which nodes are meant, and which agent pod stands on each.
import * as v from 'valibot';
import { validated } from '../formats/validate.ts';
import { groupBy, sortedText } from '../model/collections.ts';
import { isNodeName } from '../model/limits.ts';
import { Trouble } from '../model/trouble.ts';
import { isForbidden, type Kubectl, KubectlFailure } from './kubectl.ts';
import { AGENT_LABEL, AGENT_NAME, AGENT_VOLUME } from './manifest.ts';

export interface Cluster {
  kubectl: Kubectl;
  agentNamespace: string;
  timeoutMs: number;
}

export interface Agent {
  pod: string;
  socket: string;
}

/** A list of every node is long, and the first call may have to wait for a login. */
const DISCOVERY_TIMEOUTS = 6;

const agentPods = v.object({
  items: v.array(
    v.object({
      metadata: v.object({ name: v.pipe(v.string(), v.check(isNodeName)), deletionTimestamp: v.nullish(v.string()) }),
      spec: v.object({
        nodeName: v.nullish(v.string()),
        containers: v.array(
          v.object({ volumeMounts: v.nullish(v.array(v.object({ name: v.string(), mountPath: v.string() })), []) }),
        ),
      }),
      status: v.object({ phase: v.nullish(v.string(), 'Pending') }),
    }),
  ),
});
type AgentPod = v.InferOutput<typeof agentPods>['items'][number];

export function parseKubectlJson(output: Buffer): unknown {
  try {
    return JSON.parse(output.toString());
  } catch {
    throw new KubectlFailure('the answer through kubectl is cut short or is not JSON', 'Try again.');
  }
}

async function get({ kubectl, timeoutMs }: Cluster, args: string[], permission: string): Promise<Buffer> {
  try {
    return await kubectl(['get', ...args], timeoutMs * DISCOVERY_TIMEOUTS);
  } catch (error) {
    if (!(error instanceof KubectlFailure)) throw error;
    if (isForbidden(error)) throw new Trouble(error.message, `Ask for the right to ${permission}.`);
    throw new Trouble(
      error.message,
      error.advice ?? 'Check --context, --kubeconfig and that `kubectl get nodes` works.',
    );
  }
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

async function whyNoAgents(cluster: Cluster): Promise<Trouble> {
  const { agentNamespace: namespace, kubectl, timeoutMs } = cluster;
  const args = ['get', 'daemonset', AGENT_NAME, '-n', namespace, '--ignore-not-found', '-o', 'name'];
  const daemonSet = await kubectl(args, timeoutMs).catch(() => Buffer.alloc(0));
  if (daemonSet.length > 0) {
    return new Trouble(
      `the DaemonSet ${namespace}/${AGENT_NAME} has no pods`,
      `Pod Security or its node selector may be why: kubectl describe daemonset -n ${namespace} ${AGENT_NAME}`,
    );
  }
  return new Trouble(
    `there is no DaemonSet ${AGENT_NAME} in namespace ${namespace}`,
    'Install it with `podres manifest | kubectl apply -f -`, or name its namespace with --agent-namespace.',
  );
}

function agentAmong(pods: AgentPod[], namespace: string): Agent | Trouble {
  const pod = pods.find(({ status, metadata }) => status.phase === 'Running' && !metadata.deletionTimestamp) ?? pods[0];
  if (!pod) {
    return new Trouble('no podres agent runs on this node', "Check the node's name and the DaemonSet's node selector.");
  }
  const { name } = pod.metadata;
  const describe = `See \`kubectl describe pod -n ${namespace} ${name}\`, and whether the node is Ready.`;
  if (pod.status.phase !== 'Running') return new Trouble(`its agent ${name} is ${pod.status.phase}`, describe);
  const mount = pod.spec.containers.flatMap((each) => each.volumeMounts).find((each) => each.name === AGENT_VOLUME);
  if (!mount) return new Trouble(`its agent ${name} has no volume ${AGENT_VOLUME}`, 'Apply `podres manifest` again.');
  return { pod: name, socket: `${mount.mountPath}/kubelet.sock` };
}

/** Gives each node's agent, or the reason why it has none. */
export async function findAgents(cluster: Cluster): Promise<(node: string) => Agent | Trouble> {
  const { agentNamespace: namespace } = cluster;
  const args = ['pods', '-n', namespace, '-l', `${AGENT_LABEL}=${AGENT_NAME}`, '-o', 'json'];
  const output = await get(cluster, args, `list pods in namespace ${namespace}`);
  const { items } = validated('list of agent pods', agentPods, parseKubectlJson(output));
  if (items.length === 0) throw await whyNoAgents(cluster);
  const byNode = groupBy(items, (pod) => pod.spec.nodeName);
  return (node: string) => agentAmong(byNode.get(node) ?? [], namespace);
}
