// Pods that come back when they are deleted. These need a lab with `controllers`.
import { PLUGIN_POD } from '../names.ts';
import { until } from '../until.ts';
import { api } from './api.ts';
import { waitForPlugins } from './device-plugins.ts';
import { type PodOptions, podManifest } from './pod-manifest.ts';
import { deletePod } from './pods.ts';
import { runningContainers } from './runtime.ts';
import { KUBELET_ROOT } from './settings.ts';

/** One pod, NAME-xxxxx, which the scheduler places. Resolves once it runs. */
export function runReplicaSet(name: string, options: PodOptions = {}): Promise<void> {
  return runWorkload('replicasets', name, options);
}

/** Replaces the plugins' pod with that of a DaemonSet, which mounts what a real plugin mounts. */
export async function runPluginsAsDaemonSet(): Promise<void> {
  await deletePod(PLUGIN_POD);
  const path = `${KUBELET_ROOT}/device-plugins`;
  await runWorkload('daemonsets', PLUGIN_POD, {
    volumeMounts: [{ name: 'sockets', mountPath: path }],
    spec: { volumes: [{ name: 'sockets', hostPath: { path } }] },
  });
  await waitForPlugins();
}

async function runWorkload(resource: string, name: string, options: PodOptions): Promise<void> {
  const labels = { app: name };
  const { spec } = podManifest(name, { ...options, spec: { nodeName: undefined, ...options.spec } });
  await api('POST', `/apis/apps/v1/namespaces/default/${resource}`, {
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  await until(`a pod of ${name}`, async () =>
    (await runningContainers()).some(({ pod }) => pod.startsWith(`${name}-`)),
  );
}
