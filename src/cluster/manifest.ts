import { posix } from 'node:path';
import { Trouble } from '../model/trouble.ts';
import { parseNodeSelector } from './node-selector.ts';

export const AGENT_NAME = 'podres-agent';
export const AGENT_LABEL = 'app.kubernetes.io/name';
export const AGENT_CONTAINER = 'agent';
export const AGENT_VOLUME = 'pod-resources';
export const DEFAULT_AGENT_NAMESPACE = 'podres';
export const DEFAULT_IMAGE = 'node:22-slim';

/** As PID 1 a process has no default signal handling, so it would otherwise outlast its grace period. */
const IDLE = "process.on('SIGTERM', () => process.exit()); setInterval(() => {}, 2 ** 30);";

export interface ManifestOptions {
  namespace: string;
  image: string;
  rootDir: string;
  nodeSelector: string | null;
}

function placement(selector: string | null): object {
  const { labels, requirements } = selector === null ? { labels: {}, requirements: [] } : parseNodeSelector(selector);
  const required = { nodeSelectorTerms: [{ matchExpressions: requirements }] };
  return {
    nodeSelector: { 'kubernetes.io/os': 'linux', ...labels },
    ...(requirements.length > 0 && {
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } },
    }),
    tolerations: [{ operator: 'Exists' }],
  };
}

function agentPod({ image, rootDir, nodeSelector }: ManifestOptions): object {
  // The directory, because the kubelet makes the socket anew at each start.
  const path = posix.join(rootDir, AGENT_VOLUME);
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
    volumeMounts: [{ name: AGENT_VOLUME, mountPath: path, readOnly: true }],
  };
  return {
    ...placement(nodeSelector),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 2,
    // Root owns the socket, so being root is enough without any capability.
    securityContext: { runAsUser: 0, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [container],
    volumes: [{ name: AGENT_VOLUME, hostPath: { path, type: 'Directory' } }],
  };
}

export function manifestOf(options: ManifestOptions): object[] {
  const { namespace, rootDir } = options;
  if (!posix.isAbsolute(rootDir))
    throw new Trouble(`--root-dir ${rootDir} is not absolute`, 'Give the path on the node.');
  const labels = { [AGENT_LABEL]: AGENT_NAME };
  const daemonSet = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: AGENT_NAME, namespace, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: agentPod(options) } },
  };
  // `kubectl delete -f` must not take a built-in namespace with it.
  if (/^(default|kube-.*)$/.test(namespace)) return [daemonSet];
  const metadata = { name: namespace, labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } };
  return [{ apiVersion: 'v1', kind: 'Namespace', metadata }, daemonSet];
}
