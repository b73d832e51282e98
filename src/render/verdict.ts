// The first line of a report.
import { asClause, counted } from '../model/phrases.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { Report } from '../model/schema/report.ts';
import type { Extent } from '../model/snapshot.ts';
import { printable, type Style } from './terminal.ts';

const LONGEST = 80;

type Verdict = Report['verdict'];

export interface VerdictFacts {
  command: 'check' | 'diff';
  extent: Extent;
  podCount: number;
  sourceKind: RemedyContext['sourceKind'];
  isKubeletDown: boolean;
  /** Whether there is a warning or fault that is not shown. */
  hasMore: boolean;
}

const PAINTS = { ok: 'good', partial: 'warning', warning: 'warning', fault: 'fault' } as const;

export function verdictWord(verdict: Verdict, { paint }: Style): string {
  return paint[PAINTS[verdict]](verdict.toUpperCase());
}

function ofFleet({ verdict, nodes, failures }: Report, { hasMore }: VerdictFacts): string[] {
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
  return isCalm ? [`no problem found; ${tally}`, tally] : [tally || 'none was read'];
}

function ofCalmDiff({ verdict, findings }: Report, { hasMore }: VerdictFacts): string[] {
  const where = hasMore ? ' in what is shown' : verdict === 'ok' ? '' : ' in what could be compared';
  return [
    findings.length > 0 ? `${counted(findings.length, 'change')}, and no new harm${where}` : `no changes${where}`,
  ];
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

export function verdictLine(report: Report, facts: VerdictFacts, style: Style): { line: string; words: string } {
  const { verdict, nodes, failures } = report;
  const isFleet = facts.extent === 'fleet';
  const name = isFleet ? counted(nodes.length + failures.length, 'node') : nodes[0]?.node;
  const subject = name ? ` ${printable(name)}: ` : ': ';
  const ways = isFleet ? ofFleet(report, facts) : ofNode(report, facts);
  const words = ways.find((each) => (verdict + subject + each).length <= LONGEST) ?? ways.at(-1) ?? '';
  return { line: verdictWord(verdict, style) + subject + printable(words), words };
}
