// Which runtime is this kubelet's. A node can have two, such as k3s beside Docker.

import { posix } from 'node:path';
import { sharesAPod } from '../../../../evidence/runtime/runtime.ts';
import { unique } from '../../../../model/collections.ts';
import type { RuntimePod } from '../../../../model/schema/runtime.ts';
import type { Snapshot } from '../../../../model/schema/snapshot.ts';
import type { Host } from '../../host.ts';

const SOCKETS = [
  '/run/containerd/containerd.sock',
  '/run/k3s/containerd/containerd.sock',
  '/run/k0s/containerd.sock',
  '/var/snap/microk8s/common/run/containerd.sock',
  '/run/crio/crio.sock',
  '/run/cri-dockerd.sock',
  '/run/k3s/cri-dockerd/cri-dockerd.sock',
  '/run/dockershim.sock',
];

export function runtimeSockets({ runtimeSocket, files }: Host): string[] {
  if (runtimeSocket !== null) return [runtimeSocket];
  if (files === null) return [];
  // /var/run is a link to /run on a node, but a pod may have only one of them mounted.
  const paths = SOCKETS.flatMap((path) => (path.startsWith('/run/') ? [path, `/var${path}`] : [path]));
  const present = paths.filter((path) => files.names(posix.dirname(path)).includes(posix.basename(path)));
  return unique(present.map((path) => files.locate(path)));
}

export function runsPodsOf(pods: RuntimePod[], snapshot: Snapshot, host: Host): boolean {
  if (sharesAPod(pods, snapshot)) return true;
  // The kubelet keeps a directory for a pod until its containers are gone, also for a pod that it no longer lists.
  const directories = new Set(host.kubeletFiles?.names('/pods'));
  if (pods.some(({ uid }) => directories.has(uid))) return true;
  return snapshot.pods.length === 0 && (pods.length === 0 || host.runtimeSocket !== null);
}
