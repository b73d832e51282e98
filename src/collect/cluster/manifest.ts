import { posix } from 'node:path';
import { Trouble } from '../../model/trouble.ts';
import { DEFAULT_ROOT_DIR, socketPath } from '../node/locate.ts';
import { parseNodeSelector } from './node-selector.ts';

export const AGENT_NAME = 'podres-agent';
export const AGENT_LABEL = 'app.kubernetes.io/name';
export const AGENT_CONTAINER = 'agent';
export const AGENT_VOLUME = 'pod-resources';
export const DEFAULT_AGENT_NAMESPACE = 'podres';
export const DEFAULT_IMAGE = 'node:26-slim';
export const DEFAULT_RUNTIME_ENDPOINT = '/run/containerd/containerd.sock';
export const OS_LABEL = 'kubernetes.io/os';

/** The annotations by which an agent with full access tells where it has the node's files. */
export const HOST_ROOT_KEY = 'podres/host-root';
export const RUNTIME_KEY = 'podres/runtime-endpoint';
const HOST_ROOT = '/host';

export const ACCESS_LEVELS = ['minimal', 'full'] as const;
export type Access = (typeof ACCESS_LEVELS)[number];

const FULL_ACCESS_WARNING = `# Full access: whoever may exec into these pods is root on their nodes.
# The runtime's socket can start any container, even when it is mounted read-only,
# and the kubelet's directory holds the secrets of every pod on the node.
`;

/** As PID 1 a process has no default signal handling, so it would otherwise outlast its grace period. */
const IDLE = "process.on('SIGTERM', () => process.exit()); setInterval(() => {}, 2 ** 30);";

export interface ManifestOptions {
  namespace: string;
  image: string;
  rootDir: string;
  nodeSelector: string | null;
  access: Access;
  /** Null unless it was given. */
  runtimeEndpoint: string | null;
}

interface Mount {
  name: string;
  path: string;
  mountPath: string;
  mountPropagation?: 'HostToContainer';
}

function absolute(flag: string, path: string): string {
  if (posix.isAbsolute(path)) return posix.resolve(path);
  throw new Trouble(`${flag} ${path} is not absolute`, 'Give the path on the node.');
}

function runtimeSocketOf({ access, runtimeEndpoint }: ManifestOptions): string | null {
  if (runtimeEndpoint === 'none') return null;
  if (access === 'full') return absolute('--runtime-endpoint', socketPath(runtimeEndpoint ?? DEFAULT_RUNTIME_ENDPOINT));
  if (runtimeEndpoint === null) return null;
  throw new Trouble('--runtime-endpoint needs --access full', 'With minimal access an agent does not see the runtime.');
}

/** Directories only: sockets and checkpoints are made anew, and a mounted file would stay the old one. */
function hostMounts(rootDir: string, runtimeSocket: string | null): Mount[] {
  const paths = {
    kubelet: rootDir,
    // The kubelet keeps the device checkpoint there whatever its own root.
    'device-plugins': rootDir === DEFAULT_ROOT_DIR ? null : `${DEFAULT_ROOT_DIR}/device-plugins`,
    runtime: runtimeSocket && posix.dirname(runtimeSocket),
    'pod-logs': '/var/log/pods',
    etc: '/etc',
    proc: '/proc',
    sys: '/sys',
  };
  return Object.entries(paths).flatMap(([name, path]) => {
    // Without propagation the agent would keep the volumes of other pods mounted after they have gone.
    const propagation = name === 'kubelet' && ({ mountPropagation: 'HostToContainer' } as const);
    return path === null ? [] : { name, path, mountPath: HOST_ROOT + path, ...propagation };
  });
}

function placement(selector: string | null): object {
  const { labels, requirements } = parseNodeSelector(selector, { [OS_LABEL]: 'linux' });
  const required = { nodeSelectorTerms: [{ matchExpressions: requirements }] };
  return {
    nodeSelector: labels,
    ...(requirements.length > 0 && {
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } },
    }),
    tolerations: [{ operator: 'Exists' }],
  };
}

function podSpec({ image, nodeSelector }: ManifestOptions, mounts: Mount[]): object {
  const container = {
    name: AGENT_CONTAINER,
    image,
    command: ['node', '-e', IDLE],
    // Requests below the limits, so that the agent is never given exclusive CPUs or pinned memory.
    resources: { requests: { cpu: '1m', memory: '32Mi' }, limits: { cpu: '1', memory: '512Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
    volumeMounts: mounts.map(({ path, ...mount }) => ({ ...mount, readOnly: true })),
  };
  return {
    ...placement(nodeSelector),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 2,
    // Root owns the socket, so being root is enough without any capability.
    securityContext: { runAsUser: 0, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [container],
    volumes: mounts.map(({ name, path }) => ({ name, hostPath: { path, type: 'Directory' } })),
  };
}

function podTemplate(options: ManifestOptions, labels: object): object {
  const rootDir = absolute('--root-dir', options.rootDir);
  const runtimeSocket = runtimeSocketOf(options);
  const path = posix.join(rootDir, AGENT_VOLUME);
  const minimal = { name: AGENT_VOLUME, path, mountPath: path };
  if (options.access === 'minimal') return { metadata: { labels }, spec: podSpec(options, [minimal]) };
  const annotations = { [HOST_ROOT_KEY]: HOST_ROOT, ...(runtimeSocket && { [RUNTIME_KEY]: runtimeSocket }) };
  return {
    metadata: { labels, annotations },
    spec: podSpec(options, [minimal, ...hostMounts(rootDir, runtimeSocket)]),
  };
}

/** `comment` is YAML, to stand above the objects. */
export function manifestOf(options: ManifestOptions): { comment: string; objects: object[] } {
  const { namespace, access } = options;
  const comment = access === 'full' ? FULL_ACCESS_WARNING : '';
  const labels = { [AGENT_LABEL]: AGENT_NAME };
  const daemonSet = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: AGENT_NAME, namespace, labels },
    spec: { selector: { matchLabels: labels }, template: podTemplate(options, labels) },
  };
  // `kubectl delete -f` must not take a built-in namespace with it.
  if (/^(default|kube-.*)$/.test(namespace)) return { comment, objects: [daemonSet] };
  const metadata = { name: namespace, labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } };
  return { comment, objects: [{ apiVersion: 'v1', kind: 'Namespace', metadata }, daemonSet] };
}
