// Pods that a controller makes and the scheduler places. These need a lab with `controllers`.
import { until } from '../until.ts';
import { api, apiIfFound, DEFAULT_PODS, type List, type Pod } from './api.ts';
import { ensureClaimTemplate } from './claims.ts';
import { type PodOptions, podManifest } from './pod-manifest.ts';

const API_GROUPS = { Deployment: 'apps', ReplicaSet: 'apps', StatefulSet: 'apps', DaemonSet: 'apps', Job: 'batch' };
export type WorkloadKind = keyof typeof API_GROUPS;

export interface WorkloadOptions extends PodOptions {
  /** For a Job, its completions and parallelism. */
  replicas?: number;
  /** Fields of the workload's own spec, such as `backoffLimit`, `ttlSecondsAfterFinished` or `strategy`. */
  workloadSpec?: object;
}

/** Does not wait. The pods have the label app=NAME. */
export async function addWorkload(kind: WorkloadKind, name: string, options: WorkloadOptions = {}): Promise<void> {
  const { replicas = 1, workloadSpec, claimedDevices } = options;
  if (claimedDevices) await ensureClaimTemplate(claimedDevices);
  const labels = { app: name };
  const { spec } = podManifest(name, {
    restartPolicy: kind === 'Job' ? 'Never' : 'Always',
    ...options,
    scheduled: true,
  });
  const selector = { matchLabels: labels };
  const ofKind = {
    Deployment: { selector, replicas },
    ReplicaSet: { selector, replicas },
    StatefulSet: { selector, replicas, serviceName: name },
    DaemonSet: { selector },
    Job: { completions: replicas, parallelism: replicas },
  };
  await api('POST', pathOf(kind), {
    metadata: { name },
    spec: { ...ofKind[kind], template: { metadata: { labels }, spec }, ...workloadSpec },
  });
}

/** Resolves with the sorted names of its pods, once all of them have started. */
export async function runWorkload(kind: WorkloadKind, name: string, options: WorkloadOptions = {}): Promise<string[]> {
  await addWorkload(kind, name, options);
  let started: Pod[] = [];
  await until(`the pods of ${name}`, async () => {
    started = (await podsOf(name)).filter(({ status }) => status.phase !== 'Pending');
    return started.length >= (options.replicas ?? 1);
  });
  return started.map(({ metadata }) => metadata.name).sort();
}

/** Does not wait for the pods to go. */
export async function deleteWorkload(kind: WorkloadKind, name: string): Promise<void> {
  await apiIfFound('DELETE', `${pathOf(kind)}/${name}?propagationPolicy=Background`);
}

/** As `kubectl rollout restart`. Does not wait. */
export async function rollOut(kind: Exclude<WorkloadKind, 'Job' | 'ReplicaSet'>, name: string): Promise<void> {
  const annotations = { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() };
  await api('PATCH', `${pathOf(kind)}/${name}`, { spec: { template: { metadata: { annotations } } } });
}

/** Those that have ended too. */
export async function podsOf(workload: string): Promise<Pod[]> {
  return (await api<List<Pod>>('GET', `${DEFAULT_PODS}?labelSelector=app=${workload}`)).items;
}

/** The names of the Jobs that have neither completed nor failed for good. */
export async function unfinishedJobs(): Promise<string[]> {
  type Job = { metadata: { name: string }; status: { conditions?: { type: string }[] } };
  const { items } = await api<List<Job>>('GET', pathOf('Job'));
  return items
    .filter(({ status }) => !status.conditions?.some(({ type }) => type === 'Complete' || type === 'Failed'))
    .map(({ metadata }) => metadata.name);
}

/** Resolves once the budget is in force for the workload's pods. */
export async function addDisruptionBudget(
  workload: string,
  budget: { minAvailable: number } | { maxUnavailable: number },
): Promise<void> {
  const path = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
  await api('POST', path, {
    metadata: { name: workload },
    spec: { selector: { matchLabels: { app: workload } }, ...budget },
  });
  await until(`the budget of ${workload}`, async () => {
    const { status } = await api<{ status: { observedGeneration?: number } }>('GET', `${path}/${workload}`);
    return status.observedGeneration !== undefined;
  });
}

/** As a plugin or driver is installed: a critical DaemonSet that mounts these directories of the node. */
export async function runSystemDaemonSet(name: string, paths: string[]): Promise<void> {
  await runWorkload('DaemonSet', name, {
    volumeMounts: paths.map((mountPath, index) => ({ name: `host-${index}`, mountPath })),
    spec: {
      priorityClassName: 'system-node-critical',
      volumes: paths.map((path, index) => ({ name: `host-${index}`, hostPath: { path } })),
    },
  });
}

function pathOf(kind: WorkloadKind): string {
  return `/apis/${API_GROUPS[kind]}/v1/namespaces/default/${kind.toLowerCase()}s`;
}
