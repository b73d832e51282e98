// Why the kubelet rejected a pod: its plugin, or too little room on the node or on one NUMA node.

import { msOf } from '../../../model/clock.ts';
import { areEqual, indexBy } from '../../../model/collections.ts';
import { CPU } from '../../../model/enums.ts';
import { holderPodLabel, podOfHolder } from '../../../model/finding.ts';
import { replicaKey } from '../../../model/pod.ts';
import type { ContainerStatus, PodStatus } from '../../../model/schema/pod-list.ts';
import { STARTUP_MS } from '../../../model/snapshot.ts';
import { type Demand, demandsOf, describeDemands, podDemandOf } from '../../../view/demand.ts';
import type { KubeletFacts } from '../../../view/kubelet.ts';
import type { NodeView } from '../../../view/node-view.ts';
import { placer } from '../../../view/numa.ts';
import type { PodRow, Rejection } from '../../../view/rows.ts';
import { hasOldWording } from '../../endings.ts';
import { endedAtStart } from '../../exits.ts';
import type { Details, FindingData, FindingKey } from '../../words.ts';
import type { DiffContext } from '../check.ts';
import { admissionBehaviourOf } from '../restart-risk/admission.ts';
import { type Held, requestedResources, type Supply } from './supply.ts';

export interface Rejected {
  pod: PodRow;
  rejection: Rejection;
  view: NodeView;
  diff: DiffContext | null;
  supply: Supply;
}

type Explanation = FindingData & { key: FindingKey };

function numbersOf(demands: Demand[], supply: Supply): Pick<Details, 'demands' | 'free'> {
  const amountsOf = (wanted: Demand[], free: (resource: string) => number | null): Demand[] =>
    wanted.flatMap((demand) =>
      free(demand.resource) === null ? [] : { ...demand, amount: free(demand.resource) ?? 0 },
    );
  const unplaced = demands.filter(({ resource }) => supply.freeOn(resource, supply.numaNodes[0] ?? 0) === null);
  const free = [
    ...supply.numaNodes.map((numaNode) => ({
      numaNode,
      amounts: amountsOf(demands, (each) => supply.freeOn(each, numaNode)),
    })),
    { numaNode: null, amounts: amountsOf(unplaced, supply.free) },
  ];
  return { demands, free: free.filter(({ amounts }) => amounts.length > 0) };
}

/** The pods that hold what is needed. One that is being deleted will free it, and a forgotten one has to be recreated. */
function inTheWay(held: Held[], { view }: Rejected): Pick<FindingData, 'otherHolders' | 'otherNames'> {
  const holders = [...indexBy(held, ({ holder }) => holderPodLabel(holder))];
  const describe = ([label, { holder, isForgotten }]: [string, Held]): string => {
    const { status } = view.podOf(podOfHolder(holder));
    if (status?.deletionDeadline)
      return `${label} (being deleted, with a grace period until ${status.deletionDeadline})`;
    if (status?.isDeleted) return `${label} (being deleted)`;
    return isForgotten ? `${label} (forgotten by the kubelet)` : label;
  };
  return { otherHolders: holders.map(([, { holder }]) => holder), otherNames: holders.map(describe) };
}

/** If the devices that the plugin fails to offer explain the rejection, no other pod is blamed. */
function byUnavailable({ pod, rejection: { kind, resource }, view, supply }: Rejected): Explanation | null {
  if (resource === null) return null;
  const { problem, offered, unavailable, ids } = view.resourceOf(resource);
  const demands = pod.status ? podDemandOf(pod.status).filter((each) => each.resource === resource) : [];
  const asked = demands[0]?.amount ?? (requestedResources(pod).includes(resource) ? 0 : 1);
  if (problem === null || asked === 0) return null;
  if (problem === 'plugin-down') return { key: 'admission-failed/plugin-down' };
  const short = asked - (supply.free(resource) ?? 0);
  const isTooFew = kind === 'too-few' && short > 0 && short <= unavailable;
  if (!(isTooFew || kind === 'plugin-error' || kind === 'unhealthy' || (kind === 'no-plugin' && offered === 0)))
    return null;
  return {
    key: 'admission-failed/device-unhealthy',
    asked: unavailable,
    names: ids.slice(0, 3),
    ...(isTooFew && numbersOf(demands, supply)),
  };
}

/** Null if that is unknown. */
function isOffered(resource: string | null, view: NodeView): boolean | null {
  const { counted, offered } = view.resourceOf(resource ?? '');
  if (view.knowsOffer || counted) return offered > 0;
  // True if the plugin registered after the last rejection for this resource.
  const last = view.kubelet.start?.events.findLast((each) =>
    each.event === 'pod-refused'
      ? each.refusal.resource === resource
      : each.event === 'plugin-registered' && each.resource === resource,
  );
  return last?.event === 'plugin-registered' ? true : null;
}

function byAbsentPlugin({ pod, rejection: { resource }, view }: Rejected): Explanation {
  const requests =
    pod.status?.containers.flatMap((each) => each.requests.filter((request) => request.resource === resource)) ?? [];
  if (requests.length > 0 && requests.every(({ count }) => count === 0))
    return { key: 'admission-failed/zero-request' };
  const offered = isOffered(resource, view);
  return { key: `admission-failed/${offered === null ? 'maybe-late' : offered ? 'plugin-late' : 'still-absent'}` };
}

function byPluginError(rejected: Rejected): Explanation {
  const { pod, rejection, supply } = rejected;
  const isReplica = ({ holder }: Held): boolean => replicaKey(podOfHolder(holder)) === replicaKey(pod);
  return {
    key: 'admission-failed/plugin-error',
    ...inTheWay(supply.held(rejection.resource ?? '').filter(isReplica), rejected),
  };
}

function shortOn(node: number, demands: Demand[], supply: Supply): Demand[] {
  return demands.filter(({ resource, amount }) => amount > (supply.freeOn(resource, node) ?? amount));
}

function nodesWithRoom(demands: Demand[], supply: Supply): number[] {
  return supply.numaNodes.filter((node) => shortOn(node, demands, supply).length === 0);
}

/** The holders of what these NUMA nodes lack. */
function heldOn(nodes: number[], demands: Demand[], supply: Supply): Held[] {
  return nodes.flatMap((node) =>
    shortOn(node, demands, supply).flatMap(({ resource }) =>
      supply.held(resource).filter(({ numaNodes }) => numaNodes.includes(node)),
    ),
  );
}

function tooFew(demands: Demand[], rejected: Rejected): Explanation | null {
  const { supply } = rejected;
  const { resource } = demands.find((each) => each.amount > (supply.free(each.resource) ?? each.amount)) ?? {};
  return resource
    ? { key: 'admission-failed/too-few-free', resource, ...inTheWay(supply.held(resource), rejected) }
    : null;
}

/** The memory manager uses a NUMA node either alone or in one fixed group of nodes, and never in both ways. */
function blockedGroup(demands: Demand[], rejected: Rejected): Explanation | null {
  const { rejection, supply, view } = rejected;
  const memory = demands.filter(({ kind }) => kind === 'memory');
  if (memory.length === 0) return null;
  const blocks = memory.flatMap(({ resource }) => supply.held(resource));
  const roomy = nodesWithRoom(memory, supply);
  if (roomy.length > 0) {
    const spanning = blocks.filter(({ numaNodes }) => numaNodes.length > 1);
    const isBlocked =
      rejection.kind === 'topology' &&
      roomy.every((node) => spanning.some(({ numaNodes }) => numaNodes.includes(node)));
    return isBlocked ? { key: 'admission-failed/in-group', resource: 'memory', ...inTheWay(spanning, rejected) } : null;
  }
  const narrower = blocks.filter(({ numaNodes }) => !areEqual(numaNodes, supply.numaNodes));
  const maySpan = rejection.kind === 'memory' || view.kubelet.topologyPolicy === 'restricted';
  return maySpan && narrower.length > 0
    ? { key: 'admission-failed/needs-group', resource: 'memory', ...inTheWay(narrower, rejected) }
    : null;
}

/** A container has to reuse the CPUs and devices of the pod's init containers, and so their NUMA node. */
function tiedByInit(status: PodStatus, demands: Demand[], rejected: Rejected): Explanation | null {
  const { pod, view, supply } = rejected;
  const inits = status.containers.filter(({ role }) => role === 'init').map(({ name }) => name);
  const tie = (['cpus', 'devices'] as const)
    .flatMap((kind) => pod.entries[kind]?.containers ?? [])
    .flatMap((container) =>
      inits.includes(container.name ?? '')
        ? placer(view)(container).map((each) => ({ ...each, name: container.name ?? '' }))
        : [],
    )
    .find(({ numaNodes: [node] }) => node !== undefined && shortOn(node, demands, supply).length > 0);
  if (!tie) return null;
  const { resource, id, numaNodes, name } = tie;
  const holders = inTheWay(heldOn(numaNodes, demands, supply), rejected);
  return { key: 'admission-failed/init-container', resource, numaNodes, names: [name], before: id, ...holders };
}

/** The kind of rejection shows that the CPU or memory manager is on, even if its policy was not read. */
function policiesOf({ view: { kubelet }, rejection: { kind, resource } }: Rejected): KubeletFacts {
  const isCpus = resource === CPU || (kind === 'topology' && kubelet.cpuPolicy === null);
  const isMemory = kind === 'memory' || resource?.startsWith('hugepages-');
  return { ...kubelet, ...(isCpus && { cpuPolicy: 'static' }), ...(isMemory && { memoryPolicy: 'Static' }) };
}

function askedBy(rejected: Rejected): Demand[] {
  return rejected.pod.status ? podDemandOf(rejected.pod.status, policiesOf(rejected)) : [];
}

/** An old kubelet says "Available: 0" also of a plugin that has yet to register. Only the pod's status keeps the number. */
function mayHaveBeenLate({ pod, rejection: { message, time, resource }, view }: Rejected): boolean {
  const isOld = hasOldWording(pod) || admissionBehaviourOf(view.kubelet.version) === 'lenient';
  const afterStart = (moment: string | null): number => msOf(moment) - msOf(view.kubeletStartedAt);
  const age = pod.status ? afterStart(pod.status.createdAt) : Math.abs(afterStart(time));
  return isOld && (message === null || /Available: 0\b/.test(message)) && resource !== CPU && age < STARTUP_MS.pods;
}

function byTooFew(rejected: Rejected): Explanation {
  const { pod, view, supply } = rejected;
  const { resource } = rejected.rejection;
  const demands = askedBy(rejected).filter((each) => each.resource === resource);
  const numbers = numbersOf(demands, supply);
  const short = tooFew(demands, rejected);
  const isAtStart = pod.containers.some(({ lastRun }) => lastRun && endedAtStart(lastRun, view));
  if (mayHaveBeenLate(rejected))
    return { ...numbers, ...short, key: `admission-failed/${isAtStart ? 'plugin-late' : 'maybe-late'}` };
  if (short || isAtStart) return { ...numbers, key: 'admission-failed/at-start', ...short };
  if (demands.length > 0 && supply.free(resource ?? '') !== null)
    return { ...numbers, key: 'admission-failed/enough-now' };
  return { ...numbers, key: 'admission-failed/too-few-then', ...inTheWay(supply.held(resource ?? ''), rejected) };
}

function onNumaNodes(status: PodStatus, whole: Demand[], rejected: Rejected): Explanation | null {
  const { supply, view } = rejected;
  const isPlaced = ({ resource }: Demand): boolean =>
    supply.numaNodes.some((node) => supply.freeOn(resource, node) !== null);
  if (!whole.some(isPlaced)) return null;
  const ofContainer = (container: ContainerStatus): Demand[] =>
    demandsOf(status, container, policiesOf(rejected)).filter(({ resource }) =>
      whole.some((each) => each.resource === resource),
    );
  // Unless the scope is the pod, each container finds a NUMA node of its own.
  const tooLarge = status.containers.map(ofContainer).find((each) => nodesWithRoom(each, supply).length === 0);
  const demands = (view.kubelet.config?.topologyScope === 'pod' ? undefined : tooLarge) ?? whole;
  const found = blockedGroup(demands, rejected) ?? (tooLarge ? null : tiedByInit(status, demands, rejected));
  if (found) return found;
  if (nodesWithRoom(demands, supply).length === 0)
    return {
      key: 'admission-failed/numa-fragmented',
      after: describeDemands(demands),
      ...inTheWay(heldOn(supply.numaNodes, demands, supply), rejected),
    };
  if (!whole.every((each) => supply.free(each.resource) !== null && (each.kind === 'devices' || isPlaced(each))))
    return null;
  const numaNodes = nodesWithRoom(whole, supply);
  const hasPinnedInit = status.containers.some(
    (each) => each.role === 'init' && ofContainer(each).some(({ kind }) => kind !== 'memory'),
  );
  return {
    key: `admission-failed/${hasPinnedInit && numaNodes.length < supply.numaNodes.length ? 'maybe-init' : 'room-now'}`,
    numaNodes,
  };
}

function byPlacement(rejected: Rejected): Explanation {
  const { pod, rejection, supply } = rejected;
  const demands = askedBy(rejected).filter(({ kind }) => rejection.kind !== 'memory' || kind === 'memory');
  const found = tooFew(demands, rejected) ?? (pod.status && onNumaNodes(pod.status, demands, rejected));
  return { ...numbersOf(demands, supply), key: 'admission-failed/no-numa-data', ...found };
}

/** A pod that has run was admitted once, so what it asks for is not the cause. */
function byOwnAllocation({ pod, rejection: { kind }, view, diff }: Rejected): Explanation | null {
  const hasRun =
    diff?.before.podOf(pod).isRunning ||
    pod.containers.some(({ lastRun, status }) => lastRun?.startedAt && status?.role !== 'init');
  if (!hasRun) return null;
  if (kind === 'whole-cores') return { key: 'admission-failed/own-cpus' };
  const inits = pod.status?.containers.filter(({ role, memory }) => role === 'init' && memory.length > 0) ?? [];
  const isOfMemory = kind === 'memory' || (kind === 'topology' && view.kubelet.memoryPolicy === 'Static');
  return isOfMemory && inits.length > 0
    ? { key: 'admission-failed/own-memory', resource: 'memory', names: inits.map(({ name }) => name) }
    : null;
}

export function explainRejection(rejected: Rejected): Explanation {
  const { kind } = rejected.rejection;
  const found = byUnavailable(rejected) ?? byOwnAllocation(rejected);
  if (found) return found;
  if (kind === 'plugin-error') return byPluginError(rejected);
  if (kind === 'no-plugin') return byAbsentPlugin(rejected);
  if (kind === 'too-few') return byTooFew(rejected);
  if (kind === 'memory' || kind === 'topology') return byPlacement(rejected);
  return { key: kind === 'other' ? 'admission-failed' : `admission-failed/${kind}` };
}
