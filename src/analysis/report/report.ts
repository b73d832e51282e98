// Joins the results of all nodes into one report.
import { CATALOGUE, CODES, type Code } from '../../model/catalogue.ts';
import { groupsOf, unique, without } from '../../model/collections.ts';
import { EVIDENCE_NAMES, type EvidenceName, FORMAT_VERSION } from '../../model/enums.ts';
import { filterFindings } from '../../model/filter.ts';
import { countsOf, isAlarm, sortFindings, sumAccounted, tally, verdictOf } from '../../model/finding.ts';
import { cannotTell, caveatOf, gapKey, newGap } from '../../model/gap.ts';
import type { RemedyContext } from '../../model/remedy-context.ts';
import type { Finding, Report, ReportedGap } from '../../model/schema/report.ts';
import type { Filter, Gap, NodeFailure } from '../../model/schema/snapshot.ts';
import type { Invoked } from '../incidents/commands.ts';
import { incidentsOfNode, type NodeIncident, shownIncidents } from '../incidents/incidents.ts';
import type { Analysis, Coverage } from './analysis.ts';
import { remedyFor } from './remedies.ts';

/** Which findings the user wants to see. */
export interface Selection {
  filter: Filter;
  ignored: Code[];
}

interface Selected {
  shown: Finding[];
  hidden: Finding[];
  ignored: Finding[];
  lasting?: Finding[];
}

export function selectFindings(all: Finding[], { filter, ignored }: Selection): Selected {
  const heeded = all.filter(({ code }) => !ignored.includes(code));
  const shown = filterFindings(heeded, filter);
  return { shown, hidden: without(heeded, shown), ignored: without(all, heeded) };
}

/** What the report does not show. A warning or fault among it makes the verdict `partial`, and so is a gap. */
function leftOut({ hidden, ignored, lasting = [] }: Selected, hasAlarm: boolean): { gaps: Gap[]; remarks: string[] } {
  const old = lasting.filter(({ code }) => CATALOGUE[code].in === 'both' || !hasAlarm);
  const codes = unique(old.map(({ code }) => code)).join(', ');
  const parts: [Finding[], Gap][] = [
    [
      old,
      cannotTell(
        'see-check',
        `AFTER also has ${tally(countsOf(old))} (${codes}). \`podres check\` shows what is wrong now.`,
      ),
    ],
    [hidden, newGap('filtered', `The filters hide ${tally(countsOf(hidden))}.`)],
    [ignored, newGap('filtered', `--ignore leaves out ${tally(countsOf(ignored))}.`)],
  ];
  return {
    gaps: parts.flatMap(([findings, gap]) => (findings.some(isAlarm) ? gap : [])),
    remarks: parts.flatMap(([findings, { message }]) =>
      findings.length > 0 && !findings.some(isAlarm) ? message : [],
    ),
  };
}

/** One gap for each kind of evidence. A gap that says why reading failed replaces those that only miss the evidence. */
function oneGapAKind({ gaps, evidence: read }: Coverage): Gap[] {
  const missed = groupsOf(
    gaps.filter(({ evidence }) => evidence !== null),
    ({ evidence }) => evidence,
  ).flatMap((group) => {
    const skipped = CODES.filter((code) => group.some((gap) => gap.skipped.includes(code)));
    const reasons = group.filter((gap) => gap.skipped.length === 0);
    const isRead = read.some((name) => name === group[0].evidence);
    return isRead ? group : (reasons.length > 0 ? reasons : [group[0]]).map((gap) => ({ ...gap, skipped }));
  });
  return [...gaps.filter(({ evidence }) => evidence === null), ...missed];
}

/** Each gap once, with its nodes and its remedy. `remedyContext` is null where a remedy would not be shown. */
export function gapsOf(coverages: Coverage[], remedyContext: RemedyContext | null): ReportedGap[] {
  const all = coverages.flatMap((coverage) => oneGapAKind(coverage).map((gap) => ({ gap, node: coverage.node })));
  return groupsOf(all, ({ gap }) => gapKey(gap)).map((group) => {
    const [{ gap }] = group;
    const remedy = gap.remedy ?? (remedyContext && gap.evidence && remedyFor(gap.evidence, remedyContext));
    const skipped = unique(group.flatMap((each) => each.gap.skipped));
    return { ...gap, nodes: unique(group.flatMap(({ node }) => node ?? [])), skipped, remedy };
  });
}

export function readOnEveryNode(coverages: Coverage[]): EvidenceName[] {
  return EVIDENCE_NAMES.filter(
    (name) => coverages.length > 0 && coverages.every(({ evidence }) => evidence.includes(name)),
  );
}

/** `others` are the gaps that belong to no node, such as a file that was skipped. */
export function reportedCoverageOf(
  coverages: Coverage[],
  others: Gap[],
  remedyContext: RemedyContext | null,
): Pick<Report, 'evidence' | 'gaps'> {
  return {
    evidence: readOnEveryNode(coverages),
    gaps: [...others.map((gap) => ({ ...gap, nodes: [] })), ...gapsOf(coverages, remedyContext)],
  };
}

interface NodeResults {
  results: Analysis[];
  failures: NodeFailure[];
  /** The gaps that belong to no node. */
  gaps: Gap[];
}

function verdictsOf(results: Analysis[], selected: Selected): Report['nodes'] {
  const isShown = new Set(selected.shown);
  return results.map(({ node, nodeState = null, findings, gaps, accounted, lasting = [] }) => {
    const isComplete = gaps.length + lasting.length === 0 && !findings.some(isAlarm);
    const shown = findings.filter((finding) => isShown.has(finding));
    return { node, nodeState, verdict: verdictOf(shown, accounted, isComplete), accounted };
  });
}

export function incidentsOf(
  analysis: Pick<Analysis, 'node' | 'findings' | 'lasting' | 'facts'>,
  invoked: Invoked,
): NodeIncident[] {
  const { node, findings, lasting = [], facts } = analysis;
  return incidentsOfNode(node, [...findings, ...lasting], facts, invoked);
}

export function reportOf(
  { results, failures, gaps: more }: NodeResults,
  selected: Selected,
  remedyContext: RemedyContext,
  invoked: Invoked,
): Report {
  const findings = sortFindings(selected.shown);
  const left = leftOut(selected, findings.some(isAlarm));
  const { evidence, gaps } = reportedCoverageOf(results, [...more, ...left.gaps], remedyContext);
  const nodes = verdictsOf(results, selected);
  const accounted = sumAccounted(results.map((result) => result.accounted));
  const isComplete = failures.length + gaps.length === 0 && nodes.every(({ verdict }) => verdict === 'ok');
  return {
    kind: 'Report',
    formatVersion: FORMAT_VERSION,
    verdict: verdictOf(selected.shown, accounted, isComplete),
    accounted,
    nodes,
    findings,
    incidents: shownIncidents(
      results.flatMap((result) => incidentsOf(result, invoked)),
      findings,
    ),
    evidence,
    gaps,
    caveats: [...gaps.map((gap) => caveatOf(gap, results.length)), ...left.remarks],
    failures,
  };
}
