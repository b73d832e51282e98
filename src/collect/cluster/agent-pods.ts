// Finds each node's agent pod, and what that pod has mounted or why it does not run.
import { posix } from 'node:path';
import * as v from 'valibot';
import { listOf, optionalObject, textOrNull, validated } from '../../formats/validate.ts';
import { type Access, AGENT_NAME } from '../../model/agent.ts';
import { groupBy } from '../../model/collections.ts';
import { isNodeName } from '../../model/limits.ts';
import { text } from '../../model/schema/fields.ts';
import { Trouble } from '../../model/trouble.ts';
import { DEFAULT_ROOT_DIR, type Target } from '../node/locate.ts';
import { asTrouble } from '../source.ts';
import type { ApiServer } from './api-server.ts';
import { cannot } from './kubectl-errors.ts';
import { AGENT_LABEL, AGENT_VOLUME, DEFAULTS, HOST_ROOT_KEY, RUNTIME_KEY } from './manifest.ts';

export interface Agent {
  node: string;
  pod: string;
  image: string | null;
  access: Access;
  target: Target;
}

const matchFields = listOf(v.object({ values: listOf(text) }));
const required = v.nullish(v.object({ nodeSelectorTerms: v.array(v.object({ matchFields })) }));
const nodeAffinity = v.nullish(v.object({ requiredDuringSchedulingIgnoredDuringExecution: required }));
const volumeMounts = listOf(v.object({ name: text, mountPath: text }));

export const agentPod = v.object({
  metadata: v.object({
    name: v.pipe(text, v.check(isNodeName)),
    deletionTimestamp: textOrNull,
    annotations: optionalObject({ [HOST_ROOT_KEY]: textOrNull, [RUNTIME_KEY]: textOrNull }),
  }),
  spec: v.object({
    nodeName: textOrNull,
    affinity: v.nullish(v.object({ nodeAffinity })),
    containers: v.array(v.object({ image: textOrNull, volumeMounts })),
  }),
  status: v.object({
    phase: v.nullish(text, 'Pending'),
    message: textOrNull,
    conditions: listOf(v.object({ reason: textOrNull, message: textOrNull })),
  }),
});
type AgentPod = v.InferOutput<typeof agentPod>;

/** Until a DaemonSet's pod is scheduled, only its affinity names the node that it is meant for. */
function nodeOf({ spec }: AgentPod): string | undefined {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return spec.nodeName ?? terms?.[0]?.matchFields[0]?.values[0];
}

function notRunning({ metadata: { name }, status }: AgentPod, namespace: string): Trouble {
  const describe = `See \`kubectl describe pod -n ${namespace} ${name}\``;
  const unschedulable = status.conditions.find(({ reason }) => reason === 'Unschedulable');
  const why = (unschedulable ?? status).message?.replace(/\.?( preemption:.*)?$/s, '').slice(0, 300);
  const message = `its agent ${name} is ${status.phase}${why ? `: ${why}` : ''}`;
  if (unschedulable)
    return new Trouble(message, 'It cannot be scheduled. Make room on the node, or run podres on the node itself.');
  const mounts = 'If a mount fails, give `podres manifest` the right --root-dir or --runtime-endpoint.';
  return new Trouble(message, `${describe}, and whether the node is Ready.${why ? '' : ` ${mounts}`}`);
}

export function agentAmong(pods: AgentPod[], node: string, namespace: string): Agent | Trouble {
  const running = pods.filter(({ status, metadata }) => status.phase === 'Running' && !metadata.deletionTimestamp);
  // `manifest --node` can add an agent with full access beside one without.
  const pod = running.find(({ metadata }) => metadata.annotations[HOST_ROOT_KEY] !== null) ?? running[0] ?? pods[0];
  const addOne = "Check the node's name and the DaemonSet's node selector. `podres manifest --node NAME` adds one.";
  if (!pod) return new Trouble('no podres agent runs on this node', addOne);
  if (pod.status.phase !== 'Running') return notRunning(pod, namespace);
  const { name, annotations } = pod.metadata;
  const mount = pod.spec.containers.flatMap((each) => each.volumeMounts).find((each) => each.name === AGENT_VOLUME);
  if (!mount) return new Trouble(`its agent ${name} has no volume ${AGENT_VOLUME}`, 'Apply `podres manifest` again.');
  const { [HOST_ROOT_KEY]: hostRoot, [RUNTIME_KEY]: runtimeEndpoint } = annotations;
  const target =
    hostRoot === null
      ? { socket: `${mount.mountPath}/kubelet.sock`, rootDir: null, hostRoot: '/', runtimeEndpoint: null }
      : { socket: null, rootDir: posix.dirname(mount.mountPath), hostRoot, runtimeEndpoint };
  const image = pod.spec.containers[0]?.image ?? null;
  return { node, pod: name, image, access: hostRoot === null ? 'minimal' : 'full', target };
}

/** The flags of `podres manifest` that this agent was made with, where they are not the defaults. */
export function manifestFlagsOf({ image, target: { socket, rootDir, runtimeEndpoint } }: Agent): string[] {
  const flags: [flag: string, value: string | null, preset: string][] = [
    ['--image', image, DEFAULTS.image],
    ['--root-dir', socket === null ? rootDir : posix.join(socket, '../..'), DEFAULT_ROOT_DIR],
    ['--runtime-endpoint', runtimeEndpoint, DEFAULTS.runtimeEndpoint],
  ];
  return flags.flatMap(([flag, value, preset]) => (value === null || value === preset ? [] : [flag, value]));
}

async function whyNoAgents(api: ApiServer, namespace: string): Promise<Trouble> {
  const path = `/apis/apps/v1/namespaces/${encodeURIComponent(namespace)}/daemonsets/${AGENT_NAME}`;
  const isInstalled = !((await api.get(path).catch(asTrouble)) instanceof Trouble);
  const noAgent =
    'Add --no-agent to check, devices, get, snapshot or diff, to read what the API server knows. That installs nothing.';
  const describe = `Pod Security or its node selector may be why: kubectl describe daemonset -n ${namespace} ${AGENT_NAME}`;
  if (isInstalled)
    return new Trouble(`the DaemonSet ${namespace}/${AGENT_NAME} has no pods`, `${noAgent}\n${describe}`);
  const install =
    'To ask the kubelets, install it with `podres manifest | kubectl apply -f -`, or name its namespace with --agent-namespace.';
  return new Trouble(`there is no DaemonSet ${AGENT_NAME} in namespace ${namespace}`, `${noAgent}\n${install}`);
}

/** Gives each node's agent, or the reason why it has none. */
export async function findAgents(api: ApiServer, namespace: string): Promise<(node: string) => Agent | Trouble> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods`;
  const readBatch = (items: unknown[]): AgentPod[] => validated('list of agent pods', v.array(agentPod), items);
  const query = { labelSelector: `${AGENT_LABEL}=${AGENT_NAME}` };
  const batches = await api.list('Pod', path, query, readBatch).catch(asTrouble);
  if (batches instanceof Trouble) throw cannot(`list pods in namespace ${namespace}`, batches);
  const byNode = groupBy(batches.flat(), nodeOf);
  if (byNode.size === 0) throw await whyNoAgents(api, namespace);
  return (node: string) => agentAmong(byNode.get(node) ?? [], node, namespace);
}
