// What can happen to a node. An action is plain data, so that a history can be saved and played again.
import { statSync } from 'node:fs';
import type { DraFault } from '../e2e/lab/inside/dra.ts';
import type { PodOptions } from '../e2e/lab/inside/pod-manifest.ts';
import type { Lab } from '../e2e/lab/lab.ts';
import { type Checkpoint, NODE } from '../e2e/lab/names.ts';
import { holdsWithin } from '../e2e/lab/until.ts';

export interface Add {
  do: 'add';
  name: string;
  options: PodOptions;
}

export interface Restart {
  do: 'restart';
  pluginDelayMs: number;
  whileDown?: Action[];
  remove?: Checkpoint;
  corrupt?: Checkpoint;
}

export type Action =
  | Add
  | Restart
  | { do: 'delete'; name: string; graceSeconds: number }
  | { do: 'recreate'; name: string }
  | { do: 'force-delete'; name: string }
  | { do: 'finish'; name: string; code: number }
  | { do: 'crash'; name: string }
  | { do: 'reregister' }
  | { do: 'reboot'; pluginDelayMs: number }
  | { do: 'health'; id: string; isHealthy: boolean }
  | { do: 'plugin'; resource: string; isUp: boolean }
  | { do: 'driver'; fault: DraFault | null }
  /** The pod's container then crashes, and cannot be created again. */
  | { do: 'lose-cdi-file'; name: string };

/** What the actions so far have done to the node. Pods go by the name that the kubelet lists. */
export interface Facts {
  toldToFinish: string[];
  /** Force-deleted while they ran. */
  orphans: string[];
  unhealthy: string[];
  deadPlugins: string[];
  driverFault: DraFault | null;
  /** Pods that cannot start, with podres's name for the cause. */
  blocked: Record<string, string>;
  /** Deleted while the driver could not release their claim. */
  unreleased: string[];
}

export interface World {
  lab: Lab;
  minor: number;
  pods: Map<string, Add>;
  facts: Facts;
  /** As last seen. A static pod that was refused runs again after the next restart. */
  ended: Set<string>;
  /** Did not come to rest in time, and are not waited for again. */
  stuck: Set<string>;
  /** A second crash under one kubelet would sit in back-off. */
  crashed: Set<string>;
  /** Where each start begins in the kubelet's log. */
  logOffsets: number[];
}

export function newWorld(lab: Lab, minor: number): World {
  return {
    lab,
    minor,
    pods: new Map(),
    facts: {
      toldToFinish: [],
      orphans: [],
      unhealthy: [],
      deadPlugins: [],
      driverFault: null,
      blocked: {},
      unreleased: [],
    },
    ended: new Set(),
    stuck: new Set(),
    crashed: new Set(),
    logOffsets: [0],
  };
}

const without = (items: string[], unwanted: string) => items.filter((item) => item !== unwanted);

/** Resolves before the kubelet has dealt with it: see `rest`. */
export async function perform(world: World, action: Action): Promise<void> {
  const { lab, facts } = world;
  switch (action.do) {
    case 'add':
      world.pods.set(action.options.static ? `${action.name}-${NODE}` : action.name, action);
      if (action.options.claim && facts.driverFault === 'unregistered')
        facts.blocked[action.name] = 'driver-unregistered';
      if (action.options.claim && facts.driverFault === 'refuses-prepare')
        facts.blocked[action.name] = 'prepare-failed';
      return lab.addPod(action.name, action.options);
    case 'delete':
      return remove(world, action.name, action.graceSeconds);
    case 'recreate':
      return recreate(world, action.name);
    case 'force-delete':
      world.pods.delete(action.name);
      facts.orphans.push(action.name);
      return lab.forceDeletePod(action.name);
    case 'finish':
      if (await runs(lab, action.name)) {
        if (world.pods.has(action.name)) facts.toldToFinish.push(action.name);
        await lab.exitContainers(action.name, action.code);
      }
      facts.orphans = without(facts.orphans, action.name);
      return;
    case 'crash':
      world.crashed.add(action.name);
      if (await runs(lab, action.name)) await lab.restartContainers(action.name, 'main');
      return;
    case 'reregister':
      return lab.restartPlugins();
    case 'restart':
      return restart(world, action);
    case 'reboot':
      await beforeStart(world, action.pluginDelayMs);
      await lab.reboot();
      return lab.waitForPlugins();
    case 'health':
      facts.unhealthy = action.isHealthy ? without(facts.unhealthy, action.id) : [...facts.unhealthy, action.id];
      await lab.setDeviceHealth(action.id, action.isHealthy);
      return lab.waitForPlugins();
    case 'plugin':
      facts.deadPlugins = action.isUp
        ? without(facts.deadPlugins, action.resource)
        : [...facts.deadPlugins, action.resource];
      return action.isUp ? lab.restorePlugin(action.resource) : lab.removePlugin(action.resource);
    case 'driver':
      Object.assign(facts, { driverFault: action.fault, blocked: {}, unreleased: [] });
      return lab.setDraFault(action.fault);
    case 'lose-cdi-file':
      if (!(await runs(lab, action.name))) return;
      facts.blocked[action.name] = 'cdi-missing';
      await lab.loseCdiFile();
      return lab.exitContainers(action.name, 1);
  }
}

async function runs(lab: Lab, name: string): Promise<boolean> {
  return (await lab.containers()).some(({ pod }) => pod === name);
}

function remove({ lab, facts, pods, stuck, crashed }: World, name: string, graceSeconds: number): Promise<void> {
  if (pods.get(name)?.options.claim && facts.driverFault === 'refuses-unprepare') facts.unreleased.push(name);
  for (const names of [pods, stuck, crashed]) names.delete(name);
  facts.toldToFinish = without(facts.toldToFinish, name);
  delete facts.blocked[name];
  return lab.requestDeletion(name, graceSeconds);
}

/** As a StatefulSet does: the moment the API server has let go of the old pod. */
async function recreate(world: World, name: string): Promise<void> {
  const again = world.pods.get(name);
  await remove(world, name, 5);
  const isGone = async () => (await world.lab.pods()).items.every(({ metadata }) => metadata.name !== name);
  if (!again || !(await holdsWithin(30_000, 100, isGone))) return;
  await world.lab.releaseClaims();
  await perform(world, again);
}

async function beforeStart({ lab, crashed, logOffsets }: World, pluginDelayMs: number): Promise<void> {
  crashed.clear();
  logOffsets.push(statSync(lab.kubeletLog).size);
  await lab.setPluginDelay(pluginDelayMs);
}

async function restart(world: World, { pluginDelayMs, whileDown = [], remove, corrupt }: Restart): Promise<void> {
  const { lab } = world;
  await lab.stopKubelet();
  await beforeStart(world, pluginDelayMs);
  for (const action of whileDown) await perform(world, action);
  if (remove) await lab.deleteCheckpoint(remove);
  if (corrupt) await lab.corruptCheckpoint(corrupt);
  if (!(await lab.tryStartKubelet())) {
    // As its log advises.
    for (const name of corrupt ? [corrupt] : (['cpu', 'memory'] as const)) await lab.deleteCheckpoint(name);
    await lab.startKubelet();
  }
  await lab.waitForPlugins();
}

export function startsKubelet(action: Action): boolean {
  return action.do === 'restart' || action.do === 'reboot';
}

/** `restart(pluginDelayMs=0, finish(device3, code=1))`. */
export function describe(action: Action): string {
  const details = Object.entries(action).flatMap(([key, value]) => {
    if (key === 'do' || key === 'options') return [];
    if (key === 'whileDown') return value.map(describe);
    return key === 'name' ? value : `${key}=${value}`;
  });
  return `${action.do}(${details.join(', ')})`;
}
