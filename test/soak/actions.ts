// What can happen to a node. An action is plain data, so that a history can be saved and played again.
import type { PodOptions } from '../e2e/lab/inside/pod-manifest.ts';
import type { Lab } from '../e2e/lab/lab.ts';
import { type Checkpoint, NODE } from '../e2e/lab/names.ts';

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
  | { do: 'force-delete'; name: string }
  | { do: 'finish'; name: string; code: number }
  | { do: 'crash'; name: string }
  | { do: 'reregister' }
  | { do: 'reboot' }
  | { do: 'health'; id: string; isHealthy: boolean };

/** What the actions so far have asked for. Pods go by the name that the kubelet lists. */
export interface World {
  lab: Lab;
  minor: number;
  pods: Map<string, Add>;
  toldToFinish: Set<string>;
  /** As last seen. A static pod that was refused runs again after the next restart. */
  ended: Set<string>;
  /** Did not come to rest in time, and are not waited for again. */
  stuck: Set<string>;
  /** Force-deleted, and still running. */
  orphans: Set<string>;
  /** A second crash under one kubelet would sit in back-off. */
  crashed: Set<string>;
  unhealthy: Set<string>;
}

export function newWorld(lab: Lab, minor: number): World {
  return {
    lab,
    minor,
    pods: new Map(),
    toldToFinish: new Set(),
    ended: new Set(),
    stuck: new Set(),
    orphans: new Set(),
    crashed: new Set(),
    unhealthy: new Set(),
  };
}

/** Resolves before the kubelet has dealt with it: see `rest`. */
export async function perform(world: World, action: Action): Promise<void> {
  const { lab } = world;
  switch (action.do) {
    case 'add':
      world.pods.set(action.options.static ? `${action.name}-${NODE}` : action.name, action);
      return lab.addPod(action.name, action.options);
    case 'delete':
      for (const names of [world.pods, world.toldToFinish, world.stuck, world.crashed]) names.delete(action.name);
      return lab.requestDeletion(action.name, action.graceSeconds);
    case 'force-delete':
      world.pods.delete(action.name);
      world.orphans.add(action.name);
      return lab.forceDeletePod(action.name);
    case 'finish':
      if (!world.orphans.delete(action.name)) world.toldToFinish.add(action.name);
      return lab.exitContainers(action.name, action.code);
    case 'crash':
      world.crashed.add(action.name);
      return lab.restartContainers(action.name, 'main');
    case 'reregister':
      return lab.restartPlugins();
    case 'restart':
      return restart(world, action);
    case 'reboot':
      world.crashed.clear();
      await lab.reboot();
      return lab.waitForPlugins();
    case 'health':
      if (action.isHealthy) world.unhealthy.delete(action.id);
      else world.unhealthy.add(action.id);
      await lab.setDeviceHealth(action.id, action.isHealthy);
      return lab.waitForPlugins();
  }
}

async function restart(world: World, { pluginDelayMs, whileDown = [], remove, corrupt }: Restart): Promise<void> {
  const { lab } = world;
  world.crashed.clear();
  await lab.setPluginDelay(pluginDelayMs);
  await lab.stopKubelet();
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
