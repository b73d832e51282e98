// A filter applied to pods, whichever evidence they come from.

import { claimResource, holdsAnything } from './allocation.ts';
import { CPU } from './enums.ts';
import type { NameTest, Selector } from './filter.ts';
import type { Claim, Container, Pod } from './schema/list.ts';

function selectCpusAndMemory<T extends Pick<Pod, 'cpuIds' | 'memory'>>(owner: T, selects: NameTest): T {
  return {
    ...owner,
    cpuIds: selects(CPU) ? owner.cpuIds : [],
    memory: owner.memory.filter((block) => selects(block.type)),
  };
}

function selectClaims(claims: Claim[], selects: NameTest): Claim[] {
  return claims.flatMap((claim) => {
    const devices = claim.devices.filter((device) => selects(claimResource(claim, device)));
    return devices.length > 0 || selects(null) ? [{ ...claim, devices }] : [];
  });
}

function selectResources(container: Container, selects: NameTest): Container {
  return {
    ...selectCpusAndMemory(container, selects),
    devices: container.devices.filter((device) => selects(device.resource)),
    claims: selectClaims(container.claims, selects),
  };
}

export function selectPods(pods: Pod[], selects: Selector): Pod[] {
  const takesWholePods = selects.container(null);
  return pods
    .filter((pod) => selects.pod(pod.namespace, pod.name))
    .map((pod) => ({
      ...selectCpusAndMemory(pod, takesWholePods ? selects.resource : (): boolean => false),
      containers: pod.containers
        .filter((container) => selects.container(container.name))
        .map((container) => selectResources(container, selects.resource))
        .filter((container) => selects.takesIdle || holdsAnything(container)),
    }))
    .filter(
      (pod) =>
        (selects.takesIdle && takesWholePods) || pod.containers.length + pod.cpuIds.length + pod.memory.length > 0,
    );
}
