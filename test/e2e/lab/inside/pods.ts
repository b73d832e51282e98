// Pods in the default namespace. A static pod answers to its own name as well as to its mirror's, NAME-lab-node.
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { NODE } from '../names.ts';
import { until } from '../until.ts';
import { api, apiIfFound, DEFAULT_PODS, type List, type Phase, type Pod } from './api.ts';
import { allocateClaim, ensureClaimTemplate } from './claims.ts';
import { KILLED } from './containers.ts';
import { isAllocating, setAllocateDelay } from './device-plugins.ts';
import { startDraDriver } from './dra.ts';
import { type PodOptions, podManifest } from './pod-manifest.ts';
import { type Given, givenTo, type RunningContainer, runningContainers, runtime } from './runtime.ts';
import { STATIC_POD_DIR } from './settings.ts';

/** Long enough for a container to be killed after 2 s, and for the kubelet to clean up its pod. */
const SLOW_ALLOCATE_MS = 6000;

/** Resolves once the pod has started or failed. */
export async function runPod(name: string, options: PodOptions = {}): Promise<void> {
  await addPod(name, options);
  await waitForPod(name, ['Running', 'Succeeded', 'Failed']);
}

/** Does not wait, so it works while the kubelet is down. */
export async function addPod(name: string, options: PodOptions = {}): Promise<void> {
  const manifest = podManifest(name, options);
  if (options.static) return writeStaticPod(name, manifest);

  if (options.claim) await startDraDriver(options.claim.driver);
  if (options.claimedDevices) await ensureClaimTemplate(options.claimedDevices);
  const pod = await api<Pod>('POST', DEFAULT_PODS, manifest);
  if (!options.claim) return;
  // The pod is bound last, so that the kubelet never sees it without its claim.
  await allocateClaim(options.claim, pod);
  await api('POST', `${DEFAULT_PODS}/${name}/binding`, { metadata: { name }, target: { kind: 'Node', name: NODE } });
}

/** Resolves once the kubelet has dropped the pod and its containers have ended. */
export async function deletePod(name: string, graceSeconds = 0): Promise<void> {
  // A kubelet that has just started may not answer yet, and 1.25 would leave a static pod's containers running.
  await until('the kubelet to have its pods back', () => kubeletHasEveryPod().catch(() => false));

  const fullName = fullNameOf(name);
  await requestDeletion(name, graceSeconds);
  await until(`the kubelet to drop ${name}`, async () => {
    if ((await runningContainers(fullName)).length > 0 || (await findPod(fullName))) return false;
    return !(await kubeletHas(fullName));
  });
}

/** Does not wait, so it works while the kubelet is down. */
export async function requestDeletion(name: string, graceSeconds = 0): Promise<void> {
  const fullName = fullNameOf(name);
  if (existsSync(manifestFile(fullName))) rmSync(manifestFile(fullName));
  else await api('DELETE', `${DEFAULT_PODS}/${fullName}?gracePeriodSeconds=${graceSeconds}`);
}

/**
 * Deletes the pod, and then forces it, as people do with one that is stuck in Terminating. A container whose command
 * is `sleep` runs on for `graceSeconds`, although the kubelet has dropped its pod by the time this resolves.
 */
export async function forceDeletePod(name: string, graceSeconds = 600): Promise<void> {
  await beginDeletion(name, graceSeconds);
  await requestDeletion(name);
  await until(`the kubelet to drop ${name}`, async () => !(await kubeletHas(name)));
}

/**
 * As in a rollout: the pod `old`, whose command must be `sleep`, finishes terminating while a plugin is still answering
 * Allocate for the new pod. Resolves once the new pod has started.
 */
export async function replaceDuringAllocate(old: string, name: string, options: PodOptions): Promise<void> {
  await beginDeletion(old, 600);
  setAllocateDelay(SLOW_ALLOCATE_MS);
  await addPod(name, options);
  await until(`Allocate for ${name}`, isAllocating);
  setAllocateDelay(0);
  await exitContainers(old, KILLED);
  await waitPhase(name, 'Running');
}

async function beginDeletion(name: string, graceSeconds: number): Promise<void> {
  const { metadata } = await api<Pod>('GET', `${DEFAULT_PODS}/${name}`);
  await requestDeletion(name, graceSeconds);
  await until(`the kubelet to begin stopping ${name}`, async () => {
    const { items } = await api<List<{ reason: string }>>(
      'GET',
      `/api/v1/events?fieldSelector=involvedObject.uid=${metadata.uid}`,
    );
    return items.some(({ reason }) => reason === 'Killing');
  });
}

export function pods(): Promise<List<Pod>> {
  return api('GET', '/api/v1/pods');
}

export function waitPhase(name: string, phase: Phase): Promise<void> {
  return waitForPod(name, [phase]);
}

export async function exitContainers(name: string, code: number): Promise<void> {
  for (const { id } of await containersOf(name)) await runtime.exit(id, code);
}

/** Resolves once the next attempt runs. From a pod's second restart on, the kubelet backs off for 10 s or more. */
export async function restartContainers(name: string, container?: string): Promise<void> {
  const before = await containersOf(name, container);
  for (const { id } of before) await runtime.exit(id, 1);
  await until(`${name} to run again`, async () => {
    const now = await runningContainers(fullNameOf(name));
    return before.every((old) => now.some(({ id, container }) => container === old.container && id !== old.id));
  });
}

export async function given(name: string, container = 'main'): Promise<Given> {
  const [running] = await containersOf(name, container);
  return givenTo(running);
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

async function kubeletHas(fullName: string): Promise<boolean> {
  return (await kubeletPodKeys()).includes(`default/${fullName}`);
}

async function kubeletHasEveryPod(): Promise<boolean> {
  const known = await kubeletPodKeys();
  const { items } = await pods();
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

async function containersOf(name: string, only?: string): Promise<[RunningContainer, ...RunningContainer[]]> {
  const running = await runningContainers(fullNameOf(name));
  const [first, ...others] = running.filter(({ container }) => only === undefined || container === only);
  if (!first) throw new Error(`${name} has no running container ${only ?? ''}`);
  return [first, ...others];
}
