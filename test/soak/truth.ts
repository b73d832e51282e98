// The node as the runtime, the API server and the kubelet's own record have it. Nothing of podres takes part.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import type { Pod } from '../e2e/lab/inside/api.ts';
import { callOnce } from '../e2e/lab/inside/grpc.ts';
import type { Given } from '../e2e/lab/inside/runtime.ts';
import { CHECKPOINTS, type Checkpoint, PLUGIN_POD } from '../e2e/lab/names.ts';
import { holdsWithin } from '../e2e/lab/until.ts';
import type { Facts, World } from './actions.ts';
import { endsByItself, hasEnded, podNamed } from './harms.ts';

const PATIENCE_MS = 20_000;
const POLL_MS = 300;
const OVERDUE_MS = 3000;

const lister = loadSync(join(import.meta.dirname, '../../proto/v1.proto'), { longs: Number, defaults: true })[
  'v1.PodResourcesLister'
] as ServiceDefinition;

interface ListedPod {
  name: string;
  containers: { name: string; devices: { deviceIds: string[] }[]; dynamicResources: object[] }[];
}

/** By pod UID and container. */
type Entries<Entry> = { entries?: Record<string, Record<string, Entry>> };

export interface View {
  /** Those that run, but for pods that end by themselves. */
  containers: Given[];
  pods: Pod[];
  list: ListedPod[];
  deviceState?: { Data: { PodDeviceEntries: { PodUID: string; ContainerName: string; DeviceIDs: object }[] | null } };
  cpuState?: Entries<string> & { defaultCpuSet: string };
  memoryState?: Entries<{ numaAffinity: number[] }[]>;
  facts: Facts;
}

interface Unrest {
  pod: string;
  why: string;
}

export interface Truth extends View {
  /** What did not come to rest in time. */
  unrest: Unrest[];
}

/** Waits until the kubelet has done all that was asked, and nothing has changed for `quietMs`. */
export async function rest(world: World, quietMs: number): Promise<Truth> {
  let view = await look(world);
  let since = performance.now();
  await holdsWithin(PATIENCE_MS, 0, async () => {
    const isAtRest = unrestIn(view, world).every(({ pod }) => world.stuck.has(pod));
    if (isAtRest && performance.now() - since >= quietMs) return true;
    const before = fingerprint(view);
    await sleep(POLL_MS);
    view = await look(world);
    if (fingerprint(view) !== before) since = performance.now();
    return false;
  });
  world.ended = new Set(view.pods.filter(hasEnded).map(({ metadata }) => metadata.name));
  const unrest = unrestIn(view, world);
  for (const { pod } of unrest) world.stuck.add(pod);
  await world.lab.releaseClaims();
  return { ...view, unrest };
}

export async function stillHolds(truth: Truth, world: World): Promise<boolean> {
  return fingerprint(await look(world)) === fingerprint(truth);
}

async function look({ lab, facts }: World): Promise<View> {
  const [containers, { items }, { podResources }] = await Promise.all([
    lab.containers(),
    lab.pods(),
    callOnce<{ podResources: ListedPod[] }>(lab.socket, lister, 'List').catch(() => ({ podResources: [] })),
  ]);
  function state<State>(name: Checkpoint): State | undefined {
    try {
      return JSON.parse(readFileSync(join(lab.hostRoot, 'var/lib/kubelet', CHECKPOINTS[name]), 'utf8'));
    } catch {
      return undefined; // deleted or corrupted
    }
  }
  return {
    containers: containers
      .filter(({ pod }) => !endsByItself(pod))
      // A privileged bystander has every device node, and none of them from the kubelet.
      .map((each) => ({ ...each, paths: [], env: {}, devices: each.pod.startsWith('bystander') ? [] : each.devices }))
      .sort((a, b) => a.id.localeCompare(b.id)),
    pods: items.map((pod) => ({ ...pod, metadata: { ...pod.metadata, managedFields: undefined } })),
    list: podResources,
    deviceState: state('devices'),
    cpuState: state('cpu'),
    memoryState: state('memory'),
    facts: structuredClone(facts),
  };
}

function fingerprint({ containers, pods, list }: View): string {
  const held = list.flatMap((pod) => [
    pod.name,
    ...pod.containers.flatMap((c) => c.devices.flatMap((d) => d.deviceIds)),
  ]);
  return JSON.stringify([
    containers.map(({ id, cpus }) => [id, cpus]),
    pods.map(({ metadata, status }) => [metadata.uid, status.phase, status.reason]),
    held.sort(),
  ]);
}

function unrestIn(view: View, world: World): Unrest[] {
  const wanted = [PLUGIN_POD, ...world.pods.keys()];
  const present = [
    ...view.pods.map(({ metadata }) => metadata.name),
    ...view.list.map(({ name }) => name),
    ...view.containers.map(({ pod }) => pod).filter((pod) => !view.facts.orphans.includes(pod)),
  ];
  return [...new Set([...wanted, ...present])].flatMap((pod) => {
    const why = wanted.includes(pod) ? whyBusy(pod, view) : whyNotGone(pod, view);
    return why ? [{ pod, why }] : [];
  });
}

function whyNotGone(name: string, view: View): string | undefined {
  if (!view.facts.unreleased.includes(name)) return 'is deleted, but still there';
  const deadline = Date.parse(podNamed(name, view)?.metadata.deletionTimestamp ?? '');
  return Date.now() < deadline + OVERDUE_MS ? 'is not overdue yet' : undefined;
}

function whyBusy(name: string, view: View): string | undefined {
  const { containers, list, cpuState, facts } = view;
  const pod = podNamed(name, view);
  const running = containers.filter((container) => container.pod === name);
  if (!pod) return 'is not in the API';
  if (hasEnded(pod)) return running.length > 0 ? 'has ended, but runs' : undefined;
  if (facts.toldToFinish.includes(name) || name.startsWith('short')) return 'has not finished';
  if (!list.some((listed) => listed.name === name)) return 'is not listed';

  const statuses = pod.status.containerStatuses ?? [];
  if (facts.blocked[name]) {
    const reason = facts.blocked[name] === 'cdi-missing' ? 'CreateContainerError' : 'ContainerCreating';
    return statuses[0]?.state.waiting?.reason === reason ? undefined : 'has not been tried';
  }
  if (pod.status.phase !== 'Running') return 'does not run';
  if (endsByItself(name)) return undefined;
  const reported = statuses.filter(({ containerID }) => running.some(({ id }) => containerID?.endsWith(id)));
  if (reported.length !== pod.spec.containers.length) return 'does not run';
  const isMoving = running.some(
    ({ uid, container, cpus }) => cpus !== (cpuState?.entries?.[uid]?.[container] ?? cpuState?.defaultCpuSet),
  );
  return isMoving ? 'is not on its CPUs yet' : undefined;
}
