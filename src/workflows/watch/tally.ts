// What a watch has found and what it could not read, for its last line.

import type { Coverage } from '../../analysis/report/analysis.ts';
import { type Selection, selectFindings } from '../../analysis/report/report.ts';
import { indexBy, keyOf } from '../../model/collections.ts';
import { type Counts, countsOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';

const FATES = ['shown', 'hidden', 'ignored'] as const;

export interface Account {
  totals: Record<(typeof FATES)[number], Counts>;
  /** Counts the findings, and gives those to show. */
  take(findings: Finding[]): Finding[];
  /** The gaps of a kind that the node has not had so far. */
  newGaps(coverage: Pick<Coverage, 'node' | 'gaps'>): Gap[];
  hadGaps(): boolean;
}

export function openAccount(selection: Selection): Account {
  const totals = { shown: countsOf([]), hidden: countsOf([]), ignored: countsOf([]) };
  const known = new Set<string>();
  return {
    totals,
    take(findings: Finding[]): Finding[] {
      const selected = selectFindings(findings, selection);
      for (const fate of FATES) for (const { severity } of selected[fate]) totals[fate][severity]++;
      return selected.shown;
    },
    newGaps({ node, gaps }: Pick<Coverage, 'node' | 'gaps'>): Gap[] {
      const byKind = indexBy(gaps, ({ code, evidence }) => keyOf(node, code, evidence));
      return [...byKind].flatMap(([kind, gap]) => (!known.has(kind) && known.add(kind) ? [gap] : []));
    },
    hadGaps: () => known.size > 0,
  };
}
