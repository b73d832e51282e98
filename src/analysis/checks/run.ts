// The one runner of checks, for `check`, `diff` and `watch`.

import { CATALOGUE, type Code } from '../../model/catalogue.ts';
import { common, flatMapped, keyOf, without } from '../../model/collections.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import { podOfHolder } from '../../model/finding.ts';
import { missingEvidence } from '../../model/gap.ts';
import { containerKey } from '../../model/identity.ts';
import type { Finding, Holder } from '../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { sharedPools } from '../../view/cpu-pool.ts';
import { type NodeView, viewOf } from '../../view/index.ts';
import { account } from '../accounting/index.ts';
import { explained } from '../causes.ts';
import { factsOf } from '../incidents/facts.ts';
import { type Analysis, analysisOf } from '../report/analysis.ts';
import { sourceGaps, unreportedGaps } from '../report/source-gaps.ts';
import { type Check, type CheckOptions, DEFAULT_CHECK_OPTIONS, type Has } from './check.ts';
import { CHECKS, type RuleCode } from './index.ts';

export interface Results {
  findings: Finding[];
  gaps: Gap[];
}

function meetsNeeds(view: NodeView, { needs }: Check): view is NodeView & Has<EvidenceName> {
  return needs.every((name) => name in view.evidence);
}

function skipped(code: Code, check: Check, view: NodeView, options: CheckOptions): Gap[] {
  const applies = check.appliesTo?.(view, options) ?? CATALOGUE[code].severity !== 'note';
  const lacking = applies ? check.needs.filter((name) => !(name in view.evidence)) : [];
  return lacking.map((name) => missingEvidence(name, [code]));
}

export function runCheck(
  code: Code,
  check: Check,
  view: NodeView,
  options: CheckOptions = DEFAULT_CHECK_OPTIONS,
): Results {
  if (!meetsNeeds(view, check)) return { findings: [], gaps: skipped(code, check, view, options) };
  const findings = check
    .run(view, options)
    .map((finding) => (finding.witnesses.length > 0 ? finding : { ...finding, witnesses: check.needs }));
  return { findings, gaps: check.gaps?.(view, options) ?? [] };
}

function together(results: Results[]): Results {
  return { findings: flatMapped(results, ({ findings }) => findings), gaps: flatMapped(results, ({ gaps }) => gaps) };
}

export function holderKey(holder: Holder): string {
  return containerKey({ pod: podOfHolder(holder), container: holder.container });
}

/** A finding's smallest parts: one for each holder and, where holders or devices can be added to it, each ID. */
function partsOf(finding: Finding): string[] {
  const ids = finding.count === null && finding.ids.length > 0 ? finding.ids : [''];
  const holders = [finding, ...(finding.code === 'double-allocation' ? finding.otherHolders : [])];
  const what = keyOf(finding.code, finding.resource);
  // Many holders times many IDs would not be linear.
  if (holders.length > 1)
    return [...holders.map((holder) => keyOf(what, holderKey(holder))), ...ids.map((id) => keyOf(what, id))];
  return ids.map((id) => keyOf(what, holderKey(finding), id));
}

export function newOrGrown(later: Finding[], findEarlier: () => Finding[]): Finding[] {
  if (later.length === 0) return [];
  const known = new Map(findEarlier().flatMap((finding) => partsOf(finding).map((part) => [part, finding.count ?? 0])));
  return later.filter((finding) => partsOf(finding).some((part) => (known.get(part) ?? -1) < (finding.count ?? 0)));
}

const CHECKED_CODES = Object.keys(CHECKS) as RuleCode[];

function runChecks(codes: RuleCode[], view: NodeView, options: CheckOptions): Results {
  return together(codes.flatMap((code) => CHECKS[code].map((check) => runCheck(code, check, view, options))));
}

/** What the checks that a diff reports find in `later`, and did not in `earlier`. What both have is `lasting`. */
export function newProblems(earlier: NodeView, later: NodeView): Results & { lasting: Finding[] } {
  const codes = CHECKED_CODES.filter((code) => CATALOGUE[code].in === 'both');
  const knownOf = (code: RuleCode): Finding[] =>
    CHECKS[code].flatMap((check) =>
      check.known && meetsNeeds(later, check) ? check.known(earlier, later) : runCheck(code, check, earlier).findings,
    );
  const { findings, gaps } = runChecks(codes, later, { ...DEFAULT_CHECK_OPTIONS, earlier });
  const found = findings.map(({ code }) => code);
  const fresh = newOrGrown(findings, () => common(codes, found).flatMap(knownOf));
  return { findings: fresh, gaps, lasting: without(findings, fresh).filter(({ severity }) => severity !== 'note') };
}

/** What is wrong in one view of a node. `joined` may be a view of it already. */
export function checkNode(
  snapshot: Snapshot,
  options: CheckOptions = DEFAULT_CHECK_OPTIONS,
  joined?: NodeView,
): Analysis {
  const pools = sharedPools(snapshot);
  const view = joined?.snapshot === snapshot && pools.length === 0 ? joined : viewOf(snapshot, pools);
  const checked = runChecks(CHECKED_CODES, view, options);
  const gaps = [...sourceGaps(snapshot, 'This view'), ...unreportedGaps(snapshot), ...checked.gaps];
  const rest = account(view, { findings: checked.findings, gaps });
  const findings = [...explained(checked.findings, view, null), ...rest.findings];
  return { ...analysisOf(view, findings, [...gaps, ...rest.gaps], rest.accounted), facts: factsOf(view, findings) };
}
