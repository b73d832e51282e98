// The agents' DaemonSet and namespace, as `podres manifest` prints them.
import { posix } from 'node:path';
import { type Access, AGENT_NAME, agentsOfNamedNodes } from '../../model/agent.ts';
import { isNodeName } from '../../model/limits.ts';
import { someOf } from '../../model/phrases.ts';
import { Trouble } from '../../model/trouble.ts';
import { DEFAULT_ROOT_DIR, socketPath } from '../node/locate.ts';

export const AGENT_LABEL = 'app.kubernetes.io/name';
export const AGENT_CONTAINER = 'agent';
export const AGENT_VOLUME = 'pod-resources';
export const DEFAULTS = { image: 'node:26-slim', runtimeEndpoint: '/run/containerd/containerd.sock' };

/** The annotations that say where an agent with full access has the node's files. */
export const HOST_ROOT_KEY = 'podres/host-root';
export const RUNTIME_KEY = 'podres/runtime-endpoint';
const HOST_ROOT = '/host';

/** As PID 1 a process has no default signal handling, so it would otherwise outlast its grace period. */
const IDLE = "process.on('SIGTERM', () => process.exit()); setInterval(() => {}, 2 ** 30);";

interface ManifestOptions {
  namespace: string;
  image: string;
  rootDir: string;
  nodeSelector: string | null;
  /** If there are any, agents go only on these nodes. */
  nodes: string[];
  access: Access;
  /** Null unless it was given. */
  runtimeEndpoint: string | null;
}

interface Mount {
  name: string;
  path: string;
  mountPath: string;
  type?: 'Socket';
  mountPropagation?: 'HostToContainer';
}

function absolute(flag: string, path: string): string {
  if (posix.isAbsolute(path)) return posix.resolve(path);
  throw new Trouble(`${flag} ${path} is not absolute`, 'Give the path on the node.');
}

function runtimeSocketOf({ access, runtimeEndpoint }: ManifestOptions): string | null {
  if (runtimeEndpoint === 'none') return null;
  if (access === 'full') return absolute('--runtime-endpoint', socketPath(runtimeEndpoint ?? DEFAULTS.runtimeEndpoint));
  if (runtimeEndpoint === null) return null;
  throw new Trouble('--runtime-endpoint needs --access full', 'With minimal access an agent does not see the runtime.');
}

/** A mounted socket stops working when the runtime restarts. So its directory is mounted, if that is the runtime's own. */
function runtimeMount(socket: string): Omit<Mount, 'mountPath'> {
  const directory = posix.dirname(socket);
  const isOwn = /\/(containerd|crio|cri-dockerd)$/.test(directory);
  return isOwn ? { name: 'runtime', path: directory } : { name: 'runtime', path: socket, type: 'Socket' };
}

/** The kubelet replaces its checkpoints, so their directory is mounted. /etc is not: a control plane keeps the cluster's keys there. */
function hostMounts(rootDir: string, runtimeSocket: string | null): Mount[] {
  const mounts: Omit<Mount, 'mountPath'>[] = [
    // Without propagation the agent would keep the volumes of other pods mounted after they have gone.
    { name: 'kubelet', path: rootDir, mountPropagation: 'HostToContainer' },
    // The kubelet keeps the device checkpoint there whatever its own root.
    ...(rootDir === DEFAULT_ROOT_DIR ? [] : [{ name: 'device-plugins', path: `${DEFAULT_ROOT_DIR}/device-plugins` }]),
    ...(runtimeSocket === null ? [] : [runtimeMount(runtimeSocket)]),
    { name: 'pod-logs', path: '/var/log/pods' },
    { name: 'proc', path: '/proc' },
    { name: 'sys', path: '/sys' },
  ];
  return mounts.map((mount) => ({ ...mount, mountPath: HOST_ROOT + mount.path }));
}

interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

const TERM = /^(?:(!)\s*)?([\w./-]+)(?:\s*(==?|!=|[<>])\s*([\w.-]*)|\s+(in|notin)\s*\(([^()]*)\))?$/;
const NAME = /^[A-Za-z\d](?:[\w.-]{0,61}[A-Za-z\d])?$/;
const PREFIX = /^[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?\//;

const OPERATORS: Record<string, string> = {
  '=': 'In',
  '==': 'In',
  in: 'In',
  '!=': 'NotIn',
  notin: 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
};

function requirementOf(term: string): Requirement | null {
  const [, not, key = '', comparison, value = '', membership, members] = TERM.exec(term.trim()) ?? [];
  if (!NAME.test(key.replace(PREFIX, ''))) return null;
  const operator = OPERATORS[comparison ?? membership ?? ''];
  if (!operator) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
  const values = members?.split(',').map((member) => member.trim()) ?? [value];
  const isValue = (text: string): boolean =>
    operator === 'Gt' || operator === 'Lt' ? /^\d{1,18}$/.test(text) : text === '' || NAME.test(text);
  return !not && values.every(isValue) ? { key, operator, values } : null;
}

/** A label selector, as kubectl takes it, in the two forms that a pod spec has. */
function parseNodeSelector(selector: string | null): { labels: object; requirements: Requirement[] } {
  const labels = new Map([['kubernetes.io/os', 'linux']]);
  const requirements: Requirement[] = [];
  for (const term of selector?.split(/,(?![^(]*\))/) ?? []) {
    const requirement = requirementOf(term);
    const examples = "Examples: gpu=true, zone!=a, 'pool in (a,b)', gpu, '!spot', 'gpus>1'.";
    if (!requirement) throw new Trouble(`"${term}" is not a label selector`, examples);
    // A second value for one label must hold too, and so cannot take the place of the first.
    const { key, operator, values: [value = ''] = [] } = requirement;
    if (operator === 'In' && term.includes('=') && (labels.get(key) ?? value) === value) labels.set(key, value);
    else requirements.push(requirement);
  }
  return { labels: Object.fromEntries(labels), requirements };
}

function placement(selector: string | null, nodes: string[]): object {
  const { labels, requirements } = parseNodeSelector(selector);
  // A term takes one name, and the host name label need not be the Node's name.
  const terms = [
    ...nodes.map((node) => ({ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] })),
    ...(requirements.length > 0 ? [{ matchExpressions: requirements }] : []),
  ];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } };
  return {
    nodeSelector: labels,
    ...(terms.length > 0 && { affinity: { nodeAffinity } }),
    tolerations: [{ operator: 'Exists' }],
  };
}

function podSpec({ image, nodeSelector, nodes }: ManifestOptions, mounts: Mount[]): object {
  const container = {
    name: AGENT_CONTAINER,
    image,
    command: ['node', '-e', IDLE],
    // Requests below the limits, so that the agent is never given exclusive CPUs or pinned memory.
    resources: { requests: { cpu: '1m', memory: '32Mi' }, limits: { cpu: '1', memory: '512Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: mounts.map(({ path, type, ...mount }) => ({ ...mount, readOnly: true })),
  };
  return {
    ...placement(nodeSelector, nodes),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 2,
    // Root owns the socket, so being root is enough without any capability.
    securityContext: { runAsUser: 0, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [container],
    volumes: mounts.map(({ name, path, type = 'Directory' }) => ({ name, hostPath: { path, type } })),
  };
}

function podTemplate(options: ManifestOptions, labels: object): object {
  const rootDir = absolute('--root-dir', options.rootDir);
  const runtimeSocket = runtimeSocketOf(options);
  const path = posix.join(rootDir, AGENT_VOLUME);
  const minimal = { name: AGENT_VOLUME, path, mountPath: path };
  if (options.access === 'minimal') return { metadata: { labels }, spec: podSpec(options, [minimal]) };
  const annotations = { [HOST_ROOT_KEY]: HOST_ROOT, ...(runtimeSocket && { [RUNTIME_KEY]: runtimeSocket }) };
  const mounts = [minimal, ...hostMounts(rootDir, runtimeSocket)];
  return { metadata: { labels, annotations }, spec: podSpec(options, mounts) };
}

function placesOf({ nodes, nodeSelector }: ManifestOptions): string {
  if (nodes.length > 0) return someOf(nodes, 4);
  return nodeSelector === null ? 'every Linux node, the control plane included' : `every node with ${nodeSelector}`;
}

/** The risks of full access, one sentence a line. Minimal access has none. */
export function warningOf(options: ManifestOptions): string[] {
  if (options.access === 'minimal') return [];
  const hasRuntime = runtimeSocketOf(options) !== null;
  return [
    `Full access: whoever may exec into pods in namespace ${options.namespace} is as good as root on ${placesOf(options)}.`,
    ...(hasRuntime ? ["The runtime's socket can start any container, even when it is mounted read-only."] : []),
    "The agent can read the kubelet's credentials, and the secrets and logs of every pod on its node.",
    'On a control-plane node, that is control of the whole cluster. Remove the agents when you are done.',
    ...(options.nodes.length > 0 ? [] : ['--node NAME keeps it to one node.']),
  ];
}

export function manifestOf(options: ManifestOptions): object[] {
  const { namespace, access, nodes } = options;
  const stray = nodes.find((node) => !isNodeName(node));
  if (stray !== undefined) throw new Trouble(`${stray} is not the name of a node`, 'See `kubectl get nodes`.');
  const name = nodes.length > 0 ? agentsOfNamedNodes(access) : AGENT_NAME;
  const labels = { [AGENT_LABEL]: AGENT_NAME, ...(nodes.length > 0 && { 'app.kubernetes.io/instance': name }) };
  const daemonSet = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace, labels },
    spec: { selector: { matchLabels: labels }, template: podTemplate(options, labels) },
  };
  // `kubectl delete -f` must not take a built-in namespace with it.
  if (/^(default|kube-.*)$/.test(namespace)) return [daemonSet];
  const metadata = { name: namespace, labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } };
  return [{ apiVersion: 'v1', kind: 'Namespace', metadata }, daemonSet];
}
