// The first line of a report.
import type { ShownRow } from '../model/change.ts';
import { isAlarm } from '../model/finding.ts';
import { asClause, counted } from '../model/phrases.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { Report } from '../model/schema/report.ts';
import type { Extent } from '../model/snapshot.ts';
import { type ExitStatus, FINDINGS, FINE } from '../model/trouble.ts';
import { podTally } from './changes.ts';
import { type Paint, printable, type Style } from './terminal.ts';

const LONGEST = 80;
const LONGEST_OF_DIFF = 100;

type Verdict = Report['verdict'];

export interface VerdictFacts {
  command: 'check' | 'diff';
  extent: Extent;
  podCount: number;
  sourceKind: RemedyContext['sourceKind'];
  isKubeletDown: boolean;
  /** The exit status. Only 0 goes with OK. */
  status: ExitStatus;
  /** In a diff: its rows, and whether the kubelet restarted, as a sentence. */
  rows: ShownRow[];
  restart?: string | undefined;
  /** Whether there is a warning or fault that is not shown. */
  hasMore: boolean;
}

const PAINTS = { ok: 'good', partial: 'warning', warning: 'warning', fault: 'fault' } as const;

export function verdictWord(verdict: Verdict, { paint }: Style): string {
  return paint[PAINTS[verdict]](verdict.toUpperCase());
}

function ofFleet({ verdict, nodes, failures, findings }: Report, { hasMore }: VerdictFacts): string[] {
  const count = (verdict: Verdict): number => nodes.filter((node) => node.verdict === verdict).length;
  const counts: [number, string][] = [
    [count('fault'), 'with faults'],
    [count('warning'), 'with warnings'],
    [failures.length, 'not read'],
    [count('partial'), 'checked in part'],
    [count('ok'), 'OK'],
  ];
  const tally = counts.flatMap(([number, words]) => (number > 0 ? `${number} ${words}` : [])).join(', ');
  const isCalm = verdict === 'partial' && nodes.length > 0 && failures.length === 0 && !hasMore;
  const pods = findings.some(isAlarm) ? '' : podTally(findings);
  return [
    ...(pods ? [`${pods}; ${tally}`] : []),
    ...(isCalm ? [`no problem found; ${tally}`] : []),
    tally || 'none was read',
  ];
}

function ofCalmDiff(
  { verdict, findings, kubeletRestarted }: Report,
  { hasMore, rows, restart }: VerdictFacts,
): string[] {
  const where = hasMore ? ' in what is shown' : verdict === 'ok' ? '' : ' in what could be compared';
  if (findings.length === 0)
    return [...(kubeletRestarted && !where ? [`no changes. ${restart}`] : []), `no changes${where}`];
  const pods = podTally(findings);
  const harm = where ? `no new harm${where}` : pods ? 'none harmed' : 'no pod harmed';
  const what = pods || counted(rows.length || findings.length, 'change');
  return [...(kubeletRestarted ? [`${what}; ${harm}. ${restart}`] : []), `${what}; ${harm}`, `${what}; no harm found`];
}

function ofCalmCheck({ verdict, findings, accounted }: Report, { hasMore, podCount }: VerdictFacts): string[] {
  if (hasMore) return ['no problem in what is shown, but there is more'];
  if (podCount === 0 && verdict !== 'ok') return ['no pod could be checked'];
  const pods = counted(podCount, 'pod');
  const calm =
    verdict === 'ok'
      ? `nothing wrong with ${pods} and ${counted(accounted.devices.total, 'device')}`
      : `no problem found in ${pods}, but not all was checked`;
  const notes = counted(findings.length, 'note');
  return findings.length > 0 ? [`${calm} (${notes}: -o wide)`, `${calm} (${notes})`, calm] : [calm];
}

/** The ways to say it, longest first. */
function ofNode(report: Report, facts: VerdictFacts): string[] {
  const [worst, ...others] = report.incidents;
  if (worst && others.length > 0) {
    const more = `, and ${counted(others.length, 'more incident')}`;
    return [worst.title + more, `${worst.title} (+${others.length} more)`, counted(others.length + 1, 'incident')];
  }
  if (worst) return [asClause(worst.summary), worst.title];
  if (facts.isKubeletDown)
    return [
      facts.sourceKind === 'file'
        ? 'the bundle has no reply or checkpoint of the kubelet'
        : 'the kubelet does not answer',
    ];
  return facts.command === 'diff' ? ofCalmDiff(report, facts) : ofCalmCheck(report, facts);
}

/** Notes can set the status, and so can a requirement that is not met. */
function firstWord({ verdict, findings }: Report, { command, status }: VerdictFacts, style: Style): [string, Paint] {
  const isCalm = verdict === 'ok' || verdict === 'partial';
  if (isCalm && status === FINDINGS && findings.length > 0)
    return [command === 'diff' ? 'CHANGED' : 'NOTE', style.paint.note];
  const word = verdict === 'ok' && status !== FINE ? 'partial' : verdict;
  return [word.toUpperCase(), style.paint[PAINTS[word]]];
}

export function verdictLine(report: Report, facts: VerdictFacts, style: Style): { line: string; words: string } {
  const { nodes, failures } = report;
  const isFleet = facts.extent === 'fleet';
  const name = isFleet ? counted(nodes.length + failures.length, 'node') : nodes[0]?.node;
  const subject = name ? ` ${printable(name)}: ` : ': ';
  const [word, paint] = firstWord(report, facts, style);
  const ways = isFleet ? ofFleet(report, facts) : ofNode(report, facts);
  const longest =
    facts.command === 'diff' && report.incidents.length === 0 ? (style.width ?? LONGEST_OF_DIFF) : LONGEST;
  const words = ways.find((each) => (word + subject + each).length <= longest) ?? ways.at(-1) ?? '';
  return { line: paint(word) + subject + printable(words), words };
}
