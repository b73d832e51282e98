// What the node has free now, in all and on each NUMA node, and who holds the rest.

import { type Owner, resourcesIn } from '../../../model/allocation.ts';
import { groupBy, oncePer, sortedNumbers, sum, unique, without } from '../../../model/collections.ts';
import { CPU } from '../../../model/enums.ts';
import { holderPodLabel } from '../../../model/finding.ts';
import { isTerminal } from '../../../model/pod.ts';
import type { Inventory } from '../../../model/schema/device-list.ts';
import type { Holder } from '../../../model/schema/report.ts';
import { holderOfRow, recordedIds } from '../../../view/containers.ts';
import type { NodeView } from '../../../view/node-view.ts';
import { type Placed, placer } from '../../../view/numa.ts';
import type { ContainerRow, PodRow } from '../../../view/rows.ts';
import { isUnrecorded, knowsRecord } from '../../../view/runtime/cells.ts';
import { inventoryOf } from '../../inventory/inventory.ts';
import type { Details } from '../../words.ts';

export type Held = Pick<Placed, 'resource' | 'numaNodes'> & { holder: Holder; isForgotten?: boolean };

export interface Supply {
  numaNodes: number[];

  /** Null where it is unknown. */
  free(resource: string): number | null;
  /** Also null for a resource without NUMA topology. */
  freeOn(resource: string, numaNode: number): number | null;
  /** Includes the pods that the kubelet has forgotten. */
  held(resource: string): Held[];
}

interface Lot {
  resource: string;
  numaNodes: number[];
  amount: number | null;
}

/** Without the allocatable reply, the checkpoint's shared pool is used. That can include reserved CPUs. */
function cpuLots({ cpus }: Inventory, view: NodeView): Lot[] {
  const shared = view.cpus.saved?.shared ?? [];
  if (!cpus[0]?.freeIds && shared.length === 0) return [];
  const ofFinished = view.pods.flatMap(({ phase, entries }) => (isTerminal(phase) && entries.cpus?.containers) || []);
  const unpinned = sortedNumbers([...shared, ...ofFinished.flatMap(({ cpuIds }) => cpuIds)]);
  const taken = [...(view.kubelet.config?.reservedCpuIds ?? []), ...cpus.flatMap(({ heldIds }) => heldIds)];
  const cpuIds = cpus[0]?.freeIds ? cpus.flatMap(({ freeIds }) => freeIds ?? []) : without(unpinned, taken);
  const lots = placer(view)({ cpuIds, memory: [] }).map((cpu) => ({ ...cpu, amount: 1 }));
  return [...lots, { resource: CPU, numaNodes: view.cpus.numaNodes.map(({ numaNode }) => numaNode), amount: 0 }];
}

function lotsOf(inventory: Inventory, view: NodeView): Lot[] {
  const known = new Set(inventory.totals.flatMap(({ resource, free }) => (free === null ? [] : resource)));
  return [
    ...inventory.devices
      .filter(({ resource }) => known.has(resource))
      .map(({ resource, numaNodes, state }) => ({ resource, numaNodes, amount: state === 'free' ? 1 : 0 })),
    ...cpuLots(inventory, view),
    ...inventory.memory
      .filter(({ numaNodes }) => numaNodes.length === 1)
      .map(({ type, numaNodes, freeBytes }) => ({ resource: type, numaNodes, amount: freeBytes })),
  ];
}

function amountOf(lots: Lot[]): number | null {
  return lots.some(({ amount }) => amount === null) ? null : sum(lots.map(({ amount }) => amount ?? 0));
}

/** Devices that a container uses, or must have been given, and that no record shows. */
function unrecordedOf(container: ContainerRow, view: NodeView): Held[] {
  const { pod, status, given, isRunning } = container;
  const about = { holder: holderOfRow(container), isForgotten: knowsRecord(container, 'devices', view) };
  const seen = given.filter((use) => use.kind === 'devices' && isUnrecorded(use));
  const asked = isRunning && !pod.isFinished ? (status?.requests ?? []) : [];
  return [
    ...seen.map((use) => ({
      resource: use.resource,
      numaNodes: view.deviceIdOf(use)?.numaNodes ?? [],
      ...about,
    })),
    ...asked
      .filter(({ resource, count }) => recordedIds(container, resource).length < count)
      .map(({ resource }) => ({ resource, numaNodes: [], ...about })),
  ];
}

export function supplyOf(view: NodeView): Supply {
  const inventory = inventoryOf(view);
  const all = lotsOf(inventory, view);
  const lots = groupBy(all, ({ resource }) => resource);
  const place = placer(view);
  const isInit = ({ status }: ContainerRow): number => Number(status?.role === 'init');
  const ownerOf = ({ pod, name, listEntry }: ContainerRow): Owner | null => (name === null ? pod.listEntry : listEntry);
  // Init containers come first, so that the later container which reuses their devices is the one that is named.
  const recorded = view.containers
    .filter(({ pod }) => !pod.isFinished)
    .sort((a, b) => isInit(b) - isInit(a))
    .flatMap((container): Held[] => {
      const owner = ownerOf(container);
      return owner ? place(owner).map((each) => ({ ...each, holder: holderOfRow(container) })) : [];
    });
  const unrecorded = view.containers.flatMap((container) => unrecordedOf(container, view));
  const held = groupBy(recorded.concat(unrecorded), ({ resource }) => resource);

  // Cached, because there can be thousands of rejected pods.
  const freeOn = oncePer((resource: string) => {
    const placed = lots.get(resource)?.filter(({ numaNodes }) => numaNodes.length > 0) ?? [];
    return oncePer((numaNode: number) =>
      placed.length > 0 ? amountOf(placed.filter(({ numaNodes }) => numaNodes.includes(numaNode))) : null,
    );
  });
  return {
    numaNodes: sortedNumbers(all.flatMap(({ numaNodes }) => numaNodes)),

    free: oncePer((resource: string) =>
      lots.has(resource)
        ? amountOf(lots.get(resource) ?? [])
        : (inventory.totals.find((each) => each.resource === resource)?.free ?? null),
    ),
    freeOn: (resource: string, numaNode: number) => freeOn(resource)(numaNode),
    held: (resource: string) => held.get(resource) ?? [],
  };
}

export function requestedResources({ status }: PodRow): string[] {
  return resourcesIn(status?.containers.flatMap(({ requests }) => requests) ?? []);
}

/** What would go wrong if the pod were recreated now. */
export function obstaclesOf(pod: PodRow, view: NodeView, supply: Supply): Details {
  const resources = requestedResources(pod);
  const forgotten = resources.flatMap(supply.held).filter(({ isForgotten }) => isForgotten);
  return {
    lacking: resources.map(view.resourceOf).find(({ problem, offered }) => problem && offered === 0)?.resource,
    forgotten: unique(forgotten.map(({ holder }) => holderPodLabel(holder))),
    isBare: pod.status?.controller === null,
    isGone: pod.goneBy !== null || pod.isReplaced,
  };
}
