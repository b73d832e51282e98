// Pods in the default namespace. A static pod answers to its own name as well as to its mirror's, NAME-lab-node.
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { NODE } from '../names.ts';
import { until } from '../until.ts';
import { api, apiIfFound, DEFAULT_PODS, type List, type Phase, type Pod } from './api.ts';
import { type Container, exitContainer, runningContainers } from './containers.ts';
import { DEVICES_VARIABLE_PREFIX } from './device-plugins.ts';
import { STATIC_POD_DIR } from './settings.ts';

export interface PodOptions {
  limits?: Record<string, string | number>;
  restartPolicy?: 'Always' | 'OnFailure' | 'Never';
  /** `['exit', code, afterMs]` ends the container. With any other command it runs until it is stopped. */
  command?: (string | number)[];
  static?: boolean;
}

/** What the runtime handed a container: the truth to hold a pod-resources answer against. */
export interface Given {
  devices: string[];
  cdi: string[];
  cpus: string;
  mems: string;
}

/** Runs one container, `main`, and resolves once the pod has started or failed. */
export async function runPod(name: string, options: PodOptions = {}): Promise<void> {
  const container = { resources: { limits: options.limits }, command: options.command?.map(String) };
  const spec = { restartPolicy: options.restartPolicy };
  if (options.static) {
    writeStaticPod(name, podManifest(name, container, spec));
  } else {
    await createPod(name, container, spec);
  }
  await waitForPod(name, ['Running', 'Succeeded', 'Failed']);
}

export function createPod(name: string, container: object, spec: object = {}): Promise<Pod> {
  return api<Pod>('POST', DEFAULT_PODS, podManifest(name, container, { nodeName: NODE, ...spec }));
}

/** Resolves once the kubelet has dropped the pod. */
export async function deletePod(name: string): Promise<void> {
  // A kubelet that has just started may not answer yet, and 1.25 would leave a static pod's containers running.
  await until('the kubelet to have its pods back', () => kubeletHasEveryPod().catch(() => false));

  const fullName = fullNameOf(name);
  if (existsSync(manifestFile(fullName))) {
    rmSync(manifestFile(fullName));
  } else {
    await api('DELETE', `${DEFAULT_PODS}/${fullName}?gracePeriodSeconds=0`);
  }
  await until(`the kubelet to drop ${name}`, async () => {
    if (runningContainers(fullName).length > 0 || (await findPod(fullName))) return false;
    return !(await kubeletPodKeys()).includes(`default/${fullName}`);
  });
}

export function listPods(): Promise<List<Pod>> {
  return api('GET', '/api/v1/pods');
}

export function waitPhase(name: string, phase: Phase): Promise<void> {
  return waitForPod(name, [phase]);
}

export function exitContainers(name: string, code: number): void {
  for (const container of containersOf(name)) exitContainer(container, code);
}

/** Resolves once the next attempt runs. From a pod's second restart on, the kubelet backs off for 10 s or more. */
export async function restartContainers(name: string): Promise<void> {
  const count = containersOf(name).length;
  exitContainers(name, 1);
  await until(`${name} to run again`, () => runningContainers(fullNameOf(name)).length === count);
}

export function given(name: string): Given {
  const [container] = containersOf(name);
  const allocations = container.envs.filter(({ key }) => key.startsWith(DEVICES_VARIABLE_PREFIX));
  return {
    devices: allocations.flatMap(({ value }) => value.split(',')).sort(),
    cdi: container.cdiDevices.map(({ id }) => id).sort(),
    ...container.resources,
  };
}

function podManifest(name: string, container: object, spec: object): object {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: { containers: [{ name: 'main', image: 'lab/app:1', ...container }], dnsPolicy: 'Default', ...spec },
  };
}

/** The kubelet must not read half a file, and it skips those whose name starts with a dot. */
function writeStaticPod(name: string, manifest: object): void {
  const draft = `${STATIC_POD_DIR}/.draft`;
  writeFileSync(draft, JSON.stringify(manifest));
  renameSync(draft, manifestFile(`${name}-${NODE}`));
}

function manifestFile(fullName: string): string {
  return `${STATIC_POD_DIR}/${fullName}.json`;
}

/** The name that the API server and the runtime know the pod by. */
function fullNameOf(name: string): string {
  const staticName = `${name}-${NODE}`;
  return existsSync(manifestFile(staticName)) ? staticName : name;
}

function findPod(fullName: string): Promise<Pod | undefined> {
  return apiIfFound<Pod>('GET', `${DEFAULT_PODS}/${fullName}`);
}

async function kubeletPodKeys(): Promise<string[]> {
  const { items } = await api<{ items: Pod[] | null }>('GET', `/api/v1/nodes/${NODE}/proxy/pods`);
  return items?.map(keyOf) ?? [];
}

async function kubeletHasEveryPod(): Promise<boolean> {
  const known = await kubeletPodKeys();
  const { items } = await listPods();
  const running = items.filter(({ spec, status }) => spec.nodeName === NODE && status.phase === 'Running');
  return running.every((pod) => known.includes(keyOf(pod)));
}

function keyOf({ metadata }: Pod): string {
  return `${metadata.namespace}/${metadata.name}`;
}

function waitForPod(name: string, phases: Phase[]): Promise<void> {
  return until(`${name} to be ${phases.join(' or ')}`, async () => {
    const pod = await findPod(fullNameOf(name));
    return pod !== undefined && phases.includes(pod.status.phase);
  });
}

function containersOf(name: string): [Container, ...Container[]] {
  const [first, ...others] = runningContainers(fullNameOf(name));
  if (!first) throw new Error(`${name} has no running container`);
  return [first, ...others];
}
