// Counting what `podres wait` waits for.

import { allocationsOf, CPU } from '../../model/allocation.ts';
import { sum, unique } from '../../model/collections.ts';
import { selectorOf } from '../../model/filter.ts';
import { isTerminal } from '../../model/pod.ts';
import type { Inventory } from '../../model/schema/device-list.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Filter, Snapshot } from '../../model/schema/snapshot.ts';
import type { Condition, Measure, WaitStatus } from '../../model/schema/wait.ts';
import { type NodeView, viewOf } from '../../view/index.ts';
import { selectedOf } from '../../view/selected.ts';
import { showsEveryHolder } from '../inventory/holders.ts';
import { inventoryOf } from '../inventory/index.ts';
import { selectInventory, together } from '../inventory/select.ts';

function stateOf(pod: Pod, view: NodeView): string | null {
  const status = view.statusOf(pod);
  if (isTerminal(pod.phase)) return status?.reason ?? pod.phase;
  if (view.isFinished(pod)) return 'Finished';
  if (status) return status.isDeleted ? 'Terminating' : pod.phase;
  const isRunning = view.isRunning(pod, null);
  return isRunning === null ? null : isRunning ? 'Running' : 'NotRunning';
}

/** The checkpoint goes on offering the devices of a plugin that has gone, so only the kubelet's reply counts here. */
function asReplied(snapshot: Snapshot): Snapshot {
  return { ...snapshot, checkpoints: snapshot.checkpoints.map((checkpoint) => ({ ...checkpoint, registered: [] })) };
}

function offeredCount(
  subject: 'free' | 'allocatable',
  { totals }: Inventory,
  snapshot: Snapshot,
  { resource }: Filter,
): number | null {
  const counted = totals.filter(({ kind }) =>
    resource === CPU ? kind === 'cpus' : kind === 'devices' || kind === 'claims',
  );
  // A device that may be in use is not free, and not known not to be.
  const counts = counted.map((total) => (subject === 'free' && total.unknown > 0 ? null : total[subject]));
  const isKnown = snapshot.allocatable && showsEveryHolder(snapshot, 'devices') && !counts.includes(null);
  return isKnown ? sum(counts.map(Number)) : null;
}

function measure(condition: Condition, count: number | null): Measure {
  const { operator, wanted } = condition;
  const holds = count !== null && (count === wanted || operator === (count > wanted ? '>=' : '<='));
  return { ...condition, count, holds };
}

export function waitStatusOf(snapshot: Snapshot, conditions: Condition[], filter: Filter): WaitStatus {
  const view = viewOf(snapshot);
  const { pods } = selectedOf(snapshot, filter);
  const countsDevices = conditions.some(({ subject }) => subject !== 'pods');
  const inventory = countsDevices
    ? selectInventory(inventoryOf(asReplied(snapshot)), snapshot, undefined, filter)
    : together([]);
  const selects = selectorOf(filter);
  const countOf = ({ subject }: Condition): number | null => {
    if (subject === 'pods') return pods.length;
    if (subject !== 'held') return offeredCount(subject, inventory, snapshot, filter);
    if (filter.resource !== CPU) return inventory.devices.filter(({ holders }) => holders.length > 0).length;
    const pinned = view.allocations.filter(
      ({ kind, pod, container }) =>
        kind === 'cpus' && selects.pod(pod.namespace, pod.name) && selects.container(container),
    );
    return snapshot.reports.includes('cpus') ? unique(pinned.flatMap(({ ids }) => ids)).length : null;
  };
  return {
    conditions: conditions.map((condition) => measure(condition, countOf(condition))),
    pods: pods.map((pod) => ({
      namespace: pod.namespace,
      name: pod.name,
      uid: pod.uid,
      state: stateOf(pod, view),
      holds: allocationsOf(pod).map(({ resource, ids }) => ({ resource, ids })),
    })),
    devices: inventory.devices,
  };
}
