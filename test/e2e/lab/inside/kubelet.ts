// The kubelet process and its configuration.
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { until } from '../until.ts';
import { assertRunning, isRunning, startProgram } from './programs.ts';
import { KUBECONFIG, KUBELET_ROOT, MINOR, NODE_IP, RUNTIME_SOCKET, STATE_DIR, STATIC_POD_DIR } from './settings.ts';

const CONFIG_FILE = `${STATE_DIR}/kubelet.json`;
const POD_RESOURCES_SOCKET = `${KUBELET_ROOT}/pod-resources/kubelet.sock`;

const BASE_CONFIG = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  staticPodPath: STATIC_POD_DIR,
  nodeStatusUpdateFrequency: '1s',

  // The sandbox allows none of these.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  makeIPTablesUtilChains: false,
  oomScoreAdj: 0,

  // The state of the machine must not decide a test.
  failSwapOn: false,
  evictionHard: { 'memory.available': '0%' },
  imageGCHighThresholdPercent: 100,
  resolvConf: '/dev/null',

  // Only the sandbox can reach this address.
  address: NODE_IP,
  healthzPort: 0,
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
};

const STATIC_CPU_POLICY = { cpuManagerPolicy: 'static', kubeReserved: { cpu: '1', memory: '512Mi' } };
const STATIC_MEMORY_POLICY = {
  memoryManagerPolicy: 'Static',
  reservedMemory: [{ numaNode: 0, limits: { memory: '512Mi' } }],
};

let kubelet: ChildProcess | undefined;

export function configureKubelet(staticManagers: boolean, featureGates: Record<string, boolean>): void {
  const config = {
    ...BASE_CONFIG,
    featureGates,
    ...(staticManagers ? STATIC_CPU_POLICY : {}),
    ...(staticManagers && MINOR >= 22 ? STATIC_MEMORY_POLICY : {}),
  };
  writeFileSync(CONFIG_FILE, JSON.stringify(config, null, 2));
}

/** Resolves as soon as the pod-resources socket accepts connections, which is before the kubelet has its pods. */
export async function startKubelet(): Promise<void> {
  if (kubelet && isRunning(kubelet)) throw new Error('the kubelet is already running');
  const started = startProgram('kubelet', [
    `--config=${CONFIG_FILE}`,
    `--kubeconfig=${KUBECONFIG}`,
    `--container-runtime-endpoint=unix://${RUNTIME_SOCKET}`,
    ...(MINOR < 24 ? ['--container-runtime=remote'] : []),
    '--cert-dir=/run/kubelet-pki',
    `--node-ip=${NODE_IP}`,
    '--v=2',
  ]);
  kubelet = started;
  await until('the pod-resources socket', () => {
    assertRunning(started);
    return acceptsConnections(POD_RESOURCES_SOCKET);
  });
}

export function stopKubelet(): Promise<void> {
  return endKubelet('SIGTERM');
}

export function killKubelet(): Promise<void> {
  return endKubelet('SIGKILL');
}

async function endKubelet(signal: NodeJS.Signals): Promise<void> {
  if (kubelet?.kill(signal)) await once(kubelet, 'exit');
}

async function acceptsConnections(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
