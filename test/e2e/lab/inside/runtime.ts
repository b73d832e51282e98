// What the lab asks of a runtime, be it the stand-in or containerd.
import { until } from '../until.ts';
import { EXAMPLES, VENDORS } from '../vendors.ts';
import { containerd } from './containerd.ts';
import { ContainerState, type Entry } from './containers.ts';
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

export interface Runtime {
  start(): Promise<void>;
  list(): Promise<Entry[]>;
  lookInside(id: string): Promise<Inside>;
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
    .map(({ id, labels }) => ({
      id,
      pod: labels['io.kubernetes.pod.name'] ?? '',
      uid: labels['io.kubernetes.pod.uid'] ?? '',
      container: labels['io.kubernetes.container.name'] ?? '',
    }))
    .filter(({ pod }) => ofPod === undefined || pod === ofPod);
}

export async function givenTo(container: RunningContainer): Promise<Given> {
  const inside = await runtime.lookInside(container.id);
  const marks = new Set([...inside.paths, ...Object.values(inside.env).flatMap((value) => value.split(','))]);
  const devices = Object.values(HARDWARE).flatMap(({ devices, markOf }) =>
    Object.keys(devices).filter((id) => markOf && marks.has(markOf(id))),
  );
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
