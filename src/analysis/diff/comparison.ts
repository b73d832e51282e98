// The two sides of a diff, and what can be compared of them.

import { claimEntries, claimsOf } from '../../model/allocation.ts';
import { common, unique, without } from '../../model/collections.ts';
import { newGap } from '../../model/gap.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { RESOURCE_KINDS, type ResourceKind } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { comparable } from '../../view/comparable.ts';
import { type NodeView, viewOf } from '../../view/index.ts';
import { nameKinds, sourceGaps } from '../report/source-gaps.ts';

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

export function compare(wholeBefore: Snapshot, wholeAfter: Snapshot): Comparison {
  const [before, after] = comparable(wholeBefore, wholeAfter);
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
  // Two nodes differ in boot ID and in start time without any restart.
  const isOneNode = !areOtherNodes(before, after);
  const rebooted = isOneNode ? differs(before.bootId, after.bootId) : null;
  return {
    before: viewOf(before, []),
    after: viewOf(after, []),
    kinds,
    kubeletRestarted: isOneNode ? rebooted || differs(before.kubeletStartedAt, after.kubeletStartedAt) : null,
    rebooted,
    // What BEFORE could not read of other evidence does not bear on the comparison.
    gaps: [
      ...sourceGaps(wholeBefore, 'BEFORE').filter(({ evidence }) => evidence === null),
      ...sourceGaps(wholeAfter, 'AFTER'),
      ...coverageGaps(before, after, leftOut),
    ],
  };
}
