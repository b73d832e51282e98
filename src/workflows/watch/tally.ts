// Counts what a watch has found and what it could not read, for its last line.

import type { Coverage } from '../../analysis/report/analysis.ts';
import { type Selection, selectFindings } from '../../analysis/report/report.ts';
import { indexBy, keyOf } from '../../model/collections.ts';
import { countsOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import type { Totals } from '../../render/watch.ts';

const FATES = ['shown', 'hidden', 'ignored'] as const;

interface Tally {
  totals: Totals;
  /** Counts the findings, and gives those to show. */
  take(findings: Finding[]): Finding[];
  /** Returns the gaps of a kind that this node has not had before. */
  newGaps(coverage: Pick<Coverage, 'node' | 'gaps'>): Gap[];
  hadGaps(): boolean;
}

export function newTally(selection: Selection): Tally {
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
