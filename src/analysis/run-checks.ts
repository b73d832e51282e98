// The one runner of checks, for `check`, `diff` and `watch`.

import { CATALOGUE } from '../model/catalogue.ts';
import { keyOf, without } from '../model/collections.ts';
import type { EvidenceName } from '../model/evidence.ts';
import { podOfHolder } from '../model/finding.ts';
import { missingEvidence } from '../model/gap.ts';
import { containerKey } from '../model/identity.ts';
import type { Finding, Holder } from '../model/schema/report.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { type NodeView, viewOf } from '../view/index.ts';
import { explained } from './causes.ts';
import { type Check, type CheckOptions, DEFAULT_CHECK_OPTIONS, type Has } from './check.ts';
import { CHECKS } from './generated/checks.ts';
import { type Analysis, analysisOf } from './report/analysis.ts';
import { sourceGaps, unreportedGaps } from './report/source-gaps.ts';

export interface Results {
  findings: Finding[];
  gaps: Gap[];
}

function meetsNeeds(view: NodeView, { needs }: Check): view is NodeView & Has<EvidenceName> {
  return needs.every((name) => name in view.evidence);
}

function skipped(check: Check, view: NodeView, options: CheckOptions): Gap[] {
  const appliesTo = check.appliesTo?.(view, options) ?? check.codes.some((code) => CATALOGUE[code].severity !== 'note');
  return appliesTo
    ? check.needs.filter((name) => !(name in view.evidence)).map((name) => missingEvidence(name, check.codes))
    : [];
}

export function runCheck(check: Check, view: NodeView, options: CheckOptions = DEFAULT_CHECK_OPTIONS): Results {
  if (!meetsNeeds(view, check)) return { findings: [], gaps: skipped(check, view, options) };
  const findings = check
    .run(view, options)
    .map((finding) => (finding.witnesses.length > 0 ? finding : { ...finding, witnesses: check.needs }));
  return { findings, gaps: check.gaps?.(view, options) ?? [] };
}

function together(results: Results[]): Results {
  return { findings: results.flatMap(({ findings }) => findings), gaps: results.flatMap(({ gaps }) => gaps) };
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

/** What the checks that a diff reports find in `later`, and did not in `earlier`. The faults of both are `lasting`. */
export function newProblems(earlier: NodeView, later: NodeView): Results & { lasting: Finding[] } {
  const checks = CHECKS.filter(({ inDiff }) => inDiff === 'when-new');
  const knownBy = (check: Check): Finding[] =>
    check.known && meetsNeeds(later, check) ? check.known(earlier, later) : runCheck(check, earlier).findings;
  const { findings, gaps } = together(
    checks.map((check) => runCheck(check, later, { ...DEFAULT_CHECK_OPTIONS, earlier })),
  );
  const found = new Set(findings.map(({ code }) => code));
  // Two checks can give one code, and what either knew is no news.
  const concerned = checks.filter(({ codes }) => codes.some((code) => found.has(code)));
  const fresh = newOrGrown(findings, () => concerned.flatMap(knownBy));
  return { findings: fresh, gaps, lasting: without(findings, fresh).filter(({ severity }) => severity === 'fault') };
}

/** What is wrong in one view of a node. */
export function checkNode(snapshot: Snapshot, options: CheckOptions = DEFAULT_CHECK_OPTIONS): Analysis {
  const view = viewOf(snapshot);
  const { findings, gaps } = together(CHECKS.map((check) => runCheck(check, view, options)));
  const allGaps = [...sourceGaps(snapshot, 'This view'), ...unreportedGaps(snapshot), ...gaps];
  return analysisOf(snapshot, explained(findings, view, null), allGaps);
}
