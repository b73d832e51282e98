// etcd, the API server and, on request, the controller manager and scheduler.
import type { ChildProcess } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { KUBELET_KUBECONFIG, NODE } from '../names.ts';
import { until } from '../until.ts';
import { ADMIN_TOKEN, API_SERVER, api } from './api.ts';
import { followPods } from './pod-history.ts';
import { assertRunning, startProgram } from './programs.ts';
import { allowReading } from './reader.ts';
import { HOST_ROOT, KUBECONFIG, MINOR, NODE_IP, READER_KUBECONFIG, RUNTIME } from './settings.ts';

const ETCD = 'http://127.0.0.1:2379';
const SERVICE_ACCOUNT_KEY = '/run/service-account.key';
const TOKEN_FILE = '/run/tokens.csv';

let apiServer: ChildProcess | undefined;
let controllerManager: ChildProcess | undefined;
let kubeconfigOfKubelet = KUBECONFIG;
let resumeTimer: NodeJS.Timeout | undefined;

export interface ControlPlaneOptions {
  /** Also run kube-controller-manager and kube-scheduler. From 1.25. */
  controllers?: boolean;
  /** The kubelet is the user system:node:lab-node, under the Node authorizer and NodeRestriction, and not an admin. */
  nodeAuthorizer?: boolean;
}

export async function startControlPlane({ controllers, nodeAuthorizer = false }: ControlPlaneOptions): Promise<void> {
  writeCredentials(nodeAuthorizer);
  const programs = [startEtcd(), startApiServer(nodeAuthorizer)];
  await until('the API server', () => {
    programs.forEach(assertRunning);
    return isApiServerReady();
  });
  void followPods();
  await allowReading();
  if (controllers) startControllers();
}

export function hasControllers(): boolean {
  return controllerManager !== undefined;
}

export function kubeletKubeconfig(): string {
  return kubeconfigOfKubelet;
}

export function pauseApiServer(ms: number): void {
  clearTimeout(resumeTimer);
  apiServer?.kill('SIGSTOP');
  resumeTimer = setTimeout(resumeApiServer, ms);
}

export function resumeApiServer(): void {
  clearTimeout(resumeTimer);
  apiServer?.kill('SIGCONT');
}

function writeCredentials(nodeAuthorizer: boolean): void {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(SERVICE_ACCOUNT_KEY, privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const [readerToken, nodeToken] = [randomUUID(), randomUUID()];
  const users = [
    `${ADMIN_TOKEN},admin,1,system:masters`,
    `${readerToken},reader,2`,
    `${nodeToken},system:node:${NODE},3,system:nodes`,
  ];
  writeFileSync(TOKEN_FILE, `${users.join('\n')}\n`);
  writeKubeconfig(KUBECONFIG, ADMIN_TOKEN);
  writeKubeconfig(READER_KUBECONFIG, readerToken);
  if (!nodeAuthorizer) return;
  kubeconfigOfKubelet = KUBELET_KUBECONFIG;
  // The sandbox's /etc is not that of the host root.
  for (const root of ['', HOST_ROOT]) writeKubeconfig(root + KUBELET_KUBECONFIG, nodeToken);
}

function writeKubeconfig(file: string, token: string): void {
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'lab',
    clusters: [{ name: 'lab', cluster: { server: API_SERVER, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'lab', user: { token } }],
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
  };
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify(kubeconfig), { mode: 0o600 });
}

function startEtcd(): ChildProcess {
  return startProgram('etcd', [
    '--data-dir=/run/etcd',
    `--listen-client-urls=${ETCD}`,
    `--advertise-client-urls=${ETCD}`,
    '--election-timeout=250',
    '--heartbeat-interval=50',
  ]);
}

function startApiServer(nodeAuthorizer: boolean): ChildProcess {
  apiServer = startProgram('kube-apiserver', [
    `--etcd-servers=${ETCD}`,
    '--cert-dir=/run/apiserver',
    '--bind-address=127.0.0.1',
    `--advertise-address=${NODE_IP}`,
    '--service-cluster-ip-range=198.51.100.0/24',
    `--token-auth-file=${TOKEN_FILE}`,
    '--authorization-mode=Node,RBAC',
    ...(nodeAuthorizer ? ['--enable-admission-plugins=NodeRestriction'] : []),
    `--service-account-key-file=${SERVICE_ACCOUNT_KEY}`,
    `--service-account-signing-key-file=${SERVICE_ACCOUNT_KEY}`,
    '--service-account-issuer=https://localhost',
    // The kubelet could not mount a token, and no controller would lift a new node's not-ready taint.
    '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
    '--kubelet-preferred-address-types=InternalIP',
    '--allow-privileged',
    // Passes kubectl's WebSocket on as it is, because exec.ts speaks no SPDY.
    ...(MINOR >= 30 && RUNTIME !== 'containerd' ? ['--feature-gates=TranslateStreamCloseWebsocketRequests=false'] : []),
  ]);
  return apiServer;
}

async function isApiServerReady(): Promise<boolean> {
  try {
    await api('GET', '/readyz');
    await api('GET', '/api/v1/namespaces/default');
    return true;
  } catch {
    return false;
  }
}

function startControllers(): void {
  const common = [`--kubeconfig=${KUBECONFIG}`, '--leader-elect=false', '--secure-port=0'];
  const controllers = [
    ...['daemonset', 'deployment', 'replicaset', 'statefulset', 'job', 'ttl-after-finished', 'disruption'],
    ...['garbagecollector', 'namespace', 'nodelifecycle', 'serviceaccount', 'resourcequota'],
    ...(MINOR >= 34 ? ['resourceclaim-controller'] : []),
  ];
  controllerManager = startProgram('kube-controller-manager', [
    ...common,
    `--controllers=${controllers}`,
    // However long a test keeps the kubelet down, no pod is evicted for it.
    '--node-monitor-grace-period=1h',
  ]);
  startProgram('kube-scheduler', common);
}
