// Turns the analyses of `diff` and `check` into a report, its output and an exit status.
import type { Invoked } from '../analysis/incidents/commands.ts';
import type { Analysis } from '../analysis/report/analysis.ts';
import { incidentsOf, reportOf, selectFindings } from '../analysis/report/report.ts';
import type { Resolved } from '../analysis/resolved.ts';
import type { Source } from '../collect/source.ts';
import { changeOf, shownRows } from '../model/change.ts';
import { sum } from '../model/collections.ts';
import { holderPodLabel, isAlarm, isAtLeast, sortFindings } from '../model/finding.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { Finding, Report } from '../model/schema/report.ts';
import { type ExitStatus, FINDINGS, FINE, TROUBLE } from '../model/trouble.ts';
import { reportMetrics } from '../render/metrics.ts';
import { type ReportFacts, reportText } from '../render/report.ts';
import type { Style } from '../render/terminal.ts';
import type { Outcome } from '../workflows/each-node.ts';
import type { Invocation } from './command.ts';
import type { ReportFlags } from './flags.ts';
import { print } from './output.ts';
import { selectionOf } from './request.ts';

export function statusOf(findings: Pick<Finding, 'severity'>[], { failOn }: ReportFlags): ExitStatus {
  return failOn !== 'never' && findings.some(({ severity }) => isAtLeast(severity, failOn)) ? FINDINGS : FINE;
}

interface Conclusion {
  command: ReportFacts['command'];
  source: Source;
  outcome: Outcome<Analysis>;
  remedyContext: RemedyContext;
  isKubeletDown?: boolean;
  restart?: string;
  /** The run ends with status 2 after the report. */
  hasTrouble: boolean;
  resolved?: (Resolved & Pick<Analysis, 'node'>)[];
  more?: Partial<Report>;
}

export function invokedWith(typedFlags: string[][], sourceKind: Invoked['sourceKind'], isNameDoubted = false): Invoked {
  const isThroughKubectl = typedFlags.some(([flag]) => flag === '--no-agent');
  return { typedFlags, sourceKind: isThroughKubectl ? 'cluster' : sourceKind, isNameDoubted };
}

export function printReport(
  { flags, typedFlags, context }: Invocation<ReportFlags>,
  conclusion: Conclusion,
): ExitStatus {
  const { command, source, outcome, remedyContext, resolved } = conclusion;
  const { results } = outcome;
  const selection = selectionOf(flags);
  const all = results.flatMap(({ findings }) => findings);
  const lasting = results.flatMap((result) => result.lasting ?? []);
  const selected = { ...selectFindings(all, selection), lasting: selectFindings(lasting, selection).shown };
  const invoked = invokedWith(typedFlags, source.sourceKind, source.extent === 'node' && remedyContext.node === null);
  const over = resolved?.map((each) => ({ ...each, findings: selectFindings(each.findings, selection).shown }));
  const allRows = results.flatMap((result) => result.rows ?? []);
  const rows = shownRows(allRows, selected.shown);
  const status = statusOf(selected.shown, flags);
  const report = {
    ...reportOf({ ...outcome, gaps: source.gaps ?? [] }, selected, remedyContext, invoked),
    ...(command === 'diff' && { changes: rows.map(changeOf) }),
    ...conclusion.more,
    ...(over && { resolved: sortFindings(over.flatMap(({ findings }) => findings)) }),
  };
  const { findings, caveats } = report;

  const facts = (): ReportFacts => ({
    command,
    extent: source.extent,
    sourceKind: invoked.sourceKind,
    podCount: sum(results.map(({ podCount }) => podCount)),
    isKubeletDown: conclusion.isKubeletDown ?? false,
    hasMore: [...selected.hidden, ...selected.ignored, ...selected.lasting].some(isAlarm),
    showsNotes: command === 'diff' || flags.failOn === 'note',
    resolved: (over ?? []).flatMap((each) => incidentsOf(each, invoked)),
    status: conclusion.hasTrouble ? TROUBLE : status,
    rows,
    restart: conclusion.restart,
    context: caveats.slice(report.gaps.length),
  });
  print(context, flags, {
    document: () => report,
    metrics: () => reportMetrics(report),
    records: () => findings,
    names: () => findings.filter(({ pod, uid }) => pod !== null || uid !== null).map(holderPodLabel),
    text: (style: Style) => reportText(report, facts(), style),
  });
  if (flags.output === 'jsonl' || flags.output === 'name') for (const caveat of caveats) context.notify(caveat);
  return status;
}
