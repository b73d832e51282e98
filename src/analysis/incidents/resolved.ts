// Which warnings and faults a later view shows to be over. What it cannot see is not over.

import { keyOf, without } from '../../model/collections.ts';
import { podOfHolder } from '../../model/finding.ts';
import { podKey } from '../../model/identity.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { DEFAULT_CHECK_OPTIONS } from '../checks/check.ts';
import { checkNode } from '../checks/run.ts';
import type { Analysis } from '../report/analysis.ts';
import { holdersOf, isAlarm, NO_FACTS } from './facts.ts';

/** With one of these, a pod that is not there may only be out of sight. */
const BLINDING: Gap['code'][] = ['filtered', 'unsettled', 'no-api-server'];

/** A name counts, whatever its UID: a pod that was recreated and failed again is not mended. */
function subjectsOf(finding: Finding): string[] {
  const holders = finding.code === 'double-allocation' ? holdersOf(finding) : holdersOf(finding).slice(0, 1);
  const pods = holders.flatMap((holder) => [podKey(podOfHolder(holder)), ...(holder.uid ? [keyOf(holder.uid)] : [])]);
  return (pods.length > 0 ? pods : ['']).map((pod) => keyOf(pod, finding.resource));
}

function keysOf(finding: Finding): string[] {
  return subjectsOf(finding).map((subject) => keyOf(finding.code, subject));
}

/** `earlier` has all that was wrong then, and `now` is a check of the node. */
export function overTest(earlier: Finding[], now: Analysis): (finding: Finding) => boolean {
  if (now.gaps.some(({ code }) => BLINDING.includes(code))) return () => false;
  const known = new Set(earlier.flatMap(keysOf));
  const present = new Set(now.findings.flatMap(keysOf));
  const fresh = now.findings.filter((finding) => isAlarm(finding) && !keysOf(finding).some((key) => known.has(key)));
  // As when a forgotten pod is deleted by force, and runs on.
  const transformed = new Set(fresh.flatMap(subjectsOf));
  const unjudged = new Set(now.gaps.flatMap(({ code, skipped }) => (code === 'evidence-missing' ? [] : skipped)));
  return (finding: Finding): boolean =>
    // The log is read only to explain a fault.
    without(finding.witnesses, [...now.evidence, 'log', 'events']).length === 0 &&
    !unjudged.has(finding.code) &&
    !keysOf(finding).some((key) => present.has(key)) &&
    !subjectsOf(finding).some((subject) => transformed.has(subject));
}

export type Resolved = Pick<Analysis, 'findings' | 'facts'>;

/** `views` are the diff's, which serve unless it had to narrow a side. */
export function resolvedBetween(
  before: Snapshot,
  after: Snapshot,
  views?: Record<'before' | 'after', NodeView>,
): Resolved {
  const isOtherNode = before.node !== null && after.node !== null && before.node !== after.node;
  const { findings, facts } = isOtherNode
    ? { findings: [], facts: NO_FACTS }
    : checkNode(before, DEFAULT_CHECK_OPTIONS, views?.before);
  const alarms = findings.filter(isAlarm);
  if (alarms.length === 0) return { findings: [], facts: NO_FACTS };
  const now = checkNode(after, DEFAULT_CHECK_OPTIONS, views?.after);
  const isSeen = ({ witnesses }: Finding): boolean => witnesses.some((name) => now.evidence.includes(name));
  return { findings: alarms.filter(overTest(alarms, now)).filter(isSeen), facts };
}
