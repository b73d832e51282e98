// What the made-up nodes' runtime says.

import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import type { ServedContainer } from '../../src/replay/runtime.ts';

function several<T>(count: number, item: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => item(index));
}

/** About 12 KB, like containerd's. Most of it is variables and mounts that podres has to pass over. */
function verboseInfo(uid: string, pid: number, gpus: string[]): object {
  const envs = several(40, (index) => ({ key: `SERVICE_${index}_PORT_443_TCP`, value: `tcp://10.96.0.${index}:443` }));
  if (gpus.length > 0) envs.push({ key: 'NVIDIA_VISIBLE_DEVICES', value: gpus.join() });
  const source = (index: number): string => `/var/lib/kubelet/pods/${uid}/volumes/kubernetes.io~projected/v${index}`;
  return {
    pid,
    config: { envs, mounts: several(8, (index) => ({ container_path: `/data/${index}`, host_path: source(index) })) },
    runtimeSpec: {
      process: { env: envs.map(({ key, value }) => `${key}=${value}`) },
      mounts: several(28, (index) => ({
        destination: `/data/${index}`,
        type: 'bind',
        source: source(index),
        options: ['rbind', 'rprivate', 'rw'],
      })),
    },
  };
}

/** Every container runs, and was given what the kubelet lists for it. */
export function runningContainers({ pods }: Snapshot): ServedContainer[] {
  return pods.flatMap(({ namespace, name, containers }, index) => {
    const uid = `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;
    return containers.map((container, at) => ({
      id: `${index}c${at}`.padStart(64, '0'),
      namespace: namespace ?? '',
      pod: name ?? '',
      uid,
      name: container.name ?? '',
      state: 'running',
      attempt: 0,
      startedAt: '2026-01-01T00:00:00.000Z',
      finishedAt: null,
      exitCode: null,
      cpuset: '0-63',
      info: verboseInfo(
        uid,
        1000 + index,
        container.devices.map(({ id }) => id),
      ),
    }));
  });
}
