// What `watch` says at its start and at its end.
import { type Counts, tally } from '../model/finding.ts';
import { counted } from '../model/phrases.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { Extent } from '../model/snapshot.ts';

export interface Totals {
  shown: Counts;
  hidden: Counts;
  ignored: Counts;
}

export function openingLine(snapshots: Snapshot[], extent: Extent, intervalMs: number): string {
  const pods = counted(snapshots.flatMap((snapshot) => snapshot.pods).length, 'pod');
  const where = extent === 'fleet' ? ` on ${counted(snapshots.length, 'node')}` : '';
  return `Watching ${pods}${where}, every ${formatDuration(intervalMs)}. Only changes are reported: see \`podres check\` for the present. Ctrl-C ends it.`;
}

/** `lead` says what time was covered. */
export function closingLines(lead: string, { shown, hidden, ignored }: Totals, sight: 'whole' | 'partial'): string[] {
  return [
    `${lead}: ${tally(shown) || 'no findings'}${sight === 'partial' ? ' in what was read' : ''}.`,
    ...(tally(hidden) ? [`The filters hid ${tally(hidden)}.`] : []),
    ...(tally(ignored) ? [`--ignore left out ${tally(ignored)}.`] : []),
  ];
}
