// Device plugins that speak the real protocol about made-up hardware.
import { existsSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServerWritableStream } from '@grpc/grpc-js';
import { DEVICE, GPU, NODE } from '../names.ts';
import { until } from '../until.ts';
import { apiIfFound } from './api.ts';
import { containerEvents } from './containers.ts';
import { callOnce, type Listener, loadService, serve } from './grpc.ts';
import { KUBELET_ROOT } from './settings.ts';

export const DEVICE_PLUGIN_DIR = `${KUBELET_ROOT}/device-plugins`;
export const PLUGIN_IMAGE = 'lab/device-plugin:1';
/** A container is told its devices in one variable for each resource. */
export const DEVICES_VARIABLE_PREFIX = 'LAB_DEVICES_';

const KUBELET_SOCKET = `${DEVICE_PLUGIN_DIR}/kubelet.sock`;
/** Real plugins take a moment to notice a new kubelet, which meanwhile admits pods without them. */
const REGISTRATION_DELAY_MS = 1000;
/** The kubelet admits pods against its own copy of the Node, which trails the API server's. */
const NODE_CACHE_LAG_MS = 200;

interface Plugin {
  resource: string;
  /** Device ID -> its NUMA nodes. */
  devices: Record<string, number[]>;
  listener?: Listener;
  /** The kubelet's ListAndWatch call. */
  watcher?: ServerWritableStream<unknown, object>;
}

const plugins: Plugin[] = [
  { resource: DEVICE, devices: { 'Dev-1': [], 'Dev-2': [], 'Dev-3': [], 'Dev-4': [] } },
  { resource: GPU, devices: { 'GPU-0': [0], 'GPU-1': [0], 'GPU-2': [1], 'GPU-3': [1] } },
];

const pluginService = loadService('deviceplugin', 'v1beta1.DevicePlugin');
const registrationService = loadService('deviceplugin', 'v1beta1.Registration');

let containerRuns = false;
let registrationDelayMs = REGISTRATION_DELAY_MS;

/** The plugins live and die with the plugin pod's container, as they would on a node. */
export function followPluginContainer(): void {
  containerEvents.on('start', ({ image }) => {
    if (image.id.endsWith(PLUGIN_IMAGE)) containerRuns = true;
  });
  containerEvents.on('exit', ({ image }) => {
    if (!image.id.endsWith(PLUGIN_IMAGE)) return;
    containerRuns = false;
    plugins.forEach(disconnect);
  });
  for (const plugin of plugins) void keepRegistered(plugin);
}

/** Spares `action` the registration delay. */
export async function withPromptPlugins(action: () => Promise<void>): Promise<void> {
  registrationDelayMs = 0;
  try {
    await action();
  } finally {
    registrationDelayMs = REGISTRATION_DELAY_MS;
  }
}

export async function restartPlugins(): Promise<void> {
  plugins.forEach(disconnect);
  await waitForPlugins();
}

/** Resolves once the plugins are registered and a new pod can get their devices. */
export function waitForPlugins(): Promise<void> {
  return until('the device plugins', async () => {
    if (!(await areDevicesOnOffer())) return false;
    await sleep(NODE_CACHE_LAG_MS);
    return areDevicesOnOffer();
  });
}

async function areDevicesOnOffer(): Promise<boolean> {
  if (!plugins.every(({ watcher }) => watcher && !watcher.cancelled)) return false;
  const node = await apiIfFound<{ status: { allocatable?: Record<string, string> } }>('GET', `/api/v1/nodes/${NODE}`);
  return plugins.every(({ resource }) => Number(node?.status.allocatable?.[resource]) > 0);
}

async function keepRegistered(plugin: Plugin): Promise<never> {
  // A starting kubelet deletes every plugin's socket: that is the signal to register again.
  const mustRegister = () => containerRuns && !existsSync(socketOf(plugin)) && existsSync(KUBELET_SOCKET);
  while (true) {
    if (mustRegister()) {
      await sleep(registrationDelayMs);
      if (mustRegister()) await register(plugin).catch(() => disconnect(plugin));
    }
    await sleep(50);
  }
}

async function register(plugin: Plugin): Promise<void> {
  disconnect(plugin);
  await sleep(20); // closing a server unlinks its socket's path
  plugin.listener = await serve(socketOf(plugin), [pluginService], {
    ListAndWatch(call: ServerWritableStream<unknown, object>) {
      plugin.watcher = call;
      call.write({ devices: inventoryOf(plugin) });
    },
    Allocate({ containers }: { containers: { ids: string[] }[] }) {
      const variable = DEVICES_VARIABLE_PREFIX + basename(plugin.resource).toUpperCase();
      return { containers: containers.map(({ ids }) => ({ envs: { [variable]: ids.join(',') } })) };
    },
  });
  await callOnce(KUBELET_SOCKET, registrationService, 'Register', {
    version: 'v1beta1',
    endpoint: basename(socketOf(plugin)),
    resource: plugin.resource,
  });
}

function disconnect(plugin: Plugin): void {
  plugin.listener?.close();
  plugin.listener = undefined;
  plugin.watcher = undefined;
  rmSync(socketOf(plugin), { force: true });
}

function inventoryOf(plugin: Plugin): object[] {
  return Object.entries(plugin.devices).map(([id, numaNodes]) => ({
    id,
    health: 'Healthy',
    topology: numaNodes.length > 0 ? { nodes: numaNodes.map((node) => ({ id: node })) } : null,
  }));
}

function socketOf(plugin: Plugin): string {
  return `${DEVICE_PLUGIN_DIR}/${basename(plugin.resource)}.sock`;
}
