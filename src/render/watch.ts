// What `watch` says at its start, as things happen, and at its end.
import { isInTable, type ShownRow } from '../model/change.ts';
import { type Counts, isAlarm, tally } from '../model/finding.ts';
import { asClause, counted } from '../model/phrases.ts';
import { formatDuration } from '../model/quantity.ts';
import type { IncidentNews } from '../model/schema/incident.ts';
import type { Finding } from '../model/schema/report.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { Extent } from '../model/snapshot.ts';
import { changeLines } from './changes.ts';
import { findingLines, stepLines, stepsHeading, storyLines } from './incident.ts';
import { asLines, printable, type Style } from './terminal.ts';
import { verdictWord } from './verdict.ts';

export type Totals = Record<'shown' | 'hidden' | 'ignored', Counts>;

export function openingLine(snapshots: Snapshot[], extent: Extent, intervalMs: number): string {
  const pods = counted(snapshots.flatMap((snapshot) => snapshot.pods).length, 'pod');
  const where = extent === 'fleet' ? ` on ${counted(snapshots.length, 'node')}` : '';
  return `Watching ${pods}${where}, every ${formatDuration(intervalMs)}. Ctrl-C ends it.`;
}

/** `lead` says what time was covered. */
export function closingLines(lead: string, { shown, hidden, ignored }: Totals, isPartial: boolean): string[] {
  return [
    `${lead}: ${tally(shown) || 'no findings'}${isPartial ? ' in what was read' : ''}.`,
    ...(tally(hidden) ? [`The filters hid ${tally(hidden)}.`] : []),
    ...(tally(ignored) ? [`--ignore left out ${tally(ignored)}.`] : []),
  ];
}

interface Moment {
  time: string;
  incidents: IncidentNews[];
  findings: Finding[];
  rows: ShownRow[];
  isReplayed: boolean;
}

function newsLines(news: IncidentNews, { time, isReplayed }: Moment, extent: Extent, style: Style): string[] {
  const { severity, node, summary, steps, hasGrown } = news;
  const subject = `${extent === 'fleet' ? ` ${node}` : ''}${hasGrown ? ' (updated)' : ''}`;
  const heading = stepsHeading(isReplayed, hasGrown ? ' now, in place of the steps above' : '');
  return [
    `${time} ${verdictWord(severity, style)}${printable(`${subject}: ${asClause(summary)}`)}`,
    ...storyLines(news, style),
    ...(steps.length > 0 ? [heading] : []),
    ...stepLines(steps, style),
  ];
}

/** Warnings and faults are shown as incidents. Only `-o wide` also lists them one by one. */
export function watchText(moment: Moment, extent: Extent, style: Style): string {
  const { time, incidents, findings, rows } = moment;
  const lined = findings.filter((finding) => style.wide || !(isAlarm(finding) || isInTable(finding)));
  return asLines([
    ...lined.flatMap((finding) => findingLines(finding, `${time} `, extent === 'fleet', style)),
    ...changeLines(rows, extent, style, time),
    ...incidents.flatMap((news) => newsLines(news, moment, extent, style)),
  ]);
}
