// Extracts the devices from a plugin's Allocate response or a container's configuration, and drops all else.
import { sortedText } from '../../model/collections.ts';
import type { DeviceRefs } from '../../model/schema/runtime.ts';
import { CDI_NAME, VENDORS, type Vendor, withoutMigParents } from '../../model/vendors.ts';

export type Pair = [key: string, value: string];

export interface Settings {
  /** In order: a variable can be there several times. */
  env: Pair[];
  /** Paths in the container. */
  mounts: string[];
  nodes: string[];
  annotations: Pair[];
  cdiNames: string[];
}

const ALL = 'all';
const NUMBERED_NODE = /\/dev\/[\w./:-]{0,64}\d$/;
/** NVIDIA's plugin can be given another prefix. */
const CDI_ANNOTATION = /^cdi\.k8s\.io\/|\/nvidia-device-plugin_/;

function namesIn({ env, mounts, annotations, cdiNames }: Settings): [name: string, vendor: Vendor | null][] {
  const found: [string, Vendor | null][] = [];
  const cdi = [...cdiNames];
  for (const [key, value] of annotations)
    if (CDI_ANNOTATION.test(key)) for (const name of value.split(',')) cdi.push(name);
  for (const name of cdi) {
    const vendor = VENDORS.find((each) => each.cdi?.test(name)) ?? null;
    if (CDI_NAME.test(name)) found.push([vendor?.cdi?.exec(name)?.[1] ?? name, vendor]);
  }
  // The last value of each variable wins.
  const values = new Map<string, [string, Vendor]>();
  for (const vendor of VENDORS) {
    const { variable, mount } = vendor;
    if (variable) for (const pair of env) if (variable.test(pair[0])) values.set(pair[0], [pair[1], vendor]);
    if (mount) for (const path of mounts) if (mount.test(path)) found.push([path.replace(mount, '$1'), vendor]);
  }
  for (const [value, vendor] of values.values()) for (const name of value.split(',')) found.push([name, vendor]);
  return found;
}

/** Nodes without a number, such as `/dev/kfd`, are shared by all. A plugin may put a driver root before /dev. */
export function numberedNodes(paths: string[]): string[] {
  return sortedText(paths.flatMap((path) => NUMBERED_NODE.exec(path)?.[0] ?? []));
}

export function deviceRefsOf(settings: Settings): DeviceRefs {
  // A container that widens its plugin's list to `all` still has the devices of that list.
  const env = settings.env.filter((pair) => pair[1] !== ALL);
  const names = namesIn({ ...settings, env })
    // A CDI name of no known vendor may be a DRA driver's.
    .filter(([name, vendor]) => vendor === null || vendor.name?.test(name))
    .map(([name]) => name);
  return { deviceNodes: withoutMigParents(numberedNodes(settings.nodes)), deviceNames: sortedText(names) };
}

export function asksForAll(settings: Settings): boolean {
  return namesIn(settings).some(([name]) => name === ALL);
}
