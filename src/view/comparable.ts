// Brings two snapshots down to what both can see.

import { withNames } from '../evidence/join.ts';
import { filterSnapshot } from '../evidence/select.ts';
import { keyOf } from '../model/collections.ts';
import { selectorOf } from '../model/filter.ts';
import { nameKey, podFinder } from '../model/identity.ts';
import { isTerminal } from '../model/pod.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { withClaimsOnPod } from './claims/on-pod.ts';
import { cpuKey, type PodContainer, type Pool, sharedPools, v1Containers, withoutPools } from './cpu-pool.ts';

/** BEFORE or AFTER as it came, and the CPU sets that are its shared pool. */
interface Side {
  snapshot: Snapshot;
  pools: Pool[];
}

function sideOf(snapshot: Snapshot): Side {
  return { snapshot, pools: sharedPools(snapshot) };
}

/** A side that shows no pool by itself may still list one: the set of a container that has the pool on the other. */
function withoutPoolsOfEither({ snapshot, pools: own }: Side, { snapshot: other, pools }: Side): Snapshot {
  if (own.length > 0) return withoutPools(snapshot, own);
  if (pools.length === 0) return snapshot;
  const nameOf = ({ pod, container }: PodContainer): string => keyOf(nameKey(pod), container.name);
  const inPool = v1Containers(other).filter(({ container }) => pools.some(({ key }) => key === cpuKey(container)));
  const names = new Set(inPool.map(nameOf));
  const containers = v1Containers(snapshot);
  const isNewKubelet = containers.some(({ container }) => container.cpuIds.length === 0);
  const sets = containers
    .filter((each) => names.has(nameOf(each)))
    .map(({ container }) => ({ key: cpuKey(container) }));
  return withoutPools(snapshot, isNewKubelet ? pools : [...pools, ...sets]);
}

/** Pods that hold nothing stay: hiding them would turn a lost allocation into a removed pod. */
function underFiltersOf(other: Snapshot, snapshot: Snapshot): Snapshot {
  return other.filters.reduce(
    (narrowed, filter) => filterSnapshot(narrowed, filter, { ...selectorOf(filter), takesIdle: true }),
    snapshot,
  );
}

function prepare(side: Side, otherSide: Side): Snapshot {
  const snapshot = withoutPoolsOfEither(side, otherSide);
  const { snapshot: other } = otherSide;
  const needsNames = snapshot.pods.some((pod) => pod.name === null);
  const named = needsNames ? withNames(snapshot, [...other.pods, ...(other.podList ?? [])]) : snapshot;
  const narrowed = underFiltersOf(other, named);
  const lacksContainers = other.apis.length === 0 && other.reports.includes('claims');
  return lacksContainers ? { ...narrowed, pods: narrowed.pods.map(withClaimsOnPod) } : narrowed;
}

/** A pod never comes back from its end, though a kubelet up to 1.24 admits it again when it starts. */
function withEndsOf({ pods }: Snapshot, after: Snapshot): Snapshot {
  const ended = pods.filter(({ phase }) => isTerminal(phase));
  if (ended.length === 0) return after;
  const find = podFinder(ended);
  return { ...after, pods: after.pods.map((pod) => ({ ...pod, phase: pod.phase ?? find(pod)?.phase ?? null })) };
}

export function comparable(fullBefore: Snapshot, fullAfter: Snapshot): [before: Snapshot, after: Snapshot] {
  const [earlier, later] = [sideOf(fullBefore), sideOf(fullAfter)];
  const before = prepare(earlier, later);
  return [before, withEndsOf(before, prepare(later, earlier))];
}
