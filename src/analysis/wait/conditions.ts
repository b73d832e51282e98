// Counting what `podres wait` waits for.

import { allocationsOf } from '../../model/allocation.ts';
import { sum, unique } from '../../model/collections.ts';
import { selectorOf } from '../../model/filter.ts';
import type { Inventory, ResourceTotal } from '../../model/schema/device-list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Filter, Snapshot } from '../../model/schema/snapshot.ts';
import type { Condition, Measure, WaitStatus } from '../../model/schema/wait.ts';
import { allAllocations, type NodeView, viewOf } from '../../view/index.ts';
import { statusWord } from '../../view/pod-state.ts';
import { selectedOf } from '../../view/selected.ts';
import { unmetRequests } from '../checks/request-unmet/devices.ts';
import { showsEveryHolder } from '../inventory/holders.ts';
import { inventoryOf } from '../inventory/index.ts';
import { selectInventory, together } from '../inventory/select.ts';
import { countsCpus, isUnreported, refuseUncounted } from './resource.ts';

/** The checkpoint goes on offering the devices of a plugin that has gone, so only the kubelet's reply counts here. */
function asReplied(snapshot: Snapshot): Snapshot {
  return { ...snapshot, checkpoints: snapshot.checkpoints.map((checkpoint) => ({ ...checkpoint, registered: [] })) };
}

function offeredCount(subject: 'free' | 'allocatable', totals: ResourceTotal[], snapshot: Snapshot): number | null {
  // A device that may be in use is not free, and not known not to be.
  const counts = totals.map((total) => (subject === 'free' && total.unknown > 0 ? null : total[subject]));
  const isKnown = snapshot.allocatable && showsEveryHolder(snapshot, 'devices') && !counts.includes(null);
  return isKnown ? sum(counts.map(Number)) : null;
}

function heldCount({ devices }: Inventory, view: NodeView, filter: Filter): number | null {
  const selects = selectorOf(filter);
  const pinned = allAllocations(view).filter(
    ({ kind, pod, container }) =>
      kind === 'cpus' && selects.pod(pod.namespace, pod.name) && selects.container(container),
  );
  const cpus = countsCpus(filter) ? unique(pinned.flatMap(({ ids }) => ids)) : [];
  const count = cpus.length + devices.filter(({ holders }) => holders.length > 0).length;
  // A running container still has the device that the kubelet has forgotten.
  const isForgotten = (finding: Finding): boolean =>
    finding.severity !== 'note' && selects.holder(finding) && selects.resource(finding.resource);
  return count === 0 && unmetRequests(view).some(isForgotten) ? null : count;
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
  if (countsDevices) refuseUncounted(snapshot, filter);
  const inventory = countsDevices
    ? selectInventory(inventoryOf(asReplied(snapshot)), view, undefined, filter)
    : together([]);
  const totals = inventory.totals.filter(({ kind }) => (kind === 'cpus' ? countsCpus(filter) : kind !== 'memory'));
  const countOf = ({ subject }: Condition): number | null => {
    if (isUnreported(snapshot, filter)) return null;
    if (subject === 'pods') return pods.length;
    return subject === 'held' ? heldCount(inventory, view, filter) : offeredCount(subject, totals, snapshot);
  };
  return {
    conditions: conditions.map((condition) => measure(condition, countOf(condition))),
    pods: pods.map((pod) => ({
      namespace: pod.namespace,
      name: pod.name,
      uid: pod.uid,
      state: statusWord(view.podOf(pod)),
      holds: allocationsOf(pod).map(({ resource, ids }) => ({ resource, ids })),
    })),
    devices: inventory.devices,
  };
}
