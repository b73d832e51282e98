// The node as the runtime, the API server and the kubelet's own record and log have it. Nothing of podres takes part.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '../e2e/lab/inside/api.ts';
import type { Sharing } from '../e2e/lab/inside/container-history.ts';
import type { Given } from '../e2e/lab/inside/runtime.ts';
import { CHECKPOINTS, type Checkpoint, DRIVER_POD, PLUGIN_POD } from '../e2e/lab/names.ts';
import type { ListedPod } from '../e2e/lab/pod-resources.ts';
import { type Add, type Facts, perform, type World, workloadOf } from './actions.ts';
import { asksFor, blockedBy, endsByItself, hasEnded, isStatic, isUnreleased, resourceOf, uidOf } from './harms.ts';
import { type Rejection, rejectionsSince } from './rejections.ts';

/** Longer than the default grace period, after which a pod that cannot be released is overdue. */
const PATIENCE_MS = 40_000;
const POLL_MS = 250;
/** After its deletion deadline, by when the kubelet has tried to release a pod's claim. */
const OVERDUE_MS = 3000;
/** A controller that makes so many rejected pods in one step would go on for ever. */
const MOST_REJECTIONS = 30;

/** By pod UID and container. */
type Entries<Entry> = { entries?: Record<string, Record<string, Entry>> };

export interface View {
  time: number;
  minor: number;
  /** Those that run, but for pods that end by themselves. */
  containers: Given[];
  pods: Pod[];
  list: ListedPod[];
  deviceState?: { Data: { PodDeviceEntries: { PodUID: string; ContainerName: string; DeviceIDs: object }[] | null } };
  cpuState?: Entries<string> & { defaultCpuSet: string };
  memoryState?: Entries<{ numaAffinity: number[] }[]>;
  /** Since the step before. */
  rejections: Rejection[];
  workloads: Add[];
  unfinishedJobs: string[];
  facts: Facts;
}

interface Unrest {
  workload: string;
  why: string;
}

export interface Truth extends View {
  /** What did not come to rest in time. */
  unrest: Unrest[];
}

/** What no single view shows of the time between two steps. */
export interface Happenings {
  /** With the pod as the API server last had it. A static pod that never ran has none. */
  rejections: (Rejection & { object?: Pod; hadRun: boolean })[];
  shared: Sharing[];
  /** Pods whose containers ran on after the API server had let go of them. */
  outlived: Pod[];
  /** Pods that have left the API server. A short job can come and go between two views. */
  removed: Pod[];
}

/** Waits until the controllers and the kubelet have done all that was asked, and nothing has changed for `quietMs`. */
export async function rest(world: World, since: number, quietMs: number, patienceMs = PATIENCE_MS): Promise<Truth> {
  const deadline = performance.now() + patienceMs;
  const isAtRest = (unrest: Unrest[]) => unrest.every(({ workload }) => world.stuck.has(workload));
  let quiet = { fingerprint: '', since: 0 };
  for (; ; await sleep(POLL_MS)) {
    const isLate = performance.now() > deadline;
    const partial = await look(world, since);
    await stopLoops(world, partial);
    // List makes the kubelet clean up, so it is called no more than needed.
    if (!isLate && !isAtRest(unrestIn(partial, world))) continue;
    const view = await withList(partial, world);
    const unrest = [...unrestIn(view, world), ...unrestInList(view)];
    if (fingerprint(view) !== quiet.fingerprint) quiet = { fingerprint: fingerprint(view), since: performance.now() };
    if (!isLate && !(isAtRest(unrest) && performance.now() - quiet.since >= quietMs)) continue;

    const live = view.pods.filter((pod) => !hasEnded(pod)).map(({ metadata }) => workloadOf(metadata.name));
    world.ended = new Set([...world.workloads.keys()].filter((name) => !live.includes(name)));
    for (const { workload } of unrest) if (world.workloads.has(workload)) world.stuck.add(workload);
    return { ...view, unrest };
  }
}

export async function stillHolds(truth: Truth, world: World, since: number): Promise<boolean> {
  return fingerprint(await withList(await look(world, since), world)) === fingerprint(truth);
}

export async function happenings({ lab }: World, since: number, { rejections }: View): Promise<Happenings> {
  const [pods, runs, shared] = await Promise.all([lab.podHistory(since), lab.containerHistory(), lab.sharedDevices()]);
  const runsOf = (pod: Pod) => runs.filter(({ uid }) => uid === uidOf(pod));
  return {
    rejections: rejections.map((rejection) => {
      // A StatefulSet's pods have one name, one after the other.
      const object = pods.find(
        ({ pod, removedAt }) => pod.metadata.name === rejection.pod && (removedAt ?? rejection.at) >= rejection.at,
      )?.pod;
      return {
        ...rejection,
        object,
        hadRun: !!object && runsOf(object).some(({ startedAt }) => startedAt < rejection.at),
      };
    }),
    shared: shared.filter(({ to }) => to === null || to > since),
    outlived: pods
      .filter(
        ({ pod, removedAt }) =>
          removedAt && runsOf(pod).some(({ finishedAt }) => !finishedAt || finishedAt > removedAt),
      )
      .map(({ pod }) => pod),
    removed: pods.flatMap(({ pod, removedAt }) => (removedAt && removedAt > since ? pod : [])),
  };
}

/** As an administrator would. */
async function stopLoops(world: World, { rejections }: View): Promise<void> {
  for (const name of [...world.workloads.keys()]) {
    const count = rejections.filter(({ pod }) => workloadOf(pod) === name).length;
    if (count >= MOST_REJECTIONS) await perform(world, { do: 'delete', name });
  }
}

async function look(world: World, since: number): Promise<View> {
  const { lab, facts, workloads } = world;
  const time = Date.now();
  const rejections = rejectionsSince(world, since).filter(({ at }) => at <= time);
  const [containers, { items }, unfinishedJobs] = await Promise.all([
    lab.containers(),
    lab.pods(),
    lab.unfinishedJobs(),
  ]);
  return {
    time,
    containers: containers
      .filter(({ pod }) => !endsByItself(pod))
      // A privileged bystander has every device node, and none of them from the kubelet.
      .map((each) => ({ ...each, paths: [], env: {}, devices: each.pod.startsWith('bystander') ? [] : each.devices }))
      .sort((a, b) => a.id.localeCompare(b.id)),
    pods: items.map((pod) => ({ ...pod, metadata: { ...pod.metadata, managedFields: undefined } })),
    list: [],
    ...checkpointsOf(world),
    rejections,
    minor: world.minor,
    workloads: [...workloads.values()],
    unfinishedJobs,
    facts: structuredClone(facts),
  };
}

async function withList(view: View, world: World): Promise<View> {
  const list = await world.lab.list().catch(() => []);
  return { ...view, list, ...checkpointsOf(world) };
}

function checkpointsOf({ lab }: World): Pick<View, 'deviceState' | 'cpuState' | 'memoryState'> {
  function state<State>(name: Checkpoint): State | undefined {
    try {
      return JSON.parse(readFileSync(join(lab.hostRoot, 'var/lib/kubelet', CHECKPOINTS[name]), 'utf8'));
    } catch {
      return undefined; // deleted or corrupted
    }
  }
  return { deviceState: state('devices'), cpuState: state('cpu'), memoryState: state('memory') };
}

function fingerprint({ containers, pods, list, rejections }: View): string {
  const held = list.flatMap((pod) => [
    pod.name,
    ...pod.containers.flatMap((c) => c.devices.flatMap((d) => d.deviceIds)),
  ]);
  return JSON.stringify([
    containers.map(({ id, cpus }) => [id, cpus]),
    pods.map(({ metadata, status }) => [metadata.uid, status.phase, status.reason]),
    held.sort(),
    rejections.length,
  ]);
}

function unrestOf(pod: string, why: string | undefined): Unrest[] {
  return why ? [{ workload: workloadOf(pod), why: `${pod} ${why}` }] : [];
}

function unrestIn(view: View, world: World): Unrest[] {
  const { pods, containers, facts } = view;
  const withoutPod = containers.filter(
    ({ pod, uid }) => !facts.orphans.includes(pod) && !pods.map(uidOf).includes(uid),
  );
  const system = [PLUGIN_POD, ...(world.minor >= 34 ? [DRIVER_POD] : [])];
  return [
    ...view.workloads.flatMap((workload) => unrestOf(workload.name, whyIncomplete(workload, view))),
    ...system.flatMap((name) =>
      unrestOf(name, containers.some(({ pod }) => pod.startsWith(name)) ? undefined : 'is away'),
    ),
    ...pods.flatMap((pod) => {
      const { name } = pod.metadata;
      const isWanted = world.workloads.has(workloadOf(name)) || system.some((prefix) => name.startsWith(prefix));
      const isGoing =
        !isWanted || pod.metadata.deletionTimestamp || (world.outdated.has(pod.metadata.uid) && !hasEnded(pod));
      return unrestOf(name, isGoing ? whyNotGone(pod, view) : whyBusy(pod, view));
    }),
    ...withoutPod.flatMap(({ pod }) => unrestOf(pod, 'is gone, but runs')),
  ];
}

function unrestInList({ list, pods, containers, facts }: View): Unrest[] {
  const [listed, inApi] = [list.map(({ name }) => name), pods.map(({ metadata }) => metadata.name)];
  const running = containers.map(({ pod }) => pod).filter((pod) => !facts.orphans.includes(pod));
  return [
    ...running.filter((pod) => !listed.includes(pod)).flatMap((pod) => unrestOf(pod, 'is not listed')),
    ...listed.filter((pod) => !inApi.includes(pod)).flatMap((pod) => unrestOf(pod, 'is gone, but listed')),
  ];
}

function whyIncomplete({ kind, name, options }: Add, { pods, unfinishedJobs }: View): string | undefined {
  const own = pods.filter(({ metadata }) => workloadOf(metadata.name) === name);
  if (kind === 'Pod') return own.length === 0 ? 'is not in the API' : undefined;
  if (kind === 'Job' && !unfinishedJobs.includes(name)) {
    const hasTtl = 'ttlSecondsAfterFinished' in (options.workloadSpec ?? {});
    return hasTtl && own.length > 0 ? 'has outlived its TTL' : undefined;
  }
  return own.filter((pod) => !hasEnded(pod)).length === (options.replicas ?? 1)
    ? undefined
    : 'has too few or too many pods';
}

function whyNotGone(pod: Pod, view: View): string | undefined {
  if (!isUnreleased(pod, view)) return 'is deleted, but still there';
  return view.time < Date.parse(pod.metadata.deletionTimestamp ?? '') + OVERDUE_MS ? 'is not overdue yet' : undefined;
}

function whyBusy(pod: Pod, view: View): string | undefined {
  const { containers, cpuState, facts } = view;
  const { metadata, spec, status } = pod;
  const running = containers.filter(({ uid }) => uid === uidOf(pod));
  if (hasEnded(pod)) return running.length > 0 ? 'has ended, but runs' : undefined;
  if (metadata.uid in facts.finishedAt || metadata.name.startsWith('short')) return 'has not finished';
  if (!spec.nodeName) {
    const isRefused = status.conditions?.some(({ type, status }) => type === 'PodScheduled' && status === 'False');
    const isShort = [...facts.deadPlugins, ...facts.unhealthy.map(resourceOf)].some((resource) =>
      asksFor(pod, resource),
    );
    return isRefused && isShort ? undefined : 'is not scheduled';
  }
  if (view.rejections.some(({ pod }) => pod === metadata.name) && isStatic(pod)) {
    // Its mirror pod goes on saying Running.
    return running.length > 0 ? 'was rejected, but runs' : undefined;
  }

  const statuses = status.containerStatuses ?? [];
  if (blockedBy(pod, view)) return statuses[0]?.state.waiting ? undefined : 'has not been tried';
  if (status.phase !== 'Running') return 'does not run';
  if (endsByItself(metadata.name)) return undefined;
  const reported = statuses.filter(({ containerID }) => running.some(({ id }) => containerID?.endsWith(id)));
  if (reported.length !== spec.containers.length) return 'does not run';
  const isMoving = running.some(
    ({ uid, container, cpus }) => cpus !== (cpuState?.entries?.[uid]?.[container] ?? cpuState?.defaultCpuSet),
  );
  return isMoving ? 'is not on its CPUs yet' : undefined;
}
