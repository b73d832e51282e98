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
import type { World } from './actions.ts';
import { type Harm, harmsOf, hasEnded } from './harms.ts';

const PATIENCE_MS = 20_000;
const POLL_MS = 200;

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
  /** Those that run. */
  containers: Given[];
  pods: Pod[];
  list: ListedPod[];
  deviceState?: { Data: { PodDeviceEntries: { PodUID: string; ContainerName: string; DeviceIDs: object }[] | null } };
  cpuState?: Entries<string>;
  memoryState?: Entries<{ numaAffinity: number[] }[]>;
  unhealthy: string[];
  orphans: string[];
}

interface Unrest {
  pod: string;
  why: string;
}

export interface Truth extends View {
  harms: Harm[];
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
  return { ...view, harms: harmsOf(view, world.minor), unrest };
}

export async function stillHolds(truth: Truth, world: World): Promise<boolean> {
  return fingerprint(await look(world)) === fingerprint(truth);
}

async function look({ lab, unhealthy, orphans }: World): Promise<View> {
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
    containers,
    pods: items,
    list: podResources,
    deviceState: state('devices'),
    cpuState: state('cpu'),
    memoryState: state('memory'),
    unhealthy: [...unhealthy],
    orphans: [...orphans],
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
    ...view.containers.map(({ pod }) => pod).filter((pod) => !world.orphans.has(pod)),
  ];
  return [...new Set([...wanted, ...present])].flatMap((pod) => {
    const why = wanted.includes(pod) ? whyBusy(pod, view, world) : 'is deleted, but still there';
    return why ? [{ pod, why }] : [];
  });
}

function whyBusy(name: string, { pods, containers, list, cpuState }: View, world: World): string | undefined {
  const pod = pods.find(({ metadata }) => metadata.name === name);
  const running = containers.filter((container) => container.pod === name);
  if (!pod) return 'is not in the API';
  if (hasEnded(pod)) return running.length > 0 ? 'has ended, but runs' : undefined;
  if (world.toldToFinish.has(name)) return 'has not finished';
  if (!list.some((listed) => listed.name === name)) return 'is not listed';

  const reported = pod.status.containerStatuses?.filter(({ containerID }) =>
    running.some(({ id }) => containerID?.endsWith(id)),
  );
  if (pod.status.phase !== 'Running' || reported?.length !== pod.spec.containers.length) return 'does not run';
  const isMoving = running.some(({ uid, container, cpus }) => (cpuState?.entries?.[uid]?.[container] ?? cpus) !== cpus);
  return isMoving ? 'is not on its CPUs yet' : undefined;
}
