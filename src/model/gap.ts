// Gaps: what podres could not read or could not determine.
import type { Code } from './catalogue.ts';
import { indexBy, keyOf, unique } from './collections.ts';
import { EVIDENCE_TITLES, type EvidenceName, type GapCode, type GapReason } from './enums.ts';
import { asSentence, someOf } from './phrases.ts';
import type { ReportedGap } from './schema/report.ts';
import type { Gap, Snapshot } from './schema/snapshot.ts';

export function newGap(code: GapCode, message: string, more: Partial<Gap> = {}): Gap {
  return { code, reason: null, evidence: null, skipped: [], message, remedy: null, ...more };
}

export function cannotTell(reason: GapReason, message: string, more: Partial<Gap> = {}): Gap {
  return newGap('cannot-tell', message, { reason, ...more });
}

/** Evidence that was tried and could not be read. The message says why. */
export function unreadEvidence(evidence: EvidenceName, message: string): Gap {
  return newGap('evidence-missing', message, { evidence });
}

/** Only part of a list was read, such as one page or some namespaces. An object that it lacks may still exist. */
export function partialEvidence(evidence: EvidenceName, message: string): Gap {
  return newGap('evidence-missing', message, { evidence, reason: 'partial-list' });
}

export function isPartial({ reason, evidence }: Gap, name: EvidenceName): boolean {
  return reason === 'partial-list' && evidence === name;
}

export function gapKey({ code, evidence, message }: Gap): string {
  return keyOf(code, evidence, message);
}

/** Names the affected nodes, unless all are affected. */
export function gapSentence({ message, nodes }: ReportedGap, nodeCount: number): string {
  return nodes.length > 0 && nodes.length < nodeCount ? `${someOf(nodes, 4)}: ${message}` : message;
}

export function caveatOf(gap: ReportedGap, nodeCount: number): string {
  return gapSentence(gap, nodeCount) + (gap.remedy === null ? '' : ` To add it: ${gap.remedy}`);
}

/** A snapshot's `caveats` are its gaps' messages. */
export function withGaps(snapshot: Snapshot, added: Gap[]): Snapshot {
  if (added.length === 0) return snapshot;
  const gaps = [...indexBy([...snapshot.gaps, ...added], gapKey).values()];
  return { ...snapshot, gaps, caveats: unique(gaps.map(({ message }) => message)) };
}

export function unknownFieldGaps(fields: Set<string>): Gap[] {
  if (fields.size === 0) return [];
  const names = [...fields].sort().slice(0, 10).join(', ');
  return [newGap('unknown-fields', `This version of podres ignored fields that it does not know: ${names}.`)];
}

/** Evidence that nobody supplied. The report adds the remedy, which depends on how the user asked. */
export function missingEvidence(evidence: EvidenceName, skipped: Code[]): Gap {
  return newGap('evidence-missing', asSentence(`not read: ${EVIDENCE_TITLES[evidence]}`), { evidence, skipped });
}
