import { indexBy, unique } from '../../../model/collections.ts';
import { type Cause, holderPodLabel, podOfHolder } from '../../../model/finding.ts';
import { someOf } from '../../../model/phrases.ts';
import type { Refusal } from '../../../model/refusal.ts';
import type { PodStatus } from '../../../model/schema/pod-list.ts';
import type { Holder } from '../../../model/schema/report.ts';
import { type Demand, describeDemands } from '../../../view/demand.ts';
import type { NodeView } from '../../../view/index.ts';
import { endedAtStart } from '../../../view/kubelet.ts';
import { pluginOf } from '../../../view/plugins.ts';
import type { PodRow } from '../../../view/rows.ts';
import type { Held, Supply } from './supply.ts';

/** A refused pod. Without a pod list, only the log tells of it. */
export interface Case {
  pod: PodRow;
  status: PodStatus | null;
  refusal: Refusal;
  view: NodeView;
  supply: Supply;
  /** BEFORE, in a diff. */
  earlier: NodeView | null;
}

export interface Explanation {
  hint: string;
  /** What the pod asks for and what is free, in sentences. */
  numbers?: string;
  cause?: Cause;
  resource?: string;
  inTheWay?: Holder[];
}

/** One for each pod. */
export function holdersOf(held: Pick<Held, 'holder'>[]): Holder[] {
  const holders = held.map(({ holder }) => holder);
  return [...indexBy(holders, holderPodLabel).values()];
}

export function podsOf(holders: Holder[]): string {
  return someOf(holders.map(holderPodLabel), 3);
}

function known(demands: Demand[], amountOf: (resource: string) => number | null): Demand[] {
  return demands.flatMap((demand) => {
    const amount = amountOf(demand.resource);
    return amount === null ? [] : { ...demand, amount };
  });
}

export function numbersOf(demands: Demand[], supply: Supply): string {
  if (demands.length === 0) return '';
  const placed = supply.numaNodes
    .map((node) => ({ where: `on NUMA node ${node}`, free: known(demands, (each) => supply.freeOn(each, node)) }))
    .filter(({ free }) => free.length > 0);
  const elsewhere = demands.filter(({ resource }) => supply.freeOn(resource, supply.numaNodes[0] ?? 0) === null);
  const parts = [...placed, { where: 'on the node', free: known(elsewhere, supply.free) }]
    .filter(({ free }) => free.length > 0)
    .map(({ where, free }) => `${describeDemands(free)} ${where}`);
  return `It asks for ${describeDemands(demands)}.${parts.length > 0 ? ` Free now: ${parts.join('; ')}.` : ''}`;
}

/** As of 1.25, whose message lacks the words "was rejected". */
export function hasOldWording(status: PodStatus | null): boolean {
  return status?.rejection?.startsWith('Pod Allocate failed') ?? false;
}

/** With what tells whether to wait for a holder, or to recreate it. */
export function describeHolders(holders: Holder[], resource: string | null, { view, supply }: Case): string {
  const forgotten = new Set(supply.forgotten(resource ?? '').map(holderPodLabel));
  const describe = (holder: Holder): string => {
    const { status } = view.podOf(podOfHolder(holder));
    const label = holderPodLabel(holder);
    if (status?.deletionDeadline)
      return `${label} (being deleted, with a grace period until ${status.deletionDeadline})`;
    if (status?.isDeleted) return `${label} (being deleted)`;
    return forgotten.has(label) ? `${label} (forgotten by the kubelet)` : label;
  };
  return someOf(holders.map(describe), 3);
}

export function requestedResources(status: PodStatus | null): string[] {
  return unique((status?.containers ?? []).flatMap(({ requests }) => requests.map(({ resource }) => resource)));
}

/** For a pod whose own cause is over. A new pod must neither fail again, nor get a device that is in use. */
export function recreateAdvice({ status, view, supply }: Pick<Case, 'status' | 'view' | 'supply'>): string {
  for (const resource of requestedResources(status)) {
    const { problem, offered } = pluginOf(view, resource);
    if (problem && offered === 0)
      return `The node offers no ${resource} now, so a new pod fails again: mend its plugin first.`;
    const forgotten = holdersOf(supply.forgotten(resource).map((holder) => ({ holder })));
    if (forgotten.length > 0)
      return `A new pod can be given a device that is in use, as the kubelet has forgotten ${podsOf(forgotten)}: mend that first.`;
  }
  if (status?.controller === null)
    return 'The kubelet will not try again, and no controller will: create the pod anew.';
  return 'The kubelet will not try again: delete the pod so that it is recreated.';
}

/** Whether it ran until a starting kubelet refused it. */
export function wasRefusedAtStart({ pod, view }: Case): boolean {
  return pod.containers.some(({ lastRun }) => lastRun && endedAtStart(lastRun, view));
}
