// Findings as text: by pod for one node, by kind for many. Faults come first, and the last line is the verdict.
import { groupsOf, keyOf, unique } from '../model/collections.ts';
import { type Finding, holderPodLabel, type Report, SEVERITIES } from '../model/finding.ts';
import { counted } from '../model/phrases.ts';
import { asLines, printable, type Style, wrap } from './terminal.ts';

const MOST_LIKE_FINDINGS = 10;
const INDENT = '    ';

export interface ReportFacts {
  /** What to say when nothing was found. */
  allClear: string;
  /** Whether the filters hide any finding. */
  hidden: boolean;
  /** Sentences on the kubelet's restart, and on the nodes covered. */
  context: string[];
}

function headline({ severity, code }: Finding, { paint }: Style): string {
  return `${paint[severity](severity.toUpperCase())} ${code}`;
}

function details(finding: Finding, lead: string, style: Style): string[] {
  const hiddenIds = style.wide && finding.ids.some((id) => !finding.message.includes(id));
  const lines = [wrap(lead + finding.message, style.width, INDENT)];
  return hiddenIds ? [...lines, wrap(`IDs: ${finding.ids.join(' ')}`, style.width, INDENT)] : lines;
}

/** Each hint is given once, and a note's only when asked for. */
function hinter(style: Style): (finding: Finding) => string[] {
  const given = new Set<string>();
  return ({ severity, hint }: Finding): string[] => {
    if (given.has(hint) || (severity === 'note' && !style.wide)) return [];
    given.add(hint);
    return [style.paint.faint(wrap(`Hint: ${hint}`, style.width, INDENT))];
  };
}

function subjectOf(finding: Finding): string {
  if (finding.pod !== null && finding.namespace === null) return finding.pod;
  if (finding.pod !== null || finding.uid !== null) return holderPodLabel(finding);
  return finding.container === null ? 'The node' : `container ${finding.container}`;
}

function byPod(findings: Finding[], style: Style): string[] {
  const hintFor = hinter(style);
  return groupsOf(findings, subjectOf).flatMap((group) => [
    style.paint.strong(printable(subjectOf(group[0]))),
    ...group.flatMap((finding) => [
      `  ${headline(finding, style)}`,
      ...details(finding, '', style),
      ...hintFor(finding),
    ]),
    '',
  ]);
}

function byKind(findings: Finding[], style: Style): string[] {
  const hintFor = hinter(style);
  return groupsOf(findings, ({ severity, code, resource }) => keyOf(severity, code, resource)).flatMap((group) => {
    const [first] = group;
    const shown = style.wide ? group : group.slice(0, MOST_LIKE_FINDINGS);
    const nodes = unique(group.map((finding) => finding.node));
    const scope = `${first.resource ? ` ${printable(first.resource)}` : ''}: ${group.length} on ${counted(nodes.length, 'node')}`;
    return [
      headline(first, style) + scope,
      ...shown.flatMap((finding) => details(finding, `${finding.node}: `, style)),
      ...(shown.length < group.length ? [`${INDENT}+${group.length - shown.length} more: -o wide shows all.`] : []),
      ...hintFor(first),
      '',
    ];
  });
}

type Counts = Record<Finding['severity'], number>;

export function countsOf(findings: Finding[]): Counts {
  const counts = { note: 0, warning: 0, fault: 0 };
  for (const { severity } of findings) counts[severity]++;
  return counts;
}

/** `2 faults, 1 note`. */
export function tally(counts: Counts): string {
  const present = SEVERITIES.toReversed().filter((severity) => counts[severity] > 0);
  return present.map((severity) => counted(counts[severity], severity)).join(', ');
}

function verdict({ findings, failures }: Report, { allClear, hidden }: ReportFacts, { paint }: Style): string {
  const unread = failures.length > 0 ? ` ${counted(failures.length, 'node')} could not be read.` : '';
  const [worst] = findings;
  if (!worst && hidden) return paint.warning(`No finding matches the filters.${unread}`);
  if (!worst) return unread ? paint.warning(`No findings, but${unread}`) : paint.good(allClear);
  const calm = worst.severity === 'note' && !hidden ? 'No fault and no warning: ' : '';
  return paint[worst.severity](`${calm}${tally(countsOf(findings))}.${unread}`);
}

/** A caveat that ends in a command keeps that command on one line, to be copied. */
function caveatLines(caveat: string, { width, paint }: Style): string {
  const [, prose, command] = /^(.*?:) (kubectl .*)$/.exec(caveat) ?? [];
  if (width === null || !prose || !command) return paint.faint(wrap(caveat, width));
  return paint.faint(`${wrap(prose, width)}\n  ${printable(command)}`);
}

export function reportText(report: Report, facts: ReportFacts, isFleet: boolean, style: Style): string {
  return asLines([
    ...(isFleet ? byKind : byPod)(report.findings, style),
    ...report.caveats.map((caveat) => caveatLines(caveat, style)),
    ...facts.context.map((line) => wrap(line, style.width)),
    verdict(report, facts, style),
  ]);
}

/** A finding is one line, for grep, unless the terminal is too narrow for it. */
export function watchLines(findings: Finding[], time: string, style: Style): string {
  const hintFor = hinter(style);
  return asLines(
    findings.flatMap((finding) => {
      const { severity, code, message } = finding;
      const fits = `${time} ${severity} ${code} ${message}`.length <= (style.width ?? Number.POSITIVE_INFINITY);
      const rest = fits ? ` ${printable(message)}` : `\n${wrap(message, style.width, INDENT)}`;
      return [`${time} ${headline(finding, style)}${rest}`, ...hintFor(finding)];
    }),
  );
}

export function restartSentence({ kubeletRestarted, rebooted }: Pick<Report, 'kubeletRestarted' | 'rebooted'>): string {
  if (rebooted) return 'The node rebooted, so the kubelet restarted.';
  if (kubeletRestarted) return `The kubelet restarted${rebooted === false ? '; the node did not reboot' : ''}.`;
  return kubeletRestarted === false ? 'The kubelet did not restart.' : 'Whether the kubelet restarted is unknown.';
}
