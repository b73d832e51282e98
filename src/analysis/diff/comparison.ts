// Brings two snapshots down to what both can see.

import { withNames } from '../../evidence/join.ts';
import { filterSnapshot } from '../../evidence/select.ts';
import { common, keyOf, unique, without } from '../../model/collections.ts';
import { selectorOf } from '../../model/filter.ts';
import { newGap } from '../../model/gap.ts';
import { claimEntries, claimsOf } from '../../model/holding.ts';
import { nameKey, podFinder } from '../../model/identity.ts';
import { isTerminal } from '../../model/pod.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { RESOURCE_KINDS, type ResourceKind } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { cpuKey, type PodContainer, type Pool, sharedPools, v1Containers, withoutPools } from '../cpu-pool.ts';
import { withClaimsOnPod } from '../pod-claims.ts';
import { nameKinds, sourceGaps } from '../source-gaps.ts';
import { type NodeView, viewOf } from '../view.ts';

export interface Comparison {
  before: NodeView;
  after: NodeView;
  kinds: ResourceKind[];
  kubeletRestarted: boolean | null;
  rebooted: boolean | null;
  gaps: Gap[];
}

function differs(a: string | null, b: string | null): boolean | null {
  return a === null || b === null ? null : a !== b;
}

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

/** 1.31 gave claim devices their names. CDI names, which is all they had before, cannot be matched to those. */
function claimsChangedForm(before: Snapshot, after: Snapshot): boolean {
  const entries = claimEntries(claimsOf([...before.pods, ...after.pods]));
  return unique(entries.map(({ device }) => device.device === null)).length > 1;
}

/** A snapshot with the Node object has the Node's name, and one without it may have the host's. */
function areOtherNodes(before: Snapshot, after: Snapshot): boolean | null {
  const isNamedAlike = Boolean(before.evidence.node) === Boolean(after.evidence.node);
  return (isNamedAlike || differs(before.bootId, after.bootId) !== false) && differs(before.node, after.node);
}

function coverageGaps(before: Snapshot, after: Snapshot, leftOut: ResourceKind[]): Gap[] {
  const hasOtherApi = before.apis.length > 0 && after.apis.length > 0 && common(before.apis, after.apis).length === 0;
  const isSwapped = Date.parse(before.capturedAt ?? '') > Date.parse(after.capturedAt ?? '');
  return [
    leftOut.length > 0 &&
      newGap('not-compared', `Not compared, because the two sides do not report them alike: ${nameKinds(leftOut)}.`),
    hasOtherApi &&
      newGap(
        'different-sources',
        'The two sides come from different API versions, which differ on sidecars and finished pods.',
      ),
    before.allocatable &&
      !after.allocatable &&
      newGap('not-compared', 'AFTER has no allocatable reply, so that was not compared.', {
        skipped: ['allocatable-changed'],
      }),
    areOtherNodes(before, after) &&
      newGap('different-nodes', `BEFORE is from node ${before.node} and AFTER from ${after.node}.`),
    isSwapped && newGap('different-sources', 'BEFORE was captured later than AFTER: the two may be swapped.'),
  ].flatMap((gap) => gap || []);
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

export function compare(wholeBefore: Snapshot, wholeAfter: Snapshot): Comparison {
  const [earlier, later] = [sideOf(wholeBefore), sideOf(wholeAfter)];
  const before = prepare(earlier, later);
  const after = withEndsOf(before, prepare(later, earlier));
  const skipsClaims = claimsChangedForm(before, after);
  const kinds = common(common(RESOURCE_KINDS, before.reports), after.reports).filter(
    (kind) => kind !== 'claims' || !skipsClaims,
  );
  const areDisjoint =
    before.pods.length + after.pods.length === 0 &&
    [wholeBefore, wholeAfter].every(({ filters, pods }) => filters.length > 0 && pods.length > 0);
  if (areDisjoint || (kinds.length === 0 && !skipsClaims && !(before.allocatable && after.allocatable))) {
    throw new Trouble(
      'BEFORE and AFTER have nothing in common to compare',
      'They cover different pods or different kinds of resource. Compare two captures of the same thing.',
    );
  }
  const leftOut = without(common(RESOURCE_KINDS, [...before.reports, ...after.reports]), kinds);
  const rebooted = differs(before.bootId, after.bootId);
  return {
    before: viewOf(before, []),
    after: viewOf(after, []),
    kinds,
    kubeletRestarted: rebooted || differs(before.kubeletStartedAt, after.kubeletStartedAt),
    rebooted,
    // What BEFORE could not read of other evidence does not bear on the comparison.
    gaps: [
      ...sourceGaps(wholeBefore, 'BEFORE').filter(({ evidence }) => evidence === null),
      ...sourceGaps(wholeAfter, 'AFTER'),
      ...coverageGaps(before, after, leftOut),
    ],
  };
}
