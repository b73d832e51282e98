// The last lines of a report: what was not checked, and how to check it. `-o wide` lists every source and command.
import { groupsOf, unique, without } from '../model/collections.ts';
import { EVIDENCE_TITLES, type EvidenceName } from '../model/enums.ts';
import { gapSentence, missingEvidence } from '../model/gap.ts';
import { allOf, someOf } from '../model/phrases.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { NodeState } from '../model/schema/node.ts';
import type { Report, ReportedGap } from '../model/schema/report.ts';
import { printable, type Style, wrap } from './terminal.ts';

type ReportedCoverage = Pick<Report, 'evidence' | 'gaps'>;
type TextStyle = Pick<Style, 'width' | 'wide'>;
type SourceKind = RemedyContext['sourceKind'];

const LONGEST_LINE = 100;

/** What goes unchecked without each kind of evidence. */
const UNCHECKED: Record<EvidenceName, string> = {
  list: "the kubelet's answer",
  allocatable: 'which devices are offered',
  checkpoints: "the kubelet's checkpoints",
  runtime: 'devices in containers',
  hardware: "the machine's hardware",
  config: "the kubelet's settings",
  pods: 'rejected pods',
  node: 'unhealthy devices',
  slices: 'which DRA devices are offered',
  taints: 'tainted DRA devices',
  claims: 'DRA claims',
  events: 'why pods cannot start',
  log: "the kubelet's log",
};

const FROM_API_SERVER: EvidenceName[] = ['pods', 'node', 'slices', 'taints', 'claims', 'events'];

function shortAdvice(name: EvidenceName, remedy: string | null, sourceKind: SourceKind | undefined): string {
  if (sourceKind === 'local' && FROM_API_SERVER.includes(name))
    return ` Add ${/--kubeconfig \S+$/.exec(remedy ?? '') ?? '--kubeconfig FILE'}.`;
  if (sourceKind === 'file' && FROM_API_SERVER.includes(name)) return ` Add ${EVIDENCE_TITLES[name]} with --with FILE.`;
  return remedy ? ' Use -o wide to see how.' : '';
}

function saysMoreThanItsName({ evidence, message }: ReportedGap): boolean {
  return evidence === null || message !== missingEvidence(evidence, []).message;
}

/** Ranks missing sources. The pod list is easiest to get and enables the most checks. The kubelet's answer is next. */
function worth({ evidence, skipped }: ReportedGap): number {
  if (evidence === 'list') return Number.MAX_SAFE_INTEGER - 1;
  return evidence === 'pods' ? Number.MAX_SAFE_INTEGER : skipped.length;
}

/** Names the evidence that the gaps are about, with the affected nodes unless all are affected. */
function named(gaps: ReportedGap[], names: Record<EvidenceName, string>, nodeCount: number): string[] {
  return groupsOf(gaps, ({ evidence }) => evidence).flatMap((group) => {
    const [{ evidence }] = group;
    const nodes = unique(group.flatMap((gap) => gap.nodes));
    const where = nodes.length > 0 && nodes.length < nodeCount ? ` (${someOf(nodes, 3)})` : '';
    return evidence === null ? [] : names[evidence] + where;
  });
}

function uncheckedLine(gaps: ReportedGap[], nodeCount: number, sourceKind: SourceKind | undefined): string {
  const [first] = gaps;
  if (!first?.evidence) return '';
  const way = shortAdvice(first.evidence, first.remedy, sourceKind);
  const topics = named(gaps, UNCHECKED, nodeCount);
  const lineOf = (count: number): string =>
    `Not checked: ${allOf([...topics.slice(0, count), ...(topics.length > count ? ['more'] : [])])}.${way}`;
  return [3, 2].map(lineOf).find(({ length }) => length <= LONGEST_LINE) ?? lineOf(1);
}

function readLine({ evidence: read, gaps }: ReportedCoverage, nodeCount: number): string {
  const unread = gaps.filter(({ evidence }) => !read.some((name) => name === evidence));
  const lists = {
    Read: read.map((name) => EVIDENCE_TITLES[name]),
    'Not read': named(unread, EVIDENCE_TITLES, nodeCount),
  };
  return Object.entries(lists)
    .flatMap(([label, titles]) => (titles.length > 0 ? `${label}: ${allOf(titles)}.` : []))
    .join(' ');
}

/** A command stays on one line, to be copied. */
function remedyLine({ evidence, remedy, skipped }: ReportedGap, { width, wide }: TextStyle): string {
  const gain = wide && skipped.length > 0 ? ` (to check for ${skipped.join(', ')})` : '';
  const lead = `To ${evidence === null ? 'fix that' : `add ${EVIDENCE_TITLES[evidence]}`}${gain}:`;
  return `${wrap(lead, width)}${width === null ? ' ' : '\n  '}${printable(remedy ?? '')}`;
}

export function coverageLines(
  coverage: ReportedCoverage,
  nodeCount: number,
  style: TextStyle,
  sourceKind?: SourceKind,
): string[] {
  const gaps = coverage.gaps.toSorted((a, b) => worth(b) - worth(a));
  const explained = coverage.gaps.filter(saysMoreThanItsName);
  const unchecked = uncheckedLine(without(gaps, explained), nodeCount, sourceKind);
  const sentences = [
    ...explained.map((gap) => gapSentence(gap, nodeCount)),
    style.wide ? readLine(coverage, nodeCount) : unchecked,
  ];
  const remedies = groupsOf(
    gaps.filter(({ remedy }) => remedy !== null),
    ({ evidence, remedy }) => evidence ?? remedy,
  ).map(([gap]) => remedyLine(gap, style));
  return [
    ...sentences.filter(Boolean).map((sentence) => wrap(sentence, style.width)),
    ...(style.wide ? remedies : remedies.slice(0, unchecked ? 0 : 1)),
  ];
}

/** NotReady is missing here, because a gap reports it. */
const NODE_STATE_SENTENCES: Partial<Record<NodeState, string>> = {
  joining: 'The node has just joined the cluster or become Ready, so its plugins may not have started yet.',
  leaving: 'The node is being removed or shut down.',
  cordoned: 'The node is cordoned.',
};

export function nodeStateSentences(nodes: { node: string | null; nodeState?: NodeState | null }[]): string[] {
  return Object.entries(NODE_STATE_SENTENCES).flatMap(([state, sentence]) => {
    const names = nodes.flatMap(({ node, nodeState }) => (nodeState === state ? (node ?? '?') : []));
    return names.length === 0 ? [] : `${nodes.length > 1 ? `${someOf(names, 4)}: ` : ''}${sentence}`;
  });
}
