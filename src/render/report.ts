// A report as text: the verdict, the incidents with the worst first, the changes, and what was not checked.
import { resourcesIn } from '../model/allocation.ts';
import type { Code } from '../model/catalogue.ts';
import { isInTable } from '../model/change.ts';
import { type Group, groupsOf, keyOf, sortedText, unique } from '../model/collections.ts';
import { isAlarm } from '../model/finding.ts';
import { asClause, asSentence, counted, someOf } from '../model/phrases.ts';
import type { Incident } from '../model/schema/incident.ts';
import type { Finding, Report } from '../model/schema/report.ts';
import { changeLines } from './changes.ts';
import { coverageLines, nodeStateSentences } from './coverage.ts';
import { findingLines, stepLines, stepsHeading, storyLines } from './incident.ts';
import { asLines, printable, type Style, wrap } from './terminal.ts';
import { foldRoutineNotes, type VerdictFacts, verdictLine, verdictWord } from './verdict.ts';

const MOST_LIKE_LINES = 20;

export interface ReportFacts extends VerdictFacts {
  /** A diff shows its notes. A check shows them only if they set the exit status, since they need no action. */
  showsNotes: boolean;
  /** The incidents of BEFORE that are over. */
  resolved: Pick<Incident, 'node' | 'summary'>[];
  /** Sentences on the findings that are left out, and on the kubelet's restart. */
  context: string[];
}

function bodyLines(incident: Incident, report: Report, facts: ReportFacts, style: Style): string[] {
  const findings = style.wide ? incident.findings.flatMap((index) => report.findings[index] ?? []) : [];
  const messages = new Set(findings.map(({ message }) => message));
  const details = incident.details.filter((sentence) => !messages.has(sentence));
  return [
    ...storyLines({ ...incident, details }, style),
    ...findings.flatMap((finding) => findingLines(finding, '  ', false, style)),
    style.paint.strong(stepsHeading(facts.sourceKind === 'file')),
    ...stepLines(incident.steps, style),
  ];
}

function heading({ severity, summary }: Incident, subject: string, style: Style): string {
  return (
    verdictWord(severity, style) +
    wrap(`${severity}${subject}: ${asClause(summary)}`, style.width).slice(severity.length)
  );
}

/** `said` is the text of the first line, which is not repeated. */
function nodeIncidents(report: Report, said: string, facts: ReportFacts, style: Style): string[][] {
  const { incidents } = report;
  return incidents.map((incident, at) => {
    const body = bodyLines(incident, report, facts, style);
    if (incidents.length > 1) return [heading(incident, ` ${at + 1} of ${incidents.length}`, style), ...body];
    const rest = asClause(incident.summary)
      .slice(said.length)
      .replace(/^, (and )?/, '');
    return rest === '' ? body : [wrap(asSentence(rest), style.width, '  '), ...body];
  });
}

function nodesOf(items: Pick<Incident, 'node'>[]): string[] {
  return unique(items.map(({ node }) => node ?? '?'));
}

/** The same incident on many nodes is shown once, for the first of them. */
function fleetIncidents(report: Report, facts: ReportFacts, style: Style): string[][] {
  const resourcesOf = ({ findings }: Incident): string[] =>
    sortedText(resourcesIn(findings.flatMap((index) => report.findings[index] ?? [])));
  const likenessOf = (incident: Incident): unknown =>
    style.wide ? incident : keyOf(incident.severity, incident.kind, incident.cause, ...resourcesOf(incident));
  return groupsOf(report.incidents, likenessOf).map(([first, ...others]: Group<Incident>) => {
    const nodes = nodesOf(others);
    const likewise = `The same on ${counted(nodes.length, 'more node')}: ${someOf(nodes, 4)}. For their steps, add --node NAME or -o wide.`;
    return [
      heading(first, ` ${first.node}`, style),
      ...(others.length > 0 ? [wrap(likewise, style.width, '  ')] : []),
      ...bodyLines(first, report, facts, style),
    ];
  });
}

/** A note that is not about a pod is often the same on many nodes. */
function onceForAllNodes(notes: Finding[]): Finding[] {
  const likenessOf = (note: Finding): unknown =>
    (note.pod ?? note.uid) ? note : keyOf(note.message, note.hint, ...note.ids);
  return groupsOf(notes, likenessOf).map((group) => ({ ...group[0], node: someOf(nodesOf(group), 4) }));
}

/** Shows only the first rows of each code, so that a rare row is not buried. */
function firstOfEachCode<T>(items: T[], codeOf: (item: T) => Code, style: Style): { kept: T[]; more: string[] } {
  const first = new Set(
    groupsOf(items, codeOf).flatMap((group) => group.slice(0, style.wide ? undefined : MOST_LIKE_LINES)),
  );
  const more = first.size < items.length ? [`+${items.length - first.size} more: -o wide shows all.`] : [];
  return { kept: items.filter((item) => first.has(item)), more };
}

function tableLines({ rows, extent }: ReportFacts, style: Style): string[] {
  const { kept, more } = firstOfEachCode(rows, ({ finding }) => finding.code, style);
  return [...changeLines(kept, extent, style), ...more];
}

function noteLines({ findings }: Report, { command, extent, showsNotes }: ReportFacts, style: Style): string[] {
  const notes = findings.filter((finding) => !isAlarm(finding) && (style.wide || (showsNotes && !isInTable(finding))));
  const folded = command === 'check' ? foldRoutineNotes(notes) : notes;
  const { kept, more } = firstOfEachCode(onceForAllNodes(folded), ({ code }) => code, style);
  return [...kept.flatMap((note) => findingLines(note, '', extent === 'fleet', style)), ...more];
}

function resolvedLines({ resolved, extent }: ReportFacts, style: Style): string[] {
  const groups = groupsOf(resolved, ({ summary }) => summary);
  const { kept, more } = firstOfEachCode(groups, () => 'resolved', style);
  const lines = kept.map((group) => {
    const where = extent === 'fleet' ? ` ${someOf(nodesOf(group), 4)}` : '';
    return style.paint.good('RESOLVED') + printable(`${where}: ${asClause(group[0].summary)}`);
  });
  return [...lines, ...more];
}

export function reportText(report: Report, facts: ReportFacts, style: Style): string {
  const { line, words } = verdictLine(report, facts, style);
  const blocks = [
    ...(facts.extent === 'fleet' ? fleetIncidents(report, facts, style) : nodeIncidents(report, words, facts, style)),
    tableLines(facts, style),
    [...resolvedLines(facts, style), ...noteLines(report, facts, style)],
  ].filter((block) => block.length > 0);
  const footer = [
    ...[
      ...nodeStateSentences(report.nodes),
      ...(facts.restart && !words.includes(facts.restart) ? [facts.restart] : []),
      ...facts.context,
    ].map((sentence) => wrap(sentence, style.width)),
    ...coverageLines(report, report.nodes.length, style, facts.sourceKind).map((each) => style.paint.faint(each)),
  ];
  const gap = blocks.length > 0 && footer.length > 0 ? [''] : [];
  return asLines([line, ...blocks.flatMap((block) => ['', ...block]), ...gap, ...footer]);
}
