// Refusals for want of room: on the node, on one NUMA node, or in a group of them.

import { CPU } from '../../../model/allocation.ts';
import { areEqual } from '../../../model/collections.ts';
import type { PodStatus } from '../../../model/schema/pod-list.ts';
import type { Holder } from '../../../model/schema/report.ts';
import { admissionBehaviourOf } from '../../../view/admission.ts';
import { type Demand, demandsOf, describeDemands, podDemandOf } from '../../../view/demand.ts';
import { type KubeletSettings, kubeletOf, STOPPING_MS } from '../../../view/kubelet.ts';
import { placer } from '../../../view/numa.ts';
import {
  type Case,
  describeHolders,
  type Explanation,
  hasOldWording,
  holdersOf,
  numbersOf,
  podsOf,
  recreateAdvice,
  wasRefusedAtStart,
} from './explanation.ts';
import type { Held, Supply } from './supply.ts';

const UNTIE = 'Give the init container a fraction of a CPU and no device, or set topologyManagerScope to pod.';

function shortOn(node: number, demands: Demand[], supply: Supply): Demand[] {
  return demands.filter(({ resource, amount }) => amount > (supply.freeOn(resource, node) ?? amount));
}

function nodesWithRoom(demands: Demand[], supply: Supply): number[] {
  return supply.numaNodes.filter((node) => shortOn(node, demands, supply).length === 0);
}

/** The holders of what these NUMA nodes lack. */
function inTheWayOn(nodes: number[], demands: Demand[], supply: Supply): Holder[] {
  const heldOn = (node: number): Held[] =>
    shortOn(node, demands, supply)
      .flatMap(({ resource }) => supply.held(resource))
      .filter(({ numaNodes }) => numaNodes.includes(node));
  return holdersOf(nodes.flatMap(heldOn));
}

function failsAgain(inTheWay: Holder[], resource: string | null, refused: Case): string {
  return inTheWay.length > 0
    ? `A new pod fails again on this node until there is room. In the way: ${describeHolders(inTheWay, resource, refused)}.`
    : 'No pod is in the way: ask for less, or use another node.';
}

function tooFew(demands: Demand[], refused: Case): Explanation | null {
  const { supply } = refused;
  const short = demands.find(({ resource, amount }) => amount > (supply.free(resource) ?? amount));
  if (!short) return null;
  const inTheWay = holdersOf(supply.held(short.resource));
  const hint = `The node has too little ${short.resource} free. ${failsAgain(inTheWay, short.resource, refused)}`;
  return { cause: 'too-few-free', resource: short.resource, inTheWay, hint };
}

/** The memory manager keeps a NUMA node either for blocks on it alone, or for blocks on one same group of nodes. */
function blockedGroup(
  demands: Demand[],
  { refusal, supply }: Case,
  { topologyPolicy }: KubeletSettings,
): Explanation | null {
  const memory = demands.filter(({ kind }) => kind === 'memory');
  if (memory.length === 0) return null;
  const blocks = memory.flatMap(({ resource }) => supply.held(resource));
  const roomy = nodesWithRoom(memory, supply);
  const spanning = blocks.filter(({ numaNodes }) => numaNodes.length > 1);
  const isGrouped = (node: number): boolean => spanning.some(({ numaNodes }) => numaNodes.includes(node));
  const blocked = (why: string, held: Held[]): Explanation => {
    const inTheWay = holdersOf(held);
    const hint = `${why} A new pod fails again on this node as long as it has ${podsOf(inTheWay)}.`;
    return { cause: 'numa-group-blocked', resource: 'memory', inTheWay, hint };
  };
  if (roomy.length > 0) {
    const why = 'The NUMA nodes with room are in a group, and so take no pod that fits on one of them.';
    return refusal.kind === 'topology' && roomy.every(isGrouped) ? blocked(why, spanning) : null;
  }
  const narrower = blocks.filter(({ numaNodes }) => !areEqual(numaNodes, supply.numaNodes));
  const maySpan = refusal.kind === 'memory' || topologyPolicy === 'restricted';
  const why =
    'The pod needs the memory of several NUMA nodes, and a node that another pod uses alone cannot join a group.';
  return maySpan && narrower.length > 0 ? blocked(why, narrower) : null;
}

/** A container has to reuse the CPUs and devices of the pod's init containers, and so their NUMA node. */
function tiedByInit(status: PodStatus, demands: Demand[], refused: Case): Explanation | null {
  const { pod, view, supply } = refused;
  const place = placer(view);
  const inits = status.containers.filter(({ role }) => role === 'init').map(({ name }) => name);
  const tie = (['cpus', 'devices'] as const)
    .flatMap((kind) => pod.entries[kind]?.containers ?? [])
    .filter(({ name }) => name !== null && inits.includes(name))
    .flatMap((container) => place(container).map((each) => ({ ...each, container: container.name })))
    .find(({ numaNodes }) => numaNodes[0] !== undefined && shortOn(numaNodes[0], demands, supply).length > 0);
  if (!tie) return null;
  const inTheWay = inTheWayOn(tie.numaNodes, demands, supply);
  return {
    cause: 'init-container',
    resource: tie.resource,
    inTheWay,
    hint:
      `The init container ${tie.container} was given ${tie.resource} ${tie.id} on NUMA node ${tie.numaNodes}, and the pod must reuse it, though that node lacks the room. ` +
      `${failsAgain(inTheWay, tie.resource, refused)} ${UNTIE}`,
  };
}

function fragments(demands: Demand[], refused: Case): Explanation {
  const { supply } = refused;
  const inTheWay = inTheWayOn(supply.numaNodes, demands, supply);
  const hint = `No one NUMA node has ${describeDemands(demands)} free. ${failsAgain(inTheWay, demands[0]?.resource ?? null, refused)}`;
  return { cause: 'numa-fragmented', inTheWay, hint };
}

/** The refusal shows that a manager is on, where nothing else tells its policy. */
function policiesOf({ view, refusal }: Case): KubeletSettings {
  const kubelet = kubeletOf(view);
  const isCpus = refusal.resource === CPU || (refusal.kind === 'topology' && kubelet.cpuPolicy === null);
  const isMemory = refusal.kind === 'memory' || refusal.resource?.startsWith('hugepages-');
  return { ...kubelet, ...(isCpus && { cpuPolicy: 'static' }), ...(isMemory && { memoryPolicy: 'Static' }) };
}

/** An old kubelet says "Available: 0" also of a plugin that has yet to register. */
function mayHaveBeenLate({ status, refusal, view }: Case): boolean {
  const isOld = hasOldWording(status) || admissionBehaviourOf(kubeletOf(view).version) === 'lenient';
  const age = Date.parse(status?.createdAt ?? '') - Date.parse(view.snapshot.kubeletStartedAt ?? '');
  const saysNone = /Available: 0\b/.test(status?.rejection ?? '');
  return isOld && saysNone && refusal.resource !== CPU && age < STOPPING_MS;
}

export function explainTooFew(refused: Case): Explanation {
  const { status, refusal, supply } = refused;
  const all = status ? podDemandOf(status, policiesOf(refused)) : [];
  const demands = all.filter(({ resource }) => resource === refusal.resource);
  const numbers = numbersOf(demands, supply);
  const short = tooFew(demands, refused);
  const isAtStart = wasRefusedAtStart(refused);
  if (mayHaveBeenLate(refused)) {
    const what = `The pod was ${isAtStart ? '' : 'probably '}admitted before its device plugin had registered.`;
    const hint = `${what} ${short?.hint ?? recreateAdvice(refused)}`;
    return { numbers, hint, inTheWay: short?.inTheWay ?? [], ...(isAtStart && { cause: 'plugin-late' }) };
  }
  if (short) return { numbers, ...short };
  if (isAtStart) {
    const what = 'The kubelet refused the running pod when it started, as it did not find what the pod held.';
    return { numbers, hint: `${what} ${recreateAdvice(refused)}` };
  }
  const isFreeNow = demands.length > 0 && supply.free(refusal.resource ?? '') !== null;
  const otherwise = isFreeNow
    ? { hint: `Too little was free then, and there is enough now. ${recreateAdvice(refused)}` }
    : {
        hint: 'Too little was free. Recreate the pod once there is enough: `podres devices` shows who holds it.',
        inTheWay: holdersOf(supply.held(refusal.resource ?? '')),
      };
  return { cause: 'too-few-free', numbers, ...otherwise };
}

function withRoomNow(status: PodStatus, whole: Demand[], refused: Case, policies: KubeletSettings): Explanation {
  const { supply } = refused;
  const roomy = nodesWithRoom(whole, supply);
  const isPinnedInit = status.containers.some(
    (each) => each.role === 'init' && demandsOf(status, each, policies).some(({ kind }) => kind !== 'memory'),
  );
  if (isPinnedInit && roomy.length < supply.numaNodes.length) {
    const hint = `NUMA node ${roomy} has the room now. The pod's init container probably tied it to another, which can happen again. ${UNTIE}`;
    return { hint };
  }
  return {
    hint: `NUMA node ${roomy} has the room now, so another pod probably held it then. ${recreateAdvice(refused)}`,
  };
}

export function explainPlacement(refused: Case): Explanation {
  const { status, refusal, supply, view } = refused;
  const policies = policiesOf(refused);
  const isRelevant = ({ kind }: Demand): boolean => refusal.kind !== 'memory' || kind === 'memory';
  const whole = status ? podDemandOf(status, policies).filter(isRelevant) : [];
  const numbers = numbersOf(whole, supply);
  const isPlaced = ({ resource }: Demand): boolean =>
    supply.numaNodes.some((node) => supply.freeOn(resource, node) !== null);
  const unknown = {
    hint: "Probably no NUMA node had all that the pod needs. With the pod list, the checkpoints and the node's /sys, podres can tell.",
  };
  if (!status || !whole.some(isPlaced)) return { numbers, ...(tooFew(whole, refused) ?? unknown) };

  // Unless the scope is the pod, each container finds a NUMA node of its own.
  const tooLarge = status.containers
    .map((container) => demandsOf(status, container, policies).filter(isRelevant))
    .find((demands) => nodesWithRoom(demands, supply).length === 0);
  const demands = (view.evidence.config?.topologyScope === 'pod' ? undefined : tooLarge) ?? whole;
  const fits = nodesWithRoom(demands, supply).length > 0;
  const isAllKnown = whole.every(
    (demand) => supply.free(demand.resource) !== null && (demand.kind === 'devices' || isPlaced(demand)),
  );
  const explanation =
    tooFew(whole, refused) ??
    blockedGroup(demands, refused, policies) ??
    (tooLarge ? null : tiedByInit(status, demands, refused)) ??
    (fits ? null : fragments(demands, refused)) ??
    (isAllKnown ? withRoomNow(status, whole, refused, policies) : unknown);
  return { numbers, ...explanation };
}
