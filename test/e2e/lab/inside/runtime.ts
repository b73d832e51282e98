// What the lab asks of a runtime, be it the stand-in or containerd.
import { until } from '../until.ts';
import { DRA_DRIVERS, EXAMPLES, VENDORS } from '../vendors.ts';
import { containerd } from './containerd.ts';
import { type Container, ContainerState, type Entry } from './containers.ts';
import { RUNTIME } from './settings.ts';
import { standIn } from './stand-in.ts';

interface Inside {
  env: Record<string, string>;
  /** Device nodes and mount points. */
  paths: string[];
  /** The CDI names and the cpuset are the runtime's word. */
  cdi: string[];
  cpus: string;
  mems: string;
}

/** From the container's spec, so it is also known of one that has ended. Times are in nanoseconds. */
export interface Status
  extends Pick<Inside, 'env' | 'paths'>,
    Pick<Container, 'startedAt' | 'finishedAt' | 'exitCode'> {}

export interface Runtime {
  start(): Promise<void>;
  list(): Promise<Entry[]>;
  lookInside(id: string): Promise<Inside>;
  statusOf(id: string): Promise<Status>;
  exit(id: string, code: number): Promise<void>;
  /** Stops everything, but keeps it on the books. */
  powerOff(): Promise<void>;
  forgetEverything(): Promise<void>;
}

export interface RunningContainer {
  id: string;
  pod: string;
  uid: string;
  container: string;
}

/** What a container really has: the truth to hold a pod-resources answer against. */
export interface Given extends RunningContainer, Inside {
  /** The IDs of its exclusive devices, sorted. */
  devices: string[];
}

export const runtime = RUNTIME === 'containerd' ? containerd : standIn;
export const HARDWARE = RUNTIME === 'containerd' ? { ...EXAMPLES, ...VENDORS } : EXAMPLES;

export async function runningContainers(ofPod?: string): Promise<RunningContainer[]> {
  return (await runtime.list())
    .filter(({ state }) => state === ContainerState.running)
    .map(identityOf)
    .filter(({ pod }) => ofPod === undefined || pod === ofPod);
}

export function identityOf({ id, labels }: Entry): RunningContainer {
  return {
    id,
    pod: labels['io.kubernetes.pod.name'] ?? '',
    uid: labels['io.kubernetes.pod.uid'] ?? '',
    container: labels['io.kubernetes.container.name'] ?? '',
  };
}

function pluginDevicesIn(env: Record<string, string>, paths: string[]): string[] {
  const marks = new Set([...paths, ...Object.values(env).flatMap((value) => value.split(','))]);
  return Object.values(HARDWARE).flatMap(({ devices, markOf }) =>
    Object.keys(devices).filter((id) => markOf && marks.has(markOf(id))),
  );
}

/** A GPU that a plugin offers too goes by the plugin's ID, and any other DRA device by its name. */
export function devicesMarkedBy(env: Record<string, string>, paths: string[]): string[] {
  const claimed = Object.values(DRA_DRIVERS)
    .flatMap(({ devices }) => devices)
    .filter(({ node }) => paths.includes(node.path))
    .map(({ name, uuid }) => (uuid.startsWith('GPU-') ? uuid : name));
  return [...new Set([...pluginDevicesIn(env, paths), ...claimed])].sort();
}

export async function givenTo(container: RunningContainer): Promise<Given> {
  const inside = await runtime.lookInside(container.id);
  const devices = pluginDevicesIn(inside.env, inside.paths);
  return { ...container, ...inside, cdi: inside.cdi.sort(), devices: devices.sort() };
}

/** Looks again if a container ends meanwhile. */
export async function givenToAll(): Promise<Given[]> {
  let all: Given[] | undefined;
  await until('a look inside every container', async () => {
    all = await Promise.all((await runningContainers()).map(givenTo)).catch(() => undefined);
    return all !== undefined;
  });
  return all ?? [];
}
