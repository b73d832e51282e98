import {
  claimDeviceIds,
  claimEntries,
  claimsOf,
  describeResources,
  type Resources,
  resourcesOf,
} from '../../model/allocation.ts';
import type { Severity } from '../../model/catalogue.ts';
import { areEqual, flatMapped, type Group, groupBy, indexBy, unique, without } from '../../model/collections.ts';
import { usesDra } from '../../model/dra.ts';
import { newFinding } from '../../model/finding.ts';
import { recordedPods } from '../../model/pod.ts';
import type { Allocatable } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { withdrawsHeldDevices } from '../../model/vendors.ts';
import { type OfferedDevice, sliceDevices } from '../../view/claims/offered.ts';
import { healthyAllocatable } from '../../view/offered.ts';

/** Some kubelets leave out the CPUs that were pinned when they started. */
function pinnedCpus(snapshot: Snapshot): number[] {
  const cpusOf = ({ cpuIds }: { cpuIds: number[] }): number[] => cpuIds;
  return flatMapped(recordedPods(snapshot), (pod) => flatMapped([pod, ...pod.containers], cpusOf));
}

function bytesOf({ memory }: Allocatable, type: string): number {
  return memory.reduce((total, block) => total + (block.type === type ? block.bytes : 0), 0);
}

function findingOf(resources: Resources, gone: string[], added: string[], severity: Severity): Finding {
  const show = (ids: string[]): string => describeResources({ ...resources, ids });
  const parts = [
    ...(gone.length > 0 ? [`no longer offers ${show(gone)}`] : []),
    ...(added.length > 0 ? [`now offers ${show(added)}`] : []),
  ];
  return newFinding({
    code: 'allocatable-changed',
    severity,
    witnesses: ['allocatable'],
    resource: resources.resource,
    ids: gone.length > 0 && added.length === 0 ? gone : added,
    previousIds: added.length > 0 ? gone : [],
    message: `The node ${parts.join(' and ')}.`,
    hint:
      resources.kind === 'devices'
        ? "Devices come and go with their health and with their plugin: see the plugin's pod and log."
        : "The kubelet's reservations or policy changed, or the machine's CPUs, memory or huge pages did.",
  });
}

export function allocatableChanges(before: Snapshot, after: Snapshot): Finding[] {
  const [earlier, later] = [healthyAllocatable(before), healthyAllocatable(after)];
  if (!earlier || !later) return [];
  const pinned = earlier.cpuIds.length + later.cpuIds.length > 0 ? [before, after].flatMap(pinnedCpus) : [];
  const offers = (allocatable: Allocatable): Map<string, Resources> =>
    indexBy(resourcesOf({ ...allocatable, cpuIds: without(allocatable.cpuIds, pinned) }), ({ resource }) => resource);
  const [had, has] = [offers(earlier), offers(later)];
  return [...new Map([...had, ...has])].flatMap(([resource, resources]) => {
    const [oldIds, newIds] = [had.get(resource)?.ids ?? [], has.get(resource)?.ids ?? []];
    if (areEqual(oldIds, newIds)) return [];
    const [gone, added] = [without(oldIds, newIds), without(newIds, oldIds)];
    const hasShrunk =
      resources.kind === 'memory' ? bytesOf(later, resource) < bytesOf(earlier, resource) : gone.length > 0;
    return [findingOf(resources, gone, added, hasShrunk ? 'warning' : 'note')];
  });
}

/**
 * kubectl's list of several kinds does not say which were asked for. Saved pods and a Node without a slice or a claim
 * beside them are taken to mean that there is none.
 */
function mayHaveNoSlices(snapshot: Snapshot): boolean {
  const { capturedAt, podList, evidence } = snapshot;
  return capturedAt === null && podList !== null && evidence.node !== undefined && !usesDra(snapshot);
}

export function sliceChanges(before: Snapshot, after: Snapshot): Finding[] {
  const isGuess = !after.evidence.slices;
  if (!before.evidence.slices || (isGuess && !mayHaveNoSlices(after))) return [];
  const offers = (snapshot: Snapshot): Map<string, Group<OfferedDevice>> =>
    groupBy(
      [...sliceDevices(snapshot).values()].filter(({ isTainted }) => !isTainted),
      ({ resource }) => resource,
    );
  const [had, has] = [offers(before), offers(after)];
  const claimed = claimEntries(claimsOf([...before.pods, ...after.pods]));
  return unique([...had.keys(), ...has.keys()]).flatMap((resource) => {
    const held = withdrawsHeldDevices(resource) ? claimed.flatMap(({ device }) => claimDeviceIds(device)) : [];
    const [oldIds = [], newIds = []] = [had, has].map((side) =>
      without(side.get(resource)?.map(({ id }) => id) ?? [], held),
    );
    const [gone, added] = [without(oldIds, newIds), without(newIds, oldIds)];
    if (gone.length + added.length === 0) return [];
    const finding = findingOf({ kind: 'claims', resource, ids: [] }, gone, added, gone.length > 0 ? 'warning' : 'note');
    const doubt = isGuess ? ' If AFTER was saved without its ResourceSlices, add them instead.' : '';
    return {
      ...finding,
      certainty: isGuess ? 'probable' : 'sure',
      witnesses: ['slices'],
      hint: `A driver's devices come and go with their health. If it offers none, restart its pod on this node.${doubt}`,
    };
  });
}
