// Counting what `podres wait` waits for.
import { allocationsOf, kindOfResource, resourcesIn } from '../../model/allocation.ts';
import { sum, unique } from '../../model/collections.ts';
import { CPU } from '../../model/enums.ts';
import { globMatcher, selectorOf, selectPods } from '../../model/filter.ts';
import type { PodIdentity } from '../../model/identity.ts';
import { shellWord } from '../../model/phrases.ts';
import type { Inventory, ResourceTotal } from '../../model/schema/device-list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Filter } from '../../model/schema/snapshot.ts';
import type { Condition, Measure, WaitStatus } from '../../model/schema/wait.ts';
import { Trouble } from '../../model/trouble.ts';
import { showsEveryHolder } from '../../view/node-facts.ts';
import { allAllocations, type NodeView } from '../../view/node-view.ts';
import { statusWord } from '../../view/pod-state.ts';
import { listedPods } from '../../view/pods.ts';
import { unmetRequests } from '../checks/request-unmet.ts';
import { pinnableOf } from '../diff/node.ts';
import { inventoryOf, mergeInventories, selectInventory } from '../inventory/inventory.ts';

function offeredCount(subject: 'free' | 'allocatable', totals: ResourceTotal[], view: NodeView): number | null {
  // A device that may be in use makes the number of free ones unknown.
  const counts = totals.map((total) => (subject === 'free' && total.unknown > 0 ? null : total[subject]));
  const isKnown = view.sources.allocatable && showsEveryHolder(view, 'devices') && !counts.includes(null);
  return isKnown ? sum(counts.map(Number)) : null;
}

function heldCount({ devices }: Inventory, view: NodeView, filter: Filter): number | null {
  const selects = selectorOf(filter);
  const pinned = allAllocations(view).filter(
    ({ kind, pod, container }) =>
      kind === 'cpus' && selects.pod(pod.namespace, pod.name) && selects.container(container),
  );
  const cpus = countsCpus(filter) ? unique(pinned.flatMap(({ ids }) => ids)) : [];
  const count = cpus.length + devices.filter(({ holders }) => holders.some(({ isAdmin }) => !isAdmin)).length;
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

export function waitStatusOf(view: NodeView, conditions: Condition[], filter: Filter): WaitStatus {
  const pods = selectPods(listedPods(view), selectorOf(filter));
  const countsDevices = conditions.some(({ subject }) => subject !== 'pods');
  if (countsDevices) refuseUncounted(view, filter);
  const inventory = countsDevices ? selectInventory(inventoryOf(view), view, undefined, filter) : mergeInventories([]);
  const totals = inventory.totals.filter(({ kind }) => (kind === 'cpus' ? countsCpus(filter) : kind !== 'memory'));
  const countOf = ({ subject }: Condition): number | null => {
    if (isUnreported(view, filter)) return null;
    if (subject === 'pods') return pods.length;
    return subject === 'held' ? heldCount(inventory, view, filter) : offeredCount(subject, totals, view);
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

const USUAL_MEMORY_TYPES = ['memory', 'hugepages-2Mi', 'hugepages-1Gi'];

function countsCpus({ resource }: Filter): boolean {
  return resource !== null && globMatcher(resource)(CPU);
}

/** The API v1alpha1 reports neither CPUs nor memory. */
function isUnreported({ reports }: NodeView, filter: Filter): boolean {
  return (
    (countsCpus(filter) && !reports.includes('cpus')) ||
    (isMemoryType(filter.resource ?? '') && !reports.includes('memory'))
  );
}

/** Refuses a resource whose count would always be 0: memory, or a name in the wrong case. */
function refuseUncounted(view: NodeView, { resource }: Filter): void {
  if (resource === null) return;
  const matches = globMatcher(resource);
  const names = [CPU, ...resourcesIn(view.allocations), ...view.pluginResources(), ...pinnableOf(view).keys()];
  const selected = (names.some(matches) ? names : USUAL_MEMORY_TYPES).filter(matches);
  const memory = [resource, ...selected].find(isMemoryType);
  if (memory) {
    throw new Trouble(
      `${memory} comes in bytes, and held, free and allocatable count only devices and CPUs`,
      `Name a device's resource, or count the pods that hold it:\n  podres wait pods=0 --resource ${shellWord(memory)}`,
    );
  }
  const matchesInAnyCase = globMatcher(resource.toLowerCase());
  const meant = selected.length === 0 && names.find((name) => matchesInAnyCase(name.toLowerCase()));
  if (meant) throw new Trouble(`nothing here matches --resource ${resource}`, `Did you mean ${meant}?`);
}

/** A pod that is known only by its UID may match any filter. */
export function selectedPods(pods: PodIdentity[], filter: Filter): PodIdentity[] {
  const selects = selectorOf(filter);
  return pods.filter(({ namespace, name }) => name === null || selects.pod(namespace, name));
}

function isMemoryType(resource: string): boolean {
  return kindOfResource(resource.toLowerCase()) === 'memory';
}
