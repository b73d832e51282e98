// What can happen to a node. An action is plain data, so that a history can be saved and played again.
// Actions name workloads. A controller chooses its pods' names, which all begin with the workload's and a dash.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DraFault } from '../e2e/lab/inside/dra.ts';
import type { WorkloadKind, WorkloadOptions } from '../e2e/lab/inside/workloads.ts';
import type { Lab } from '../e2e/lab/lab.ts';
import { type Checkpoint, PLUGIN_POD } from '../e2e/lab/names.ts';
import { until } from '../e2e/lab/until.ts';

/** For this long after a kubelet's start, a plugin or DRA driver that is not registered may only be late. */
const REGISTRATION_MS = 15_000;

export interface Add {
  do: 'add';
  /** `Pod` is one without a controller. */
  kind: WorkloadKind | 'Pod';
  name: string;
  options: WorkloadOptions;
}

interface Delays {
  pluginDelayMs: number;
  sliceDelayMs: number;
}

export interface Restart extends Delays {
  do: 'restart';
  whileDown?: Action[];
  /** Done as soon as the plugins are back. */
  justAfter?: Action;
  remove?: Checkpoint;
  corrupt?: Checkpoint;
}

export type Action =
  | Add
  | Restart
  | ({ do: 'reboot' } & Delays)
  /** The workload and its pods. */
  | { do: 'delete'; name: string }
  /** One pod, which its controller replaces. */
  | { do: 'delete-pod'; name: string; graceSeconds: number }
  | { do: 'roll-out'; name: string }
  | { do: 'force-delete'; name: string }
  | { do: 'stop-orphans' }
  | { do: 'finish'; name: string; code: number }
  | { do: 'crash'; name: string }
  /** The plugins register again, in their old pod or in a new one. */
  | { do: 'reregister' | 'replace-plugins'; pluginDelayMs: number }
  /** Edits the configuration, which the next kubelet reads. */
  | { do: 'full-pcpus-only'; isOn: boolean }
  | { do: 'health'; id: string; isHealthy: boolean }
  | { do: 'plugin'; resource: string; isUp: boolean }
  | { do: 'driver'; fault: DraFault | null }
  /** The pod's container then crashes, and cannot be created again. */
  | { do: 'lose-cdi-file'; name: string };

/** What the actions so far have done to the node. */
export interface Facts {
  /** By pod UID, when a job's container was told to exit. */
  finishedAt: Record<string, number>;
  /** The names of pods that were force-deleted while they ran. */
  orphans: string[];
  unhealthy: string[];
  deadPlugins: string[];
  driverFault: DraFault | null;
}

export interface World {
  lab: Lab;
  minor: number;
  workloads: Map<string, Add>;
  facts: Facts;
  /** Workloads with no live pod, as last seen. */
  ended: Set<string>;
  /** Workloads that did not come to rest in time, and are not waited for again. */
  stuck: Set<string>;
  /** A second crash under one kubelet would sit in back-off. */
  crashed: Set<string>;
  /** The UIDs of pods that a controller has yet to replace. */
  outdated: Set<string>;
  /** Where each start begins in the kubelet's log. */
  logOffsets: number[];
  /** When the kubelet last came back. */
  startedAt: number;
}

export function newWorld(lab: Lab, minor: number): World {
  return {
    lab,
    minor,
    workloads: new Map(),
    facts: { finishedAt: {}, orphans: [], unhealthy: [], deadPlugins: [], driverFault: null },
    ended: new Set(),
    stuck: new Set(),
    crashed: new Set(),
    outdated: new Set(),
    logOffsets: [0],
    startedAt: Date.now(),
  };
}

export function workloadOf(pod: string): string {
  return pod.replace(/-.*/, '');
}

const withOnly = (items: string[], item: string, isIn: boolean) => [
  ...items.filter((other) => other !== item),
  ...(isIn ? [item] : []),
];

/** Resolves before the controllers and the kubelet have dealt with it: see `rest`. */
export async function perform(world: World, action: Action): Promise<void> {
  const { lab, facts } = world;
  switch (action.do) {
    case 'add':
      world.workloads.set(action.name, action);
      if (action.kind === 'Pod') return lab.addPod(action.name, { scheduled: true, ...action.options });
      return lab.addWorkload(action.kind, action.name, action.options);
    case 'delete':
      return remove(world, action.name);
    case 'delete-pod':
      return withRunning(world, action.name, ({ pod, uid }) => {
        world.outdated.add(uid);
        return lab.requestDeletion(pod, action.graceSeconds);
      });
    case 'roll-out':
      return rollOut(world, action.name);
    case 'force-delete':
      return withRunning(world, action.name, ({ pod }) => {
        if (pod === action.name) world.workloads.delete(pod);
        facts.orphans.push(pod);
        return lab.forceDeletePod(pod);
      });
    case 'stop-orphans':
      for (const { pod } of await lab.containers()) if (facts.orphans.includes(pod)) await lab.exitContainers(pod, 0);
      facts.orphans = [];
      return;
    case 'finish':
      return withRunning(world, action.name, async ({ pod, uid }) => {
        facts.finishedAt[uid] = Date.now();
        // A kubelet that has rejected the pod may stop it first.
        await lab.exitContainers(pod, action.code).catch(() => {});
      });
    case 'crash':
      world.crashed.add(action.name);
      return withRunning(world, action.name, ({ pod }) => lab.restartContainers(pod, 'main'));
    case 'reregister':
      await lab.setPluginDelay(action.pluginDelayMs);
      return lab.restartPlugins();
    case 'replace-plugins':
      await lab.setPluginDelay(action.pluginDelayMs);
      return replacePlugins(lab);
    case 'restart':
      return restart(world, action);
    case 'reboot':
      await beforeStart(world, action);
      await lab.reboot();
      world.startedAt = Date.now();
      return lab.waitForPlugins();
    case 'full-pcpus-only':
      return lab.editKubeletConfig({ cpuManagerPolicyOptions: { 'full-pcpus-only': String(action.isOn) } });
    case 'health':
      facts.unhealthy = withOnly(facts.unhealthy, action.id, !action.isHealthy);
      await lab.setDeviceHealth(action.id, action.isHealthy);
      return lab.waitForPlugins();
    case 'plugin':
      facts.deadPlugins = withOnly(facts.deadPlugins, action.resource, !action.isUp);
      await lab.setPluginDelay(0);
      if (action.isUp) return lab.restorePlugin(action.resource);
      await pastRegistration(world);
      await lab.removePlugin(action.resource);
      return lab.waitForWithdrawal(action.resource);
    case 'driver':
      if (action.fault === 'unregistered') await pastRegistration(world);
      facts.driverFault = action.fault;
      return lab.setDraFault(action.fault);
    case 'lose-cdi-file':
      return withRunning(world, action.name, async ({ pod }) => {
        await lab.loseCdiFile();
        await lab.exitContainers(pod, 1);
      });
  }
}

function pastRegistration({ startedAt }: World): Promise<void> {
  return sleep(Math.max(0, startedAt + REGISTRATION_MS - Date.now()));
}

/** Does nothing if no pod of the workload runs. */
async function withRunning(
  { lab }: World,
  workload: string,
  act: (container: { pod: string; uid: string }) => Promise<void>,
): Promise<void> {
  const container = (await lab.containers()).find(({ pod }) => workloadOf(pod) === workload);
  if (container) await act(container);
}

async function remove({ lab, workloads, stuck, crashed }: World, name: string): Promise<void> {
  const kind = workloads.get(name)?.kind;
  for (const names of [workloads, stuck, crashed]) names.delete(name);
  if (kind === 'Pod') await lab.requestDeletion(name, 2);
  else if (kind) await lab.deleteWorkload(kind, name);
}

async function rollOut({ lab, workloads, outdated }: World, name: string): Promise<void> {
  const kind = workloads.get(name)?.kind;
  if (kind !== 'Deployment' && kind !== 'StatefulSet' && kind !== 'DaemonSet') return;
  for (const { metadata, status } of await lab.podsOf(name)) if (status.phase === 'Running') outdated.add(metadata.uid);
  await lab.rollOut(kind, name);
}

async function replacePlugins(lab: Lab): Promise<void> {
  const containerOf = async () => (await lab.containers()).find(({ pod }) => pod.startsWith(PLUGIN_POD))?.id;
  const old = await containerOf();
  await lab.rollOut('DaemonSet', PLUGIN_POD);
  await until("the plugins' new pod", async () => ((await containerOf()) ?? old) !== old);
  await lab.waitForPlugins();
}

async function beforeStart({ lab, crashed, logOffsets }: World, delays: Delays): Promise<void> {
  crashed.clear();
  logOffsets.push(statSync(lab.kubeletLog).size);
  await lab.setPluginDelay(delays.pluginDelayMs);
  await lab.setSliceDelay(delays.sliceDelayMs);
}

async function restart(world: World, action: Restart): Promise<void> {
  const { lab } = world;
  const { whileDown = [], justAfter, remove, corrupt } = action;
  await lab.stopKubelet();
  await beforeStart(world, action);
  for (const meanwhile of whileDown) await perform(world, meanwhile);
  if (remove) await lab.deleteCheckpoint(remove);
  if (corrupt) await lab.corruptCheckpoint(corrupt);
  if (!(await lab.tryStartKubelet())) {
    // As its log advises.
    for (const name of corrupt ? [corrupt] : (['cpu', 'memory'] as const)) await lab.deleteCheckpoint(name);
    await lab.startKubelet();
  }
  world.startedAt = Date.now();
  await lab.waitForPlugins();
  if (justAfter) await perform(world, justAfter);
}

export function startsKubelet(action: Action): boolean {
  return action.do === 'restart' || action.do === 'reboot';
}

/** `restart(pluginDelayMs=20, finish(job3, code=1))`. */
export function describe(action: Action): string {
  const details = Object.entries(action).flatMap(([key, value]) => {
    if (key === 'do' || key === 'options' || value === undefined) return [];
    if (key === 'whileDown' || key === 'justAfter') return `${key}=${[value].flat().map(describe)}`;
    return key === 'name' || key === 'kind' ? value : `${key}=${value}`;
  });
  return `${action.do}(${details.join(', ')})`;
}
