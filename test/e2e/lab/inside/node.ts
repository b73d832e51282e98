// What happens to a node as a whole.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CHECKPOINTS, type Checkpoint, PLUGIN_POD } from '../names.ts';
import { api } from './api.ts';
import { clearCluster } from './clear-cluster.ts';
import { forgetContainers } from './container-history.ts';
import { pauseApiServer, resumeApiServer } from './control-plane.ts';
import { resetPlugins, setPluginDelay, USUAL_PLUGIN_DELAY_MS, waitForPlugins } from './device-plugins.ts';
import { stopDraDrivers } from './dra.ts';
import { noteBoot, resetJournal } from './journal.ts';
import { configureKubelet, DEVICE_MANAGER_SOCKET, killKubelet, startKubelet, stopKubelet } from './kubelet.ts';
import { forgetPods } from './pod-history.ts';
import { runPod } from './pods.ts';
import { logOf } from './programs.ts';
import { runtime } from './runtime.ts';
import { BOOT_ID_FILE, KUBELET_ROOT, SHELL_DIR, STATIC_POD_DIR } from './settings.ts';
import { runSystemDaemonSet } from './workloads.ts';

export interface ResetOptions {
  /** The static CPU policy and, where the kubelet has one, the static memory policy. */
  staticManagers?: boolean;
  /** Top-level fields of the kubelet's configuration, such as `featureGates` or `topologyManagerPolicy`. */
  config?: object;
  /** The resources whose plugins run. By default, all do. */
  plugins?: string[];
  /** With `controllers`: the plugins' pod belongs to a DaemonSet, and mounts what a real plugin mounts. */
  pluginsAsDaemonSet?: boolean;
  /** The host root has a journal, which trails the kubelet's log by a moment. See also `writeJournal`. */
  journal?: boolean;
}

export interface RestartOptions {
  /** Done while the kubelet is down. */
  deleteCheckpoint?: Checkpoint;
  corruptCheckpoint?: Checkpoint;
  /** Freezes the API server for this long, from the moment the kubelet is down. */
  pauseApiServerMs?: number;
}

/** A node as new: only the pod default/device-plugin runs, and its devices are on offer. */
export async function reset(options: ResetOptions = {}): Promise<void> {
  const { staticManagers = false, config = {}, plugins, pluginsAsDaemonSet, journal = false } = options;
  resumeApiServer();
  await killKubelet();
  stopDraDrivers();
  await runtime.powerOff();
  await runtime.forgetEverything();
  await forgetContainers();
  resetPlugins(plugins);
  // Old pod logs would raise the restart counts of new pods.
  for (const dir of [KUBELET_ROOT, STATIC_POD_DIR, SHELL_DIR, '/var/log']) makeEmpty(dir);
  writeFileSync(logOf('kubelet'), '');
  resetJournal(journal);
  await clearCluster();
  forgetPods();

  configureKubelet(staticManagers, config);
  setPluginDelay(0);
  await startKubelet();
  if (pluginsAsDaemonSet) await runSystemDaemonSet(PLUGIN_POD, [dirname(DEVICE_MANAGER_SOCKET)]);
  else await runPod(PLUGIN_POD);
  await waitForPlugins();
  setPluginDelay(USUAL_PLUGIN_DELAY_MS);
}

/** Like `systemctl restart`, this resolves before the new kubelet has its pods back. */
export async function restartKubelet(options: RestartOptions = {}): Promise<void> {
  await stopKubelet();
  if (options.deleteCheckpoint) deleteCheckpoint(options.deleteCheckpoint);
  if (options.corruptCheckpoint) corruptCheckpoint(options.corruptCheckpoint);
  if (options.pauseApiServerMs) pauseApiServer(options.pauseApiServerMs);
  await startKubelet();
}

export function deleteCheckpoint(name: Checkpoint): void {
  rmSync(`${KUBELET_ROOT}/${CHECKPOINTS[name]}`, { force: true });
}

/** As a full disk or a power cut leaves it. A kubelet starts over such a device checkpoint, but over no other. */
export function corruptCheckpoint(name: Checkpoint): void {
  writeFileSync(`${KUBELET_ROOT}/${CHECKPOINTS[name]}`, '{"cut off');
}

/** Resolves as early as restartKubelet. The plugins return with their pod, after the kubelet has admitted the rest. */
export async function reboot(): Promise<void> {
  await killKubelet();
  await runtime.powerOff();
  writeFileSync(BOOT_ID_FILE, `${randomUUID()}\n`);
  noteBoot();
  await startKubelet();
}

/** A node whose kubelet has gone silent. A DaemonSet's pod is scheduled to it, and stays Pending. */
export async function addNodeWithoutKubelet(name: string): Promise<void> {
  await api('POST', '/api/v1/nodes', {
    metadata: { name, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux' } },
    spec: { taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }] },
    status: {
      capacity: { cpu: '8', memory: '16Gi', pods: '110' },
      conditions: [{ type: 'Ready', status: 'Unknown', reason: 'NodeStatusUnknown' }],
    },
  });
}

/** Leaves the directory itself, which may be a mount point. */
function makeEmpty(dir: string): void {
  mkdirSync(dir, { recursive: true });
  for (const entry of readdirSync(dir)) rmSync(`${dir}/${entry}`, { recursive: true, force: true });
}
