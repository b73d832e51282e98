// Prepares the two sides of a diff: limits both to what both can show, and pairs their pods.

import { filterSnapshot, withNames } from '../evidence/join.ts';
import { claimEntries, claimsOf } from '../model/allocation.ts';
import { msOf } from '../model/clock.ts';
import { areEqual, common, groupBy, indexBy, keyOf, unique, without } from '../model/collections.ts';
import { RESOURCE_KINDS, type ResourceKind } from '../model/enums.ts';
import { evidenceOf } from '../model/evidence.ts';
import { selectorOf } from '../model/filter.ts';
import { newGap } from '../model/gap.ts';
import { assignmentsOf, nameKey, podFinder } from '../model/identity.ts';
import { isTerminal } from '../model/pod.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { hasRebooted } from './awaited.ts';
import { withClaimsOnPod } from './claims.ts';
import { cpuKey, type PodContainer, sharedPools, v1Containers, withoutPools } from './cpu-pool.ts';
import { type KubeletFacts, kubeletOf } from './kubelet.ts';
import { type NodeView, viewOf } from './node-view.ts';
import { nameKinds, sourceGaps } from './source-gaps.ts';

/** If the shared CPU pool cannot be recognised on one side, the containers that have it on the other side identify it. */
function withoutPoolsOfEither(snapshot: Snapshot, other: Snapshot): Snapshot {
  const own = sharedPools(snapshot);
  if (own.length > 0) return withoutPools(snapshot, own);
  const pools = sharedPools(other);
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

function prepare(full: Snapshot, other: Snapshot): Snapshot {
  const snapshot = withoutPoolsOfEither(full, other);
  const needsNames = snapshot.pods.some((pod) => pod.name === null);
  const named = needsNames ? withNames(snapshot, [...other.pods, ...(other.podList ?? [])]) : snapshot;
  const narrowed = underFiltersOf(other, named);
  const lacksContainers = other.apis.length === 0 && other.reports.includes('claims');
  return lacksContainers ? { ...narrowed, pods: narrowed.pods.map(withClaimsOnPod) } : narrowed;
}

/** A finished pod stays finished, although a kubelet up to 1.24 admits it again when it starts. */
function withEndsOf({ pods }: Snapshot, after: Snapshot): Snapshot {
  const ended = pods.filter(({ phase }) => isTerminal(phase));
  if (ended.length === 0) return after;
  const find = podFinder(ended);
  return { ...after, pods: after.pods.map((pod) => ({ ...pod, phase: pod.phase ?? find(pod)?.phase ?? null })) };
}

export interface PodPair {
  before?: Pod | undefined;
  after?: Pod | undefined;
}

/** The most reliable key comes first. The oldest CPU checkpoint has only container IDs. */
const PAIRING_KEYS: ((pod: Pod) => string | null)[] = [
  (pod: Pod): string | null => pod.uid,
  (pod: Pod): string | null => (pod.name === null ? null : nameKey(pod)),
  (pod: Pod): string | null => (pod.name === null && pod.uid === null ? keyOf(pod.containers[0]?.name ?? null) : null),
];

/**
 * A checkpoint's pod has no name and a listed one may have no UID. The two are then taken for one pod if they hold
 * exactly the same, init containers apart. It is a guess: the next pod can be given just what another has lost.
 */
function pairByAssignment(nameless: Set<Pod>, listed: Set<Pod>, kinds: ResourceKind[]): [Pod, Pod][] {
  const entries = [...nameless].filter((pod) => pod.name === null);
  if (entries.length === 0) return [];
  const unidentified = [...listed].filter((pod) => pod.name !== null && pod.uid === null);
  const byFirstAssignment = groupBy(unidentified, (pod) => assignmentsOf(pod, kinds)[0]);
  return entries.flatMap((entry) => {
    const holdsTheSame = (pod: Pod): boolean => areEqual(assignmentsOf(pod, kinds), assignmentsOf(entry, kinds, pod));
    for (const assignment of assignmentsOf(entry, kinds)) {
      const owner = byFirstAssignment.get(assignment)?.find((pod) => listed.has(pod) && holdsTheSame(pod));
      if (owner && listed.delete(owner) && nameless.delete(entry)) return [[entry, owner] as [Pod, Pod]];
    }
    return [];
  });
}

/** Each pod of two views once. A pod and its successor under the same name are a pair too. */
function pairPods(beforePods: Pod[], afterPods: Pod[], kinds: ResourceKind[]): PodPair[] {
  const pairs: PodPair[] = [];
  const earlier = new Set(beforePods);
  const later = new Set(afterPods);
  for (const keyOfPod of PAIRING_KEYS) {
    const index = indexBy(later, keyOfPod);
    index.delete(null);
    if (index.size === 0) continue;
    for (const before of earlier) {
      const after = index.get(keyOfPod(before));
      if (after && later.delete(after) && earlier.delete(before)) pairs.push({ before, after });
    }
  }
  return [
    ...pairs,
    ...pairByAssignment(earlier, later, kinds).map(([before, after]) => ({ before, after })),
    ...pairByAssignment(later, earlier, kinds).map(([after, before]) => ({ before, after })),
    ...[...earlier].map((before) => ({ before })),
    ...[...later].map((after) => ({ after })),
  ];
}

function differs(a: string | null, b: string | null): boolean | null {
  return a === null || b === null ? null : a !== b;
}

/** 1.31 gave claim devices their names. CDI names, which is all they had before, cannot be matched to those. */
function claimsChangedForm(before: Snapshot, after: Snapshot): boolean {
  const entries = claimEntries(claimsOf([...before.pods, ...after.pods]));
  return unique(entries.map(({ device }) => device.device === null)).length > 1;
}

/** A snapshot with the Node object has the Node's name, and one without it may have the host's. */
function areOtherNodes(before: Snapshot, after: Snapshot): boolean | null {
  const isNamedAlike = Boolean(before.evidence.node) === Boolean(after.evidence.node);
  if (isNamedAlike) return differs(before.node, after.node);
  const hasDomainAdded = (a: Snapshot, b: Snapshot): boolean => a.node?.startsWith(`${b.node}.`) === true;
  if (hasDomainAdded(before, after) || hasDomainAdded(after, before)) return false;
  return differs(before.bootId, after.bootId) !== false && differs(before.node, after.node);
}

/** The clock can step at a reboot, so the kubelets' starts are compared only on one boot. */
function areSwapped(before: Snapshot, after: Snapshot): boolean {
  const isLater = (key: 'capturedAt' | 'kubeletStartedAt'): boolean => msOf(before[key]) > msOf(after[key]);
  return isLater('capturedAt') || (!hasRebooted(before, after) && isLater('kubeletStartedAt'));
}

function coverageGaps(before: Snapshot, after: Snapshot, leftOut: ResourceKind[]): Gap[] {
  const hasOtherApi = before.apis.length > 0 && after.apis.length > 0 && common(before.apis, after.apis).length === 0;

  return [
    leftOut.length > 0 &&
      newGap('not-compared', `Not compared, because BEFORE and AFTER do not both report them: ${nameKinds(leftOut)}.`),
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
    areSwapped(before, after) &&
      newGap('different-sources', 'BEFORE was captured later than AFTER: the two may be swapped.'),
  ].flatMap((gap) => gap || []);
}

export interface Comparison {
  before: NodeView;
  after: NodeView;
  pairs: PodPair[];
  /** Those that both sides report. */
  kinds: ResourceKind[];
  isOneNode: boolean;
  areSwapped: boolean;
  kubeletRestarted: boolean | null;
  rebooted: boolean | null;
  /** A log that was given for AFTER can have the start of BEFORE's kubelet too. */
  earlierKubelet: KubeletFacts;
  gaps: Gap[];
}

export function compare(fullBefore: Snapshot, fullAfter: Snapshot): Comparison {
  const before = prepare(fullBefore, fullAfter);
  const after = withEndsOf(before, prepare(fullAfter, fullBefore));
  const skipsClaims = claimsChangedForm(before, after);
  const kinds = common(common(RESOURCE_KINDS, before.reports), after.reports).filter(
    (kind) => kind !== 'claims' || !skipsClaims,
  );
  const areDisjoint =
    before.pods.length + after.pods.length === 0 &&
    [fullBefore, fullAfter].every(({ filters, pods }) => filters.length > 0 && pods.length > 0);
  const haveMore = (['allocatable', 'pods', 'node', 'slices'] as const).some(
    (name) => evidenceOf(before)[name] && evidenceOf(after)[name],
  );
  if (areDisjoint || (kinds.length === 0 && !skipsClaims && !haveMore)) {
    throw new Trouble(
      'BEFORE and AFTER have nothing in common to compare',
      'They cover different pods or different kinds of resource. Compare two captures of the same thing.',
    );
  }
  const leftOut = without(common(RESOURCE_KINDS, [...before.reports, ...after.reports]), kinds);
  // Two nodes differ in boot ID and in start time without any restart.
  const isOneNode = !areOtherNodes(before, after);
  const rebooted = isOneNode ? differs(before.bootId, after.bootId) : null;
  const views = { before: viewOf(before, []), after: viewOf(after, []) };
  const lacksOwnLog = !before.evidence.log && before.kubeletStartedAt !== null;
  return {
    pairs: pairPods(before.pods, after.pods, kinds),
    ...views,
    kinds,
    isOneNode,
    areSwapped: areSwapped(before, after),
    kubeletRestarted: isOneNode ? rebooted || differs(before.kubeletStartedAt, after.kubeletStartedAt) : null,
    rebooted,
    earlierKubelet: lacksOwnLog ? kubeletOf(before, after.evidence.log) : views.before.kubelet,
    // What BEFORE could not read of other evidence has no effect on the comparison.
    gaps: [
      ...sourceGaps(fullBefore, 'BEFORE').filter(({ evidence }) => evidence === null),
      ...sourceGaps(fullAfter, 'AFTER'),
      ...coverageGaps(before, after, leftOut),
    ],
  };
}
