// Finds each node's agent pod, and what that pod has mounted or why it does not run.

import { posix } from 'node:path';
import * as v from 'valibot';
import { textOrNull, validated } from '../../formats/validate.ts';
import { type Access, AGENT_NAME } from '../../model/agent.ts';
import { groupBy } from '../../model/collections.ts';
import { isNodeName } from '../../model/limits.ts';
import { Trouble } from '../../model/trouble.ts';
import { DEFAULT_ROOT_DIR, type Target } from '../node/locate.ts';
import { type ApiServer, asTrouble } from './api-server.ts';
import { SHORT_TIMEOUTS } from './kubectl.ts';
import { cannot } from './kubectl-errors.ts';
import {
  AGENT_LABEL,
  AGENT_VOLUME,
  DEFAULT_IMAGE,
  DEFAULT_RUNTIME_ENDPOINT,
  HOST_ROOT_KEY,
  RUNTIME_KEY,
} from './manifest.ts';

export interface Agent {
  node: string;
  pod: string;
  image: string | null;
  access: Access;
  target: Target;
}

const texts = v.nullish(v.array(v.string()), []);

const nodeTerms = v.object({
  nodeSelectorTerms: v.array(v.object({ matchFields: v.nullish(v.array(v.object({ values: texts })), []) })),
});

export const agentPod = v.object({
  metadata: v.object({
    name: v.pipe(v.string(), v.check(isNodeName)),
    deletionTimestamp: textOrNull,
    annotations: v.nullish(v.object({ [HOST_ROOT_KEY]: textOrNull, [RUNTIME_KEY]: textOrNull }), {}),
  }),
  spec: v.object({
    nodeName: textOrNull,
    affinity: v.nullish(
      v.object({
        nodeAffinity: v.nullish(v.object({ requiredDuringSchedulingIgnoredDuringExecution: v.nullish(nodeTerms) })),
      }),
    ),
    containers: v.array(
      v.object({
        image: textOrNull,
        volumeMounts: v.nullish(v.array(v.object({ name: v.string(), mountPath: v.string() })), []),
      }),
    ),
  }),
  status: v.object({
    phase: v.nullish(v.string(), 'Pending'),
    message: textOrNull,
    conditions: v.nullish(v.array(v.object({ reason: textOrNull, message: textOrNull })), []),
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
  if (!pod) {
    return new Trouble(
      'no podres agent runs on this node',
      "Check the node's name and the DaemonSet's node selector. `podres manifest --node NAME` adds one.",
    );
  }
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
    ['--image', image, DEFAULT_IMAGE],
    ['--root-dir', socket === null ? rootDir : posix.join(socket, '../..'), DEFAULT_ROOT_DIR],
    ['--runtime-endpoint', runtimeEndpoint, DEFAULT_RUNTIME_ENDPOINT],
  ];
  return flags.flatMap(([flag, value, preset]) => (value === null || value === preset ? [] : [flag, value]));
}

async function whyNoAgents({ kubectl }: ApiServer, namespace: string): Promise<Trouble> {
  const path = `/apis/apps/v1/namespaces/${encodeURIComponent(namespace)}/daemonsets/${AGENT_NAME}`;
  const isInstalled = !((await kubectl.get(path, SHORT_TIMEOUTS, () => {}).catch(asTrouble)) instanceof Trouble);
  const noAgent =
    'Add --no-agent to check, devices, get, snapshot or diff, to read what the API server knows. That installs nothing.';
  if (isInstalled) {
    return new Trouble(
      `the DaemonSet ${namespace}/${AGENT_NAME} has no pods`,
      `${noAgent}\nPod Security or its node selector may be why: kubectl describe daemonset -n ${namespace} ${AGENT_NAME}`,
    );
  }
  return new Trouble(
    `there is no DaemonSet ${AGENT_NAME} in namespace ${namespace}`,
    `${noAgent}\nTo ask the kubelets, install it with \`podres manifest | kubectl apply -f -\`, or name its namespace with --agent-namespace.`,
  );
}

/** Gives each node's agent, or the reason why it has none. */
export async function findAgents(api: ApiServer, namespace: string): Promise<(node: string) => Agent | Trouble> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods`;
  const readBatch = (items: unknown[]): AgentPod[] => validated('list of agent pods', v.array(agentPod), items);
  const batches = await api
    .list('Pod', path, { labelSelector: `${AGENT_LABEL}=${AGENT_NAME}` }, readBatch)
    .catch((error: unknown) => Promise.reject(cannot(`list pods in namespace ${namespace}`, error)));
  const byNode = groupBy(batches.flat(), nodeOf);
  if (byNode.size === 0) throw await whyNoAgents(api, namespace);
  return (node: string) => agentAmong(byNode.get(node) ?? [], node, namespace);
}
