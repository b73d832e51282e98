// The first line of a report.
import type { ShownRow } from '../model/change.ts';
import { groupsOf, unique } from '../model/collections.ts';
import { holderPodLabel, isAlarm, type Verdict } from '../model/finding.ts';
import { asClause, counted, someOf } from '../model/phrases.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { Finding, Report } from '../model/schema/report.ts';
import type { Extent } from '../model/snapshot.ts';
import { type ExitStatus, FINDINGS, FINE } from '../model/trouble.ts';
import { podTally } from './changes.ts';
import { type Paint, printable, type Style } from './terminal.ts';

const LONGEST = 80;
const LONGEST_OF_DIFF = 100;

export interface VerdictFacts {
  command: 'check' | 'diff';
  extent: Extent;
  podCount: number;
  sourceKind: RemedyContext['sourceKind'];
  isKubeletDown: boolean;
  /** The exit status. Only 0 goes with OK. */
  status: ExitStatus;
  /** For a diff: its rows, and a sentence on whether the kubelet restarted. */
  rows: ShownRow[];
  restart?: string | undefined;
  /** Whether there is a warning or fault that is not shown. */
  hasMore: boolean;
}

const PAINTS = { ok: 'good', partial: 'warning', warning: 'warning', fault: 'fault' } as const;

export function verdictWord(verdict: Verdict, { paint }: Style): string {
  return paint[PAINTS[verdict]](verdict.toUpperCase());
}

/** A note that only says that a pod has finished or is gone. Only v1alpha1 lists a finished pod from 1.34. */
function isRoutine({ severity, code, container, message }: Finding): boolean {
  const isHidden = code === 'api-difference' && container === null && message.includes('v1alpha1');
  return severity === 'note' && (isHidden || code === 'finished-pod' || code === 'stale-entry');
}

/** Every finished pod leaves a note or more, so the text of `check` has one for all of them on a node. */
export function foldRoutineNotes(findings: Finding[]): Finding[] {
  return groupsOf(findings, (finding) => (isRoutine(finding) ? finding.node : finding)).map((notes) => {
    if (notes.length === 1) return notes[0];
    const pods = unique(notes.map(holderPodLabel));
    const message = `The kubelet still has records of ${counted(pods.length, 'finished or deleted pod')}: ${someOf(pods, 4)}.`;
    return { ...notes[0], ids: [], message, hint: 'That is normal. -o json has the details.' };
  });
}

function fleetHeadlines({ verdict, nodes, failures, findings }: Report, { hasMore }: VerdictFacts): string[] {
  const count = (verdict: Verdict): number => nodes.filter((node) => node.verdict === verdict).length;
  const counts: [number, string][] = [
    [count('fault'), 'with faults'],
    [count('warning'), 'with warnings'],
    [failures.length, 'not read'],
    [count('partial'), 'partly checked'],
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

function calmDiffHeadlines(report: Report, { hasMore, rows, restart }: VerdictFacts): string[] {
  const { verdict, findings, kubeletRestarted } = report;
  const where = hasMore ? ' in what is shown' : verdict === 'ok' ? '' : ' in what could be compared';
  if (findings.length === 0)
    return [...(kubeletRestarted && !where ? [`no changes. ${restart}`] : []), `no changes${where}`];
  const pods = podTally(findings);
  const harm = where ? `no new harm${where}` : pods ? 'none harmed' : 'no pod harmed';
  const what = pods || counted(rows.length || findings.length, 'change');
  return [...(kubeletRestarted ? [`${what}; ${harm}. ${restart}`] : []), `${what}; ${harm}`, `${what}; no harm found`];
}

function calmCheckHeadlines({ verdict, findings, accounted }: Report, { hasMore, podCount }: VerdictFacts): string[] {
  if (hasMore) return ['no problem in what is shown, but some findings are hidden'];
  if (podCount === 0 && verdict !== 'ok') return ['no pod could be checked'];
  const pods = counted(podCount, 'pod');
  const calm =
    verdict === 'ok'
      ? `nothing wrong with ${pods} and ${counted(accounted.devices.total, 'device')}`
      : `no problem found in ${pods}, but not all was checked`;
  const notes = counted(foldRoutineNotes(findings).length, 'note');
  return findings.length > 0 ? [`${calm} (${notes}: -o wide)`, `${calm} (${notes})`, calm] : [calm];
}

/** Alternative headlines, longest first. The first that fits is used. */
function nodeHeadlines(report: Report, facts: VerdictFacts): string[] {
  const [worst, ...others] = report.incidents;
  if (worst && others.length > 0) {
    const more = `, and ${counted(others.length, 'more incident')}`;
    return [worst.title + more, `${worst.title} (+${others.length} more)`, counted(others.length + 1, 'incident')];
  }
  if (worst) return [asClause(worst.summary), worst.title];
  if (facts.isKubeletDown && facts.sourceKind === 'file') return ['the bundle has no kubelet answer or checkpoint'];
  if (facts.isKubeletDown) return ['the kubelet does not answer'];
  return facts.command === 'diff' ? calmDiffHeadlines(report, facts) : calmCheckHeadlines(report, facts);
}

/** The word follows the exit status, which notes or an unmet --require can raise. */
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
  const ways = isFleet ? fleetHeadlines(report, facts) : nodeHeadlines(report, facts);
  const longest =
    facts.command === 'diff' && report.incidents.length === 0 ? (style.width ?? LONGEST_OF_DIFF) : LONGEST;
  const words = ways.find((each) => (word + subject + each).length <= longest) ?? ways.at(-1) ?? '';
  return { line: paint(word) + subject + printable(words), words };
}
