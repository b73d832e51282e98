// Findings as text: by pod for one node, by kind for many. Faults come first, and the last line is the verdict.
import { groupsOf, keyOf, unique } from '../model/collections.ts';
import { countsOf, holderPodLabel, tally } from '../model/finding.ts';
import { counted, someOf } from '../model/phrases.ts';
import type { Finding, Report } from '../model/schema/report.ts';
import type { Extent } from '../model/snapshot.ts';
import { coverageLines } from './coverage.ts';
import { type Entry, entriesOf, entryOf } from './entries.ts';
import { asLines, printable, type Style, wrap } from './terminal.ts';

const MOST_LIKE_ENTRIES = 10;
const INDENT = '    ';

export interface ReportFacts {
  extent: Extent;
  nodeCount: number;
  /** What to say when nothing was found: with no gap, and with one. */
  allClear: { whole: string; partial: string };
  /** Sentences on the findings that the filters and `--ignore` leave out. */
  leftOut: string[];
  /** Sentences on the kubelet's restart, and on the nodes covered. */
  context: string[];
}

function headline({ severity, code }: Finding, { paint }: Style): string {
  return `${paint[severity](severity.toUpperCase())} ${code}`;
}

function details({ findings, alike }: Entry, lead: string, { wide, width }: Style): string[] {
  const sentences = findings.flatMap(({ message, ids }) => {
    const hidesIds = wide && ids.some((id) => !message.includes(id));
    return hidesIds ? [lead + message, `IDs: ${ids.join(' ')}`] : lead + message;
  });
  const others = `The same goes for ${counted(alike.length, 'more pod')}: ${someOf(alike.map(holderPodLabel), 4)}.`;
  return [...sentences, ...(alike.length > 0 ? [others] : [])].map((sentence) => wrap(sentence, width, INDENT));
}

/** Each hint is given once, and a note's only when asked for. */
function hinter(style: Style): (entry: Entry) => string[] {
  const given = new Set<string>();
  return ({ findings: [{ severity, hint }] }: Entry): string[] => {
    if (given.has(hint) || (severity === 'note' && !style.wide)) return [];
    given.add(hint);
    return [style.paint.faint(wrap(`Hint: ${hint}`, style.width, INDENT))];
  };
}

function subjectOf({ findings: [finding], alike }: Entry): string {
  if (alike.length > 0) return `${holderPodLabel(finding)} and ${counted(alike.length, 'more pod')}`;
  if (finding.pod !== null && finding.namespace === null) return finding.pod;
  if (finding.pod !== null || finding.uid !== null) return holderPodLabel(finding);
  return finding.container === null ? 'The node' : `container ${finding.container}`;
}

function byPod(entries: Entry[], style: Style): string[] {
  const hintFor = hinter(style);
  return groupsOf(entries, subjectOf).flatMap((group) => [
    style.paint.strong(printable(subjectOf(group[0]))),
    ...group.flatMap((entry) => [
      `  ${headline(entry.findings[0], style)}`,
      ...details(entry, '', style),
      ...hintFor(entry),
    ]),
    '',
  ]);
}

function told(entries: Entry[]): Finding[] {
  return entries.flatMap(({ findings: [first], alike }) => [first, ...alike]);
}

function byKind(entries: Entry[], style: Style): string[] {
  const hintFor = hinter(style);
  const kindOf = ({ findings: [{ severity, code, resource, hint }] }: Entry): string =>
    keyOf(severity, code, resource, hint);
  return groupsOf(entries, kindOf).flatMap((group) => {
    const [first] = group[0].findings;
    const shown = style.wide ? group : group.slice(0, MOST_LIKE_ENTRIES);
    const nodes = unique(told(group).map(({ node }) => node));
    const resource = first.resource ? ` ${printable(first.resource)}` : '';
    return [
      `${headline(first, style)}${resource}: ${told(group).length} on ${counted(nodes.length, 'node')}`,
      ...shown.flatMap((entry) => details(entry, `${entry.findings[0].node}: `, style)),
      ...(shown.length < group.length ? [`${INDENT}+${group.length - shown.length} more: -o wide shows all.`] : []),
      ...hintFor(group[0]),
      '',
    ];
  });
}

function verdict(
  findings: Finding[],
  { failures, gaps }: Report,
  { allClear, leftOut }: ReportFacts,
  { paint }: Style,
): string {
  const unread = failures.length > 0 ? ` ${counted(failures.length, 'node')} could not be read.` : '';
  const [worst] = findings;
  if (!worst && leftOut.length > 0) return paint.warning(`No other finding.${unread}`);
  if (!worst && unread) return paint.warning(`No findings, but${unread}`);
  if (!worst) return gaps.length > 0 ? allClear.partial : paint.good(allClear.whole);
  const isCalm = worst.severity === 'note' && leftOut.length === 0;
  const calm = isCalm ? `No fault and no warning${gaps.length > 0 ? ' in what was read' : ''}: ` : '';
  return paint[worst.severity](`${calm}${tally(countsOf(findings))}.${unread}`);
}

function entriesFor(findings: Finding[], { wide }: Style): Entry[] {
  return wide ? findings.map(entryOf) : entriesOf(findings);
}

export function reportText(report: Report, facts: ReportFacts, style: Style): string {
  const entries = entriesFor(report.findings, style);
  return asLines([
    ...(facts.extent === 'fleet' ? byKind : byPod)(entries, style),
    ...coverageLines(report, facts.nodeCount, style).map((line) => style.paint.faint(line)),
    ...[...facts.leftOut, ...facts.context].map((line) => wrap(line, style.width)),
    verdict(told(entries), report, facts, style),
  ]);
}

/** A finding is one line, for grep, unless the terminal is too narrow for it. */
export function watchLines(findings: Finding[], time: string, extent: Extent, style: Style): string {
  const hintFor = hinter(style);
  return asLines(
    findings.flatMap((finding) => {
      const { severity, code, node } = finding;
      const message = extent === 'fleet' ? `${node}: ${finding.message}` : finding.message;
      const fits = `${time} ${severity} ${code} ${message}`.length <= (style.width ?? Number.POSITIVE_INFINITY);
      const rest = fits ? ` ${printable(message)}` : `\n${wrap(message, style.width, INDENT)}`;
      return [`${time} ${headline(finding, style)}${rest}`, ...hintFor(entryOf(finding))];
    }),
  );
}
