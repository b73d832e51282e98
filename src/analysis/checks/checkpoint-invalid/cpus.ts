// The tests that the CPU manager's static policy puts its checkpoint to when it starts.
import { common, sortedNumbers, without } from '../../../model/collections.ts';
import { formatCpuSet } from '../../../model/cpu-set.ts';
import type { Checkpoint } from '../../../model/schema/checkpoint.ts';
import type { NodeView } from '../../../view/index.ts';
import { type Fault, policyFault } from './fault.ts';

const SET_APART = "they are reserved under strict-cpu-reservation or OpenShift's workload partitioning";

function faultOf(cpuIds: number[], what: string, more: Partial<Fault>): Fault[] {
  const subject = cpuIds.length === 1 ? `CPU ${cpuIds} is` : `CPUs ${formatCpuSet(cpuIds)} are`;
  return cpuIds.length > 0 ? [{ text: `${subject} ${what}.`, cpuIds, ...more }] : [];
}

/** Whether the reserved CPUs are rightly left out of the shared pool. */
function setsReservedApart({ evidence: { config } }: NodeView): boolean {
  return Boolean(config?.cpuOptions['strict-cpu-reservation'] || config?.cpuOptions['workload-partitioning']);
}

/** The CPUs of the node that the file lacks, and that no reservation is known to explain. */
function unexplained(absent: number[], shared: number[], view: NodeView): number[] {
  const reserved = view.evidence.config?.reservedCpuIds ?? [];
  const offered = view.evidence.allocatable?.cpuIds ?? [];
  if (setsReservedApart(view)) return reserved.length > 0 ? without(absent, reserved) : common(absent, offered);
  // Only reserved CPUs are not offered. If none of them is in the pool, the running kubelet sets them apart.
  const runsApart = offered.length > 0 && without(shared, offered).length === 0;
  return runsApart && !view.evidence.config ? common(absent, offered) : absent;
}

function hardwareFaults(shared: number[], known: number[], view: NodeView): Fault[] {
  const online = view.evidence.hardware?.onlineCpuIds ?? [];
  if (online.length === 0) return [];
  const changed = { witness: 'hardware', cause: 'hardware-changed' } as const;
  const gone = faultOf(without(known, online), 'in cpu_manager_state, but no longer online', {
    ...changed,
    undo: 'bring the CPUs back',
  });
  const absent = unexplained(without(online, known), shared, view);
  const neither = 'online, but in cpu_manager_state neither shared nor pinned';
  if (absent.every((id) => id > (known.at(-1) ?? 0))) {
    return [...gone, ...faultOf(absent, `${neither}, as happens when CPUs are added`, changed)];
  }
  const reserved = view.evidence.config?.reservedCpuIds ?? [];
  // Reserved CPUs all but always include the first.
  const mayBeReserved = reserved.length > 0 ? without(absent, reserved).length === 0 : absent[0] === online[0];
  const doubt = mayBeReserved && !setsReservedApart(view) ? { unless: SET_APART } : {};
  const what = mayBeReserved || view.evidence.config ? neither : `${neither}, which is right only if ${SET_APART}`;
  return [...gone, ...faultOf(absent, what, { witness: 'hardware', ...doubt })];
}

function reservationFaults(shared: number[], pinned: number[], view: NodeView): Fault[] {
  const { config, hardware } = view.evidence;
  const reserved = config?.reservedCpuIds ?? [];
  const change = { witness: 'config', cause: 'policy-changed', undo: 'undo the change to the configuration' } as const;
  if (!config?.cpuOptions['strict-cpu-reservation'])
    return faultOf(common(reserved, pinned), 'reserved by the configuration, but pinned in cpu_manager_state', change);
  const online = hardware?.onlineCpuIds ?? [];
  if (reserved.length === 0 && online.length > 0 && without(online, [...shared, ...pinned]).length === 0)
    return [{ text: 'strict-cpu-reservation is on, and cpu_manager_state sets no CPU apart.', ...change }];
  const what = 'reserved under strict-cpu-reservation, but in the shared pool of cpu_manager_state';
  return faultOf(common(reserved, shared), what, change);
}

export function cpuFaults(checkpoint: Checkpoint, view: NodeView): Fault[] {
  const changed = policyFault(checkpoint, view.evidence.config?.cpuPolicy, view);
  if (changed) return [changed];
  if (checkpoint.policy === 'none') return [];
  const shared = checkpoint.sharedCpuIds;
  const pinned = checkpoint.pods.flatMap((pod) => [pod, ...pod.containers].flatMap(({ cpuIds }) => cpuIds));
  if (shared.length === 0) {
    const text =
      'cpu_manager_state pins CPUs and has an empty shared pool, so containers without CPUs of their own can run on the pinned ones.';
    return pinned.length > 0 ? [{ text }] : [];
  }
  // A filter hides pinned CPUs.
  if (view.snapshot.filters.length > 0) return [];
  return [
    ...hardwareFaults(shared, sortedNumbers([...shared, ...pinned]), view),
    ...reservationFaults(shared, pinned, view),
  ];
}
