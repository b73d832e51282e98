// What the node has free now, in all and on each NUMA node, and who holds the rest.

import { CPU, type Owner } from '../../../model/allocation.ts';
import { checkpointOf } from '../../../model/checkpoint.ts';
import { groupBy, oncePer, sortedNumbers, sum, without } from '../../../model/collections.ts';
import { podOfHolder } from '../../../model/finding.ts';
import { isTerminal } from '../../../model/pod.ts';
import type { Inventory } from '../../../model/schema/device-list.ts';
import type { Holder } from '../../../model/schema/report.ts';
import { resourcesIn } from '../../../view/awaited.ts';
import { holderOfRow, recordedIds } from '../../../view/containers.ts';
import { podDemandOf } from '../../../view/demand.ts';
import { isUnrecorded, knowsRecord } from '../../../view/given-cell.ts';
import type { NodeView } from '../../../view/index.ts';
import { type Placed, placer } from '../../../view/numa.ts';
import { offeredDevices } from '../../../view/offered.ts';
import type { ContainerRow } from '../../../view/rows.ts';
import { inventoryOfView } from '../../inventory/index.ts';

export type Held = Pick<Placed, 'resource' | 'numaNodes'> & { holder: Holder };

export interface Supply {
  numaNodes: number[];
  /** The resources of which a plugin offers a device. Null where that is unknown. */
  offered: Set<string> | null;
  /** Null where it is unknown. */
  free(resource: string): number | null;
  /** Null also for a resource that has no place. */
  freeOn(resource: string, numaNode: number): number | null;
  /** Also by the pods that the kubelet has forgotten. */
  held(resource: string): Held[];
  /** The running containers that use a device of it, which the kubelet can give to a new pod. */
  forgotten(resource: string): Holder[];
}

const NO_POLICIES = { cpuPolicy: null, memoryPolicy: null };

interface Lot {
  resource: string;
  numaNodes: number[];
  amount: number | null;
}

/** Without the allocatable reply, the shared pool stands in. It can include reserved CPUs. */
function cpuLots({ cpus }: Inventory, view: NodeView): Lot[] {
  const { snapshot, evidence } = view;
  const checkpoint = checkpointOf(snapshot, 'cpus');
  if (!cpus[0]?.freeIds && !checkpoint?.sharedCpuIds.length) return [];
  const ofFinished = (checkpoint?.pods ?? [])
    .filter(({ phase }) => isTerminal(phase))
    .flatMap(({ containers }) => containers);
  const unpinned = sortedNumbers([...(checkpoint?.sharedCpuIds ?? []), ...ofFinished.flatMap(({ cpuIds }) => cpuIds)]);
  const taken = [...(evidence.config?.reservedCpuIds ?? []), ...cpus.flatMap(({ heldIds }) => heldIds)];
  const cpuIds = cpus[0]?.freeIds ? cpus.flatMap(({ freeIds }) => freeIds ?? []) : without(unpinned, taken);
  const lots = placer(view)({ cpuIds, memory: [] }).map((cpu) => ({ ...cpu, amount: 1 }));
  const places = snapshot.numaCpus.map(({ numaNode }) => numaNode);
  return [...lots, { resource: CPU, numaNodes: places, amount: 0 }];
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
  const holder = holderOfRow(container);
  const seen = given.filter((use) => use.kind === 'devices' && isUnrecorded(use));
  const asked = isRunning && !pod.isFinished ? (status?.requests ?? []) : [];
  return [
    ...seen.map((use) => ({
      resource: use.resource,
      numaNodes: view.deviceIdOf(use)?.numaNodes ?? [],
      holder,
    })),
    ...asked
      .filter(({ resource, count }) => recordedIds(container, resource).length < count)
      .map(({ resource }) => ({ resource, numaNodes: [], holder })),
  ];
}

/** Without the kubelet's word: what the Node offers, less what its pods ask for. */
function freeByNode(resource: string, { evidence, pods }: NodeView): number | null {
  const counted = evidence.node?.[0]?.resources.find((each) => each.resource === resource);
  if (!counted || !evidence.pods) return null;
  const demands = pods.flatMap(({ status, isFinished }) =>
    status && !isFinished ? podDemandOf(status, NO_POLICIES) : [],
  );
  return Math.max(0, counted.allocatable - sum(demands.map((each) => (each.resource === resource ? each.amount : 0))));
}

export function supplyOf(view: NodeView): Supply {
  const { snapshot } = view;
  const all = lotsOf(inventoryOfView(view), view);
  const lots = groupBy(all, ({ resource }) => resource);
  const place = placer(view);
  const isInit = ({ status }: ContainerRow): number => Number(status?.role === 'init');
  const ownerOf = ({ pod, name, record }: ContainerRow): Owner | null => (name === null ? pod.record : record);
  // Init containers come first, so that a pod is named by the container that took over from them.
  const held = groupBy(
    view.containers
      .filter(({ pod }) => !pod.isFinished)
      .sort((a, b) => isInit(b) - isInit(a))
      .flatMap((container) => {
        const owner = ownerOf(container);
        return owner ? place(owner).map((each) => ({ ...each, holder: holderOfRow(container) })) : [];
      }),
    ({ resource }) => resource,
  );
  const unrecorded = groupBy(
    view.containers.flatMap((container) => unrecordedOf(container, view)),
    ({ resource }) => resource,
  );
  const isForgotten = ({ holder }: Held): boolean =>
    knowsRecord(view.containerOf(podOfHolder(holder), holder.container), 'devices', snapshot);
  const offered = offeredDevices(snapshot);
  // Each refused pod asks the same few questions.
  const freeOn = oncePer((resource: string) => {
    const placed = lots.get(resource)?.filter(({ numaNodes }) => numaNodes.length > 0) ?? [];
    return oncePer((numaNode: number) =>
      placed.length > 0 ? amountOf(placed.filter(({ numaNodes }) => numaNodes.includes(numaNode))) : null,
    );
  });
  return {
    numaNodes: sortedNumbers(all.flatMap(({ numaNodes }) => numaNodes)),
    offered: offered && new Set(resourcesIn(offered)),
    free: oncePer((resource: string) =>
      lots.has(resource) ? amountOf(lots.get(resource) ?? []) : freeByNode(resource, view),
    ),
    freeOn: (resource: string, numaNode: number) => freeOn(resource)(numaNode),
    held: (resource) => [...(held.get(resource) ?? []), ...(unrecorded.get(resource) ?? [])],
    forgotten: oncePer((resource: string) =>
      (unrecorded.get(resource) ?? []).filter(isForgotten).map(({ holder }) => holder),
    ),
  };
}
