import { indexBy } from '../../../model/collections.ts';
import { type Cause, holderPodLabel } from '../../../model/finding.ts';
import { someOf } from '../../../model/phrases.ts';
import type { Refusal } from '../../../model/refusal.ts';
import type { PodStatus } from '../../../model/schema/pod-list.ts';
import type { Holder } from '../../../model/schema/report.ts';
import { type Demand, describeDemands } from '../../../view/demand.ts';
import type { NodeView } from '../../../view/index.ts';
import type { PodRow } from '../../../view/rows.ts';
import type { Held, Supply } from './supply.ts';

/** A refused pod. Without a pod list, only the log tells of it. */
export interface Case {
  pod: PodRow;
  status: PodStatus | null;
  refusal: Refusal;
  view: NodeView;
  supply: Supply;
}

export interface Explanation {
  hint: string;
  /** What the pod asks for and what is free, in sentences. */
  numbers?: string;
  cause?: Cause;
  resource?: string;
  inTheWay?: Holder[];
}

export const RECREATE = 'The kubelet will not try again: delete the pod so that it is recreated.';

/** One for each pod. */
export function holdersOf(held: Held[]): Holder[] {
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
