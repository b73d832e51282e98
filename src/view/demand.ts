// What a container asks of the device, CPU and memory managers.

import { groupsOf, sum } from '../model/collections.ts';
import { CPU } from '../model/enums.ts';
import { formatBytes } from '../model/quantity.ts';
import type { ContainerStatus, PodStatus } from '../model/schema/pod-list.ts';
import type { KubeletFacts } from './kubelet.ts';

export interface Demand {
  kind: 'devices' | 'cpus' | 'memory';
  resource: string;
  /** A count, or bytes. */
  amount: number;
}
type PinnedDemand = Demand & { kind: 'cpus' | 'memory' };
type Policies = Pick<KubeletFacts, 'cpuPolicy' | 'memoryPolicy'>;

/** Only a Guaranteed pod is pinned, and only to whole CPUs. The status of a rejected pod can lack its class. */
export function pinnedDemandsOf(pod: PodStatus, container: ContainerStatus, policies: Policies): PinnedDemand[] {
  const pins = policies.cpuPolicy === 'static' || policies.memoryPolicy === 'Static';
  if (!pins || (pod.qosClass ?? 'Guaranteed') !== 'Guaranteed') return [];
  const cpus = (container.milliCpus ?? 0) / 1000;
  const memory = policies.memoryPolicy === 'Static' ? container.memory : [];
  const demands: PinnedDemand[] = [
    { kind: 'cpus', resource: CPU, amount: policies.cpuPolicy === 'static' && Number.isInteger(cpus) ? cpus : 0 },
    ...memory.map(({ type, bytes }): PinnedDemand => ({ kind: 'memory', resource: type, amount: bytes })),
  ];
  return demands.filter(({ amount }) => amount > 0);
}

export function demandsOf(pod: PodStatus, container: ContainerStatus, policies: Policies): Demand[] {
  const devices = container.requests
    .filter(({ count }) => count > 0)
    .map(({ resource, count }): Demand => ({ kind: 'devices', resource, amount: count }));
  return [...devices, ...pinnedDemandsOf(pod, container, policies)];
}

/** Init containers run one by one, and the others reuse what they had. */
export function podDemandOf(pod: PodStatus, policies: Policies = { cpuPolicy: null, memoryPolicy: null }): Demand[] {
  const all = pod.containers.flatMap((container) =>
    demandsOf(pod, container, policies).map((demand) => ({ ...demand, isInit: container.role === 'init' })),
  );
  return groupsOf(all, ({ resource }) => resource).map((group) => {
    const amounts = (isInit: boolean): number[] => group.flatMap((each) => (each.isInit === isInit ? each.amount : []));
    return {
      kind: group[0].kind,
      resource: group[0].resource,
      amount: Math.max(sum(amounts(false)), ...amounts(true)),
    };
  });
}

/** `2 nvidia.com/gpu, 12 cpu, 8Gi memory` */
export function describeDemands(demands: Demand[]): string {
  return demands
    .map(({ kind, resource, amount }) => `${kind === 'memory' ? formatBytes(amount) : amount} ${resource}`)
    .join(', ');
}
