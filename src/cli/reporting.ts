// The shared end of `diff` and `check`: analyses to a report, its output and its status.

import type { Analysis } from '../analysis/report/analysis.ts';
import { leftOutSentences, reportOf, selectFindings } from '../analysis/report/index.ts';
import type { Source } from '../collect/source.ts';
import { holderPodLabel, isAtLeast } from '../model/finding.ts';
import { counted } from '../model/phrases.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { Finding, Report } from '../model/schema/report.ts';
import { type ReportFacts, reportText } from '../render/report.ts';
import type { Style } from '../render/terminal.ts';
import type { Outcome } from '../workflows/each-node.ts';
import type { Invocation } from './command.ts';
import { type ExitStatus, FINDINGS, FINE } from './context.ts';
import type { ReportFlags } from './flags.ts';
import { print } from './output.ts';
import { selectionOf } from './request.ts';

export function statusOf(findings: Pick<Finding, 'severity'>[], { failOn }: ReportFlags): ExitStatus {
  return failOn !== 'never' && findings.some(({ severity }) => isAtLeast(severity, failOn)) ? FINDINGS : FINE;
}

interface Conclusion extends Pick<ReportFacts, 'allClear' | 'context'> {
  source: Source;
  outcome: Outcome<Analysis>;
  remedyContext: RemedyContext;
  verb: 'checked' | 'compared';
  more?: Partial<Report>;
}

export function printReport({ flags, context }: Invocation<ReportFlags>, conclusion: Conclusion): ExitStatus {
  const { source, outcome, remedyContext, verb } = conclusion;
  const { results, failures } = outcome;
  const selection = selectionOf(flags);
  const all = results.flatMap(({ findings }) => findings);
  const lasting = results.flatMap((result) => result.lasting ?? []);
  const selected = { ...selectFindings(all, selection), lasting: selectFindings(lasting, selection).shown };
  const report = { ...reportOf({ ...outcome, gaps: source.gaps ?? [] }, selected, remedyContext), ...conclusion.more };
  const { findings, caveats } = report;
  const affected = new Set(findings.map(({ node }) => node)).size;
  const nodes = `${counted(results.length, 'node')} ${verb}, ${affected} with findings; ${failures.length} failed.`;
  const facts = {
    extent: source.extent,
    nodeCount: results.length,
    allClear: conclusion.allClear,
    leftOut: leftOutSentences(selected),
    context: [...conclusion.context, ...(source.extent === 'fleet' ? [nodes] : [])],
  };
  print(context, flags, {
    document: () => report,
    records: () => findings,
    names: () => findings.filter(({ pod, uid }) => pod !== null || uid !== null).map(holderPodLabel),
    text: (style: Style) => reportText(report, facts, style),
  });
  if (flags.output === 'jsonl' || flags.output === 'name') for (const caveat of caveats) context.tell(caveat);
  return statusOf(findings, flags);
}
