// What happens to a node as a whole.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { api } from './api.ts';
import { clearCluster } from './clear-cluster.ts';
import { forgetEverything, powerOff } from './containers.ts';
import { pauseApiServer, resumeApiServer } from './control-plane.ts';
import { DEVICE_PLUGIN_DIR, PLUGIN_IMAGE, waitForPlugins, withPromptPlugins } from './device-plugins.ts';
import { stopDraDriver } from './dra.ts';
import { configureKubelet, killKubelet, startKubelet, stopKubelet } from './kubelet.ts';
import { createPod, waitPhase } from './pods.ts';
import { KUBELET_ROOT, STATIC_POD_DIR } from './settings.ts';

export interface ResetOptions {
  /** The static CPU policy and, where the kubelet has one, the static memory policy. */
  staticManagers?: boolean;
  featureGates?: Record<string, boolean>;
}

export interface RestartOptions {
  /** Deletes the device manager's checkpoint while the kubelet is down. */
  deleteCheckpoint?: boolean;
  /** Freezes the API server for this long, from the moment the kubelet is down. */
  pauseApiServerMs?: number;
}

/** A node as new: only the pod default/device-plugin runs, and its devices are on offer. */
export async function reset({ staticManagers = false, featureGates = {} }: ResetOptions = {}): Promise<void> {
  resumeApiServer();
  await killKubelet();
  stopDraDriver();
  powerOff();
  forgetEverything();
  // Old pod logs would raise the restart counts of new pods.
  for (const dir of [KUBELET_ROOT, STATIC_POD_DIR, '/var/log']) makeEmpty(dir);
  await clearCluster();

  configureKubelet(staticManagers, featureGates);
  await withPromptPlugins(async () => {
    await startKubelet();
    await createPod('device-plugin', { name: 'plugin', image: PLUGIN_IMAGE });
    await waitForPlugins();
  });
  await waitPhase('device-plugin', 'Running');
}

/** Like `systemctl restart`, this resolves before the new kubelet has its pods back. */
export async function restartKubelet({ deleteCheckpoint, pauseApiServerMs }: RestartOptions = {}): Promise<void> {
  await stopKubelet();
  if (deleteCheckpoint) rmSync(`${DEVICE_PLUGIN_DIR}/kubelet_internal_checkpoint`);
  if (pauseApiServerMs) pauseApiServer(pauseApiServerMs);
  await startKubelet();
}

/** Resolves as early as restartKubelet. The plugins return with their pod, after the kubelet has admitted the rest. */
export async function reboot(): Promise<void> {
  await killKubelet();
  powerOff();
  writeFileSync('/proc/sys/kernel/random/boot_id', `${randomUUID()}\n`); // a private file: see isolate.sh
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
