// Device plugins that speak the real protocol about the made-up hardware of ../vendors.ts.
import { existsSync, rmSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServerWritableStream } from '@grpc/grpc-js';
import { DEVICE, NODE, PLUGIN_POD } from '../names.ts';
import { until } from '../until.ts';
import type { Vendor } from '../vendors.ts';
import { apiIfFound } from './api.ts';
import { runningContainerOf } from './container-history.ts';
import { callOnce, type Listener, loadService, serve } from './grpc.ts';
import { DEVICE_MANAGER_SOCKET } from './kubelet.ts';
import { HARDWARE } from './runtime.ts';

/** Real plugins take a moment to notice a new kubelet, which meanwhile admits pods without them. */
export const USUAL_PLUGIN_DELAY_MS = 1000;
/** The kubelet admits pods against its own copy of the Node, which trails the API server's. */
const NODE_CACHE_LAG_MS = 200;
/** Real plugins learn of a new kubelet by inotify, so some are back within 20 ms. */
const POLL_MS = 10;

interface Plugin extends Vendor {
  resource: string;
  isRemoved?: boolean;
  returnsWithPod?: boolean;
  /** When it noticed that it has to register. */
  noticedAt?: number;
  isRegistering?: boolean;
  listener?: Listener;
  /** The kubelet's ListAndWatch call. */
  watcher?: ServerWritableStream<unknown, object>;
}

interface Choice {
  available: string[];
  required: string[];
  size: number;
}

const plugins: Plugin[] = Object.entries(HARDWARE).map(([resource, vendor]) => ({ resource, ...vendor }));
const unhealthy = new Set<string>();
const newIds = new Map<string, string>();

const pluginService = loadService('deviceplugin', 'v1beta1.DevicePlugin');
const registrationService = loadService('deviceplugin', 'v1beta1.Registration');

let containerId: string | undefined;
let delayMs = USUAL_PLUGIN_DELAY_MS;
let allocateDelayMs = 0;
let allocatesInFlight = 0;

/** The plugins live and die with the plugin pod's container, as they would on a node. */
export async function runPlugins(): Promise<never> {
  while (true) {
    const running = runningContainerOf(PLUGIN_POD);
    if (running !== containerId) plugins.forEach(restart);
    containerId = running;
    for (const plugin of plugins) if (!plugin.isRegistering) void registerIfDue(plugin);
    await sleep(POLL_MS);
  }
}

function restart(plugin: Plugin): void {
  disconnect(plugin);
  if (plugin.returnsWithPod) plugin.isRemoved = plugin.returnsWithPod = false;
}

export function resetPlugins(only?: string[]): void {
  unhealthy.clear();
  newIds.clear();
  allocateDelayMs = 0;
  for (const plugin of plugins) {
    plugin.isRemoved = only !== undefined && !only.includes(plugin.resource);
    plugin.returnsWithPod = false;
  }
}

/** How long the plugins wait before they register with a new kubelet. */
export function setPluginDelay(ms: number): void {
  delayMs = ms;
}

/** How long the plugins take to answer Allocate. The kubelet admits no other pod meanwhile. */
export function setAllocateDelay(ms: number): void {
  allocateDelayMs = ms;
}

export function isAllocating(): boolean {
  return allocatesInFlight > 0;
}

/** The plugin dies, and stays away until `restorePlugin` or the next `reset()`. */
export function removePlugin(resource: string, { untilPodRestarts = false } = {}): void {
  const plugin = pluginOf(resource);
  plugin.returnsWithPod = untilPodRestarts;
  plugin.isRemoved = true;
  disconnect(plugin);
}

export async function restorePlugin(resource: string): Promise<void> {
  pluginOf(resource).isRemoved = false;
  await waitForPlugins();
}

function pluginOf(resource: string): Plugin {
  const plugin = plugins.find((candidate) => candidate.resource === resource);
  if (!plugin) throw new Error(`no plugin offers ${resource}`);
  return plugin;
}

export function setDeviceHealth(id: string, isHealthy: boolean): void {
  if (isHealthy) unhealthy.delete(id);
  else unhealthy.add(id);
  plugins.forEach(publish);
}

/** As a reboot can give a VF another address. */
export function renumberDevice(id: string, newId: string): void {
  newIds.set(id, newId);
  plugins.forEach(publish);
}

export async function restartPlugins(): Promise<void> {
  plugins.forEach(disconnect);
  await waitForPlugins();
}

/** Resolves once the plugins are registered, a new pod can get their devices, and the Node says so. */
export function waitForPlugins(): Promise<void> {
  return until('the device plugins', async () => {
    if (!(await areDevicesOnOffer())) return false;
    await sleep(NODE_CACHE_LAG_MS);
    return areDevicesOnOffer();
  });
}

async function areDevicesOnOffer(): Promise<boolean> {
  const present = plugins.filter(({ isRemoved }) => !isRemoved);
  if (!present.every(({ watcher }) => watcher && !watcher.cancelled)) return false;
  const offered = await allocatableOfNode();
  return present.every(({ resource, devices }) => {
    const healthy = Object.keys(devices).filter((id) => !unhealthy.has(id));
    return Number(offered[resource]) === healthy.length;
  });
}

/** After `removePlugin`: resolves once the Node has none of the resource. */
export function waitForWithdrawal(resource: string): Promise<void> {
  return until(`the Node to have no ${resource}`, async () => (await allocatableOfNode())[resource] === '0');
}

async function allocatableOfNode(): Promise<Record<string, string>> {
  const node = await apiIfFound<{ status: { allocatable?: Record<string, string> } }>('GET', `/api/v1/nodes/${NODE}`);
  return node?.status.allocatable ?? {};
}

async function registerIfDue(plugin: Plugin): Promise<void> {
  // A starting kubelet deletes every plugin's socket: that is the signal to register again.
  if (!containerId || plugin.isRemoved || existsSync(socketOf(plugin)) || !existsSync(DEVICE_MANAGER_SOCKET)) {
    plugin.noticedAt = undefined;
    return;
  }
  if (plugin.noticedAt === undefined) {
    plugin.noticedAt = performance.now();
    // Closing a server unlinks its socket's path, so that must be over before the next server listens.
    disconnect(plugin);
  }
  if (performance.now() - plugin.noticedAt < Math.max(delayMs, POLL_MS)) return;
  plugin.isRegistering = true;
  await register(plugin).catch(() => disconnect(plugin));
  plugin.isRegistering = false;
}

async function register(plugin: Plugin): Promise<void> {
  // With the lowest free ID, a forgotten device is always the one handed out again. DEVICE is left to the kubelet.
  const options = { prefers: plugin.resource !== DEVICE };
  plugin.listener = await serve(socketOf(plugin), [pluginService], {
    GetDevicePluginOptions: () => options,
    GetPreferredAllocation: ({ containers }: { containers: Choice[] }) => ({ containers: containers.map(lowestIds) }),
    ListAndWatch(call: ServerWritableStream<unknown, object>) {
      plugin.watcher = call;
      publish(plugin);
    },
    async Allocate({ containers }: { containers: { ids: string[] }[] }) {
      allocatesInFlight++;
      await sleep(allocateDelayMs);
      allocatesInFlight--;
      return { containers: containers.map(({ ids }) => plugin.allocate(ids)) };
    },
  });
  await callOnce(DEVICE_MANAGER_SOCKET, registrationService, 'Register', {
    version: 'v1beta1',
    endpoint: basename(socketOf(plugin)),
    resource: plugin.resource,
    options,
  });
}

function lowestIds({ available, required, size }: Choice): { ids: string[] } {
  return { ids: [...new Set([...required, ...available.sort()])].slice(0, size) };
}

function disconnect(plugin: Plugin): void {
  plugin.listener?.close();
  plugin.listener = undefined;
  plugin.watcher = undefined;
  rmSync(socketOf(plugin), { force: true });
}

function publish({ devices, watcher }: Plugin): void {
  watcher?.write({
    devices: Object.entries(devices).map(([id, numaNodes]) => ({
      id: newIds.get(id) ?? id,
      health: unhealthy.has(id) ? 'Unhealthy' : 'Healthy',
      topology: numaNodes.length > 0 ? { nodes: numaNodes.map((node) => ({ id: node })) } : null,
    })),
  });
}

function socketOf({ resource }: Plugin): string {
  return `${dirname(DEVICE_MANAGER_SOCKET)}/${resource.replace('/', '_')}.sock`;
}
