// What an answer rests on: one line on what was read and what was not, and the one remedy worth most.
import { groupsOf, unique } from '../model/collections.ts';
import { EVIDENCE_TITLES, type EvidenceName } from '../model/evidence.ts';
import { gapSentence, missingEvidence } from '../model/gap.ts';
import { allOf, someOf } from '../model/phrases.ts';
import type { ReportedGap } from '../model/schema/report.ts';
import { printable, type Style, wrap } from './terminal.ts';

export interface ReportedCoverage {
  evidence: EvidenceName[];
  gaps: ReportedGap[];
}

function unreadTitles({ evidence: read, gaps }: ReportedCoverage, nodeCount: number): string[] {
  return groupsOf(gaps, ({ evidence }) => evidence).flatMap((group) => {
    const [{ evidence }] = group;
    if (evidence === null || read.includes(evidence)) return [];
    const nodes = unique(group.flatMap((gap) => gap.nodes));
    return EVIDENCE_TITLES[evidence] + (nodes.length > 0 && nodes.length < nodeCount ? ` (${someOf(nodes, 3)})` : '');
  });
}

function readLine(coverage: ReportedCoverage, nodeCount: number): string {
  const lists = {
    Read: coverage.evidence.map((name) => EVIDENCE_TITLES[name]),
    'Not read': unreadTitles(coverage, nodeCount),
  };
  return Object.entries(lists)
    .flatMap(([label, titles]) => (titles.length > 0 ? `${label}: ${allOf(titles)}.` : []))
    .join(' ');
}

function saysMoreThanTheLine({ evidence, message }: ReportedGap): boolean {
  return evidence === null || message !== missingEvidence(evidence, []).message;
}

/** The pod list is the easiest to get, and lets the most checks run. */
function worth({ evidence, skipped }: ReportedGap): number {
  return evidence === 'pods' ? Number.MAX_SAFE_INTEGER : skipped.length;
}

/** A command stays on one line, to be copied. */
function remedyLine(
  { evidence, remedy, skipped }: ReportedGap,
  { width, wide }: Pick<Style, 'width' | 'wide'>,
): string {
  const gain = wide && skipped.length > 0 ? `, and look for ${skipped.join(', ')}` : '';
  const lead = `To ${evidence === null ? 'mend that' : `add ${EVIDENCE_TITLES[evidence]}`}${gain}:`;
  return `${wrap(lead, width)}${width === null ? ' ' : '\n  '}${printable(remedy ?? '')}`;
}

export function coverageLines(
  coverage: ReportedCoverage,
  nodeCount: number,
  style: Pick<Style, 'width' | 'wide'>,
): string[] {
  const { gaps } = coverage;
  const sentences = [
    ...gaps.filter(saysMoreThanTheLine).map((gap) => gapSentence(gap, nodeCount)),
    readLine(coverage, nodeCount),
  ];
  const remedies = groupsOf(
    gaps.filter(({ remedy }) => remedy !== null).sort((a, b) => worth(b) - worth(a)),
    ({ evidence, remedy }) => evidence ?? remedy,
  ).map(([gap]) => remedyLine(gap, style));
  return [
    ...sentences.filter(Boolean).map((sentence) => wrap(sentence, style.width)),
    ...remedies.slice(0, style.wide ? undefined : 1),
  ];
}
