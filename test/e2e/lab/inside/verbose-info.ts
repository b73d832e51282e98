// The document in containerd's verbose ContainerStatus: `config` is what the kubelet asked for, `runtimeSpec` the OCI spec.
import { type Container, ContainerState, type HostPath } from './containers.ts';

export function verboseInfo(container: Container): object {
  const { envs, mounts, devices, linux, labels } = container;
  const { cpus, mems } = linux.resources;
  return {
    sandboxID: container.sandboxId,
    pid: container.state === ContainerState.running ? container.pid : 0,
    runtimeType: 'io.containerd.runc.v2',
    config: {
      metadata: container.meta,
      image: { image: container.image.id },
      envs: unlessEmpty(envs),
      mounts: unlessEmpty(mounts.map(inSnakeCase)),
      devices: unlessEmpty(devices.map(inSnakeCase)),
      CDI_devices: unlessEmpty(container.cdiDevices.map(({ id }) => ({ name: id }))),
      labels,
      annotations: container.annotations,
      linux: { security_context: { privileged: linux.security?.privileged || undefined } },
    },
    runtimeSpec: {
      process: { env: envs.map(({ key, value }) => `${key}=${value}`) },
      mounts: mounts.map(({ containerPath, hostPath }) => ({ destination: containerPath, source: hostPath })),
      linux: {
        devices: unlessEmpty(devices.map(({ containerPath }) => ({ path: containerPath, type: 'c' }))),
        resources: { cpu: { cpus: cpus || undefined, mems: mems || undefined } },
      },
    },
  };
}

function inSnakeCase({ containerPath, hostPath, ...others }: HostPath): object {
  return { container_path: containerPath, host_path: hostPath, ...others };
}

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
