// The two sides of a diff, and what can be compared of them.
import { claimEntries, claimsOf } from '../../model/allocation.ts';
import { common, once, unique, without } from '../../model/collections.ts';
import { podOfHolder } from '../../model/finding.ts';
import { newGap } from '../../model/gap.ts';
import type { PodIdentity } from '../../model/identity.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { RESOURCE_KINDS, type ResourceKind } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { hasRebooted } from '../../view/awaited.ts';
import { comparable } from '../../view/comparable.ts';
import { type DeviceName, offersOf } from '../../view/given/offers.ts';
import { type NodeView, viewOf } from '../../view/index.ts';
import type { PodRow } from '../../view/rows.ts';
import { refusedPods } from '../checks/admission-failed/by-log.ts';
import { stoppedPods } from '../checks/pod-stopped.ts';
import { nameKinds, sourceGaps } from '../report/source-gaps.ts';
import { exposureTest } from './exposed.ts';

/** What a watch knows of a restart, when both sides of its diff are from after it. */
export interface WatchedRestart {
  /** The last look at the former kubelet. */
  former: Snapshot;
  /** By the node's clock. What ends later than this was not stopped by the restart. */
  stoppedByMs: number;
}

interface Ends {
  /** Whether the restart could refuse it. */
  isExposed(pod: PodIdentity): boolean;
  /** In a watch: the former kubelet listed it and the runtime had nothing of it, as of a job that ended long ago. */
  wasOver(pod: PodIdentity): boolean;
  /** Rows of AFTER that are known to have been refused. */
  refused: Set<PodRow>;
  /** Rows of AFTER that `check` calls stopped. */
  stopped: Set<PodRow>;
  /** When the last container ended before the kubelet's start. After a reboot, that is when the node went down. */
  lastEndMs: number;
}

export interface Comparison {
  before: NodeView;
  after: NodeView;
  kinds: ResourceKind[];
  kubeletRestarted: boolean | null;
  rebooted: boolean | null;
  isOneNode: boolean;
  restart: WatchedRestart | null;
  /** What is asked only where a pod has ended. */
  ends(): Ends;
  /** False for a share, and for an ID that only counts. */
  isExclusive(device: DeviceName): boolean;
  gaps: Gap[];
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
export function areSwapped(before: Snapshot, after: Snapshot): boolean {
  const isLater = (key: 'capturedAt' | 'kubeletStartedAt'): boolean =>
    Date.parse(before[key] ?? '') > Date.parse(after[key] ?? '');
  return isLater('capturedAt') || (!hasRebooted(before, after) && isLater('kubeletStartedAt'));
}

function coverageGaps(before: Snapshot, after: Snapshot, leftOut: ResourceKind[]): Gap[] {
  const hasOtherApi = before.apis.length > 0 && after.apis.length > 0 && common(before.apis, after.apis).length === 0;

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
    areSwapped(before, after) &&
      newGap('different-sources', 'BEFORE was captured later than AFTER: the two may be swapped.'),
  ].flatMap((gap) => gap || []);
}

function endsOf(before: NodeView, after: NodeView, restart: WatchedRestart | null): Ends {
  const start = Date.parse(after.snapshot.kubeletStartedAt ?? '');
  const ends = (after.evidence.runtime?.containers ?? []).map(({ finishedAt }) => Date.parse(finishedAt ?? ''));
  const former = once(() => (restart ? viewOf(restart.former) : before));
  const between = Date.parse(before.snapshot.capturedAt ?? '') > start ? before : null;
  const exposure = once(() => exposureTest(former(), restart && between, after));
  return {
    isExposed: (pod: PodIdentity) => exposure()(pod),
    wasOver(pod: PodIdentity): boolean {
      if (!restart) return false;
      const { record, status, sandbox, isRunning, containers } = former().podOf(pod);
      const heldNothing = containers.every(({ recorded }) => recorded.length === 0);
      return record !== null && !status && !sandbox && isRunning === false && heldNothing;
    },
    refused: refusedPods(after, before),
    stopped: new Set(stoppedPods(after, before).map((finding) => after.podOf(podOfHolder(finding)))),
    lastEndMs: ends.reduce((last, end) => (end < start ? Math.max(last, end) : last), 0),
  };
}

export function compare(fullBefore: Snapshot, fullAfter: Snapshot, restart: WatchedRestart | null = null): Comparison {
  const [before, after] = comparable(fullBefore, fullAfter);
  const skipsClaims = claimsChangedForm(before, after);
  const kinds = common(common(RESOURCE_KINDS, before.reports), after.reports).filter(
    (kind) => kind !== 'claims' || !skipsClaims,
  );
  const areDisjoint =
    before.pods.length + after.pods.length === 0 &&
    [fullBefore, fullAfter].every(({ filters, pods }) => filters.length > 0 && pods.length > 0);
  const haveMore = (before.allocatable && after.allocatable) || (before.podList && after.podList);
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
  const offers = once(() => [before, after].map(offersOf));
  return {
    ...views,
    isOneNode,
    restart,
    ends: once(() => endsOf(views.before, views.after, restart)),
    isExclusive: (device: DeviceName) => offers().every(({ isExclusive }) => isExclusive(device)),
    kinds,
    kubeletRestarted: isOneNode ? rebooted || differs(before.kubeletStartedAt, after.kubeletStartedAt) : null,
    rebooted,
    // What BEFORE could not read of other evidence does not bear on the comparison.
    gaps: [
      ...sourceGaps(fullBefore, 'BEFORE').filter(({ evidence }) => evidence === null),
      ...sourceGaps(fullAfter, 'AFTER'),
      ...coverageGaps(before, after, leftOut),
    ],
  };
}
