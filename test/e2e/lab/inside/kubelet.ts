// The kubelet process and its configuration.
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dump, load } from 'js-yaml';
import { until } from '../until.ts';
import { kubeletKubeconfig } from './control-plane.ts';
import { assertRunning, isRunning, startProgram } from './programs.ts';
import { HOST_ROOT, KUBELET_ROOT, MINOR, NODE_IP, RUNTIME_SOCKET, STATIC_POD_DIR } from './settings.ts';

const CONFIG_FILE = `${KUBELET_ROOT}/config.yaml`;
/** The host root shows the kubelet as this process. */
const PROCESS_DIR = `${HOST_ROOT}/proc/1234`;
export const DEVICE_MANAGER_SOCKET = `${KUBELET_ROOT}/device-plugins/kubelet.sock`;
const POD_RESOURCES_SOCKET = `${KUBELET_ROOT}/pod-resources/kubelet.sock`;

const BASE_CONFIG = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  staticPodPath: STATIC_POD_DIR,
  // Every wait for the plugins ends with the Node's status. The kubelet sends it only when it has changed.
  nodeStatusUpdateFrequency: '300ms',
  nodeStatusReportFrequency: '5m',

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

export function configureKubelet(staticManagers: boolean, fields: object): void {
  const config = {
    ...BASE_CONFIG,
    ...(staticManagers ? STATIC_CPU_POLICY : {}),
    ...(staticManagers && MINOR >= 22 ? STATIC_MEMORY_POLICY : {}),
    ...fields,
  };
  writeFileSync(CONFIG_FILE, dump(config));
}

/** Sets top-level fields of config.yaml. The kubelet reads them at its next start. */
export function editKubeletConfig(fields: object): void {
  writeFileSync(CONFIG_FILE, dump({ ...(load(readFileSync(CONFIG_FILE, 'utf8')) as object), ...fields }));
}

/** Resolves as soon as the pod-resources socket accepts connections, which is before the kubelet has its pods. */
export async function startKubelet(): Promise<void> {
  const started = spawnKubelet();
  await until('the pod-resources socket', () => {
    assertRunning(started);
    return acceptsConnections(POD_RESOURCES_SOCKET);
  });
}

/** False if the kubelet refuses to start. It opens the device manager's socket once it has accepted every checkpoint. */
export async function tryStartKubelet(): Promise<boolean> {
  const started = spawnKubelet();
  await until('the kubelet to start or exit', () => !isRunning(started) || acceptsConnections(DEVICE_MANAGER_SOCKET));
  return isRunning(started);
}

function spawnKubelet(): ChildProcess {
  if (kubelet && isRunning(kubelet)) throw new Error('the kubelet is already running');
  kubelet = startProgram('kubelet', [
    `--config=${CONFIG_FILE}`,
    `--kubeconfig=${kubeletKubeconfig()}`,
    `--container-runtime-endpoint=unix://${RUNTIME_SOCKET}`,
    ...(MINOR < 24 ? ['--container-runtime=remote'] : []),
    '--cert-dir=/run/kubelet-pki',
    `--node-ip=${NODE_IP}`,
    '--v=2',
  ]);
  mkdirSync(PROCESS_DIR, { recursive: true });
  writeFileSync(`${PROCESS_DIR}/comm`, 'kubelet\n');
  writeFileSync(`${PROCESS_DIR}/cmdline`, `${kubelet.spawnargs.join('\0')}\0`);
  return kubelet.on('exit', () => rmSync(PROCESS_DIR, { recursive: true }));
}

/** podres takes a kubelet's start from its socket, and is patient with a young one. This spares a test that wait. */
export function setKubeletAge(ms: number): void {
  const startedAt = new Date(Date.now() - ms);
  utimesSync(POD_RESOURCES_SOCKET, startedAt, startedAt);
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
