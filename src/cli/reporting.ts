import type { Analysis } from '../analysis/report/analysis.ts';
import { incidentsOf, reportOf, selectFindings } from '../analysis/report/report.ts';
import type { Resolved } from '../analysis/resolved.ts';
import { changeOf, shownRows } from '../model/change.ts';
import { sum } from '../model/collections.ts';
import { holderPodLabel, isAlarm, isAtLeast, isOfPod, sortFindings } from '../model/finding.ts';
import type { Finding, Report } from '../model/schema/report.ts';
import { type ExitStatus, FINDINGS, FINE, TROUBLE } from '../model/trouble.ts';
import { reportMetrics } from '../render/metrics.ts';
import { type ReportFacts, reportText } from '../render/report.ts';
import type { Style } from '../render/terminal.ts';
import type { Invocation } from './command.ts';
import type { ReportFlags } from './flags.ts';
import type { Finished } from './job.ts';
import { print } from './output.ts';
import { selectionOf } from './request.ts';

export function statusOf(findings: Pick<Finding, 'severity'>[], { failOn }: ReportFlags): ExitStatus {
  return failOn !== 'never' && findings.some(({ severity }) => isAtLeast(severity, failOn)) ? FINDINGS : FINE;
}

/** What only one of the two commands knows. */
interface Conclusion {
  command: ReportFacts['command'];
  isKubeletDown?: boolean;
  restart?: string;
  resolved?: (Resolved & Pick<Analysis, 'node'>)[];
  more?: Partial<Report>;
}

export function printReport(
  { flags, typedFlags, context }: Invocation<ReportFlags>,
  { results, failures, source, remedyContext, hasTrouble }: Finished<Analysis>,
  { command, isKubeletDown = false, restart, resolved, more }: Conclusion,
): ExitStatus {
  const selection = selectionOf(flags);
  const all = results.flatMap(({ findings }) => findings);
  const lasting = results.flatMap((result) => result.lasting ?? []);
  const selected = { ...selectFindings(all, selection), lasting: selectFindings(lasting, selection).shown };
  const sourceKind = flags.agent === false ? 'cluster' : source.sourceKind;
  const invoked = { typedFlags, sourceKind, isNameDoubted: source.extent === 'node' && remedyContext.node === null };
  const over = resolved?.map((each) => ({ ...each, findings: selectFindings(each.findings, selection).shown }));
  const allRows = results.flatMap((result) => result.rows ?? []);
  const rows = shownRows(allRows, selected.shown);
  const status = statusOf(selected.shown, flags);
  const report = {
    ...reportOf({ results, failures, gaps: source.gaps ?? [] }, selected, remedyContext, invoked),
    ...(command === 'diff' && { changes: rows.map(changeOf) }),
    ...more,
    ...(over && { resolved: sortFindings(over.flatMap(({ findings }) => findings)) }),
  };
  const { findings, caveats } = report;

  const facts = (): ReportFacts => ({
    command,
    extent: source.extent,
    sourceKind,
    podCount: sum(results.map(({ podCount }) => podCount)),
    isKubeletDown,
    hasMore: [...selected.hidden, ...selected.ignored, ...selected.lasting].some(isAlarm),
    showsNotes: command === 'diff' || flags.failOn === 'note',
    resolved: (over ?? []).flatMap((each) => incidentsOf(each, invoked)),
    status: hasTrouble ? TROUBLE : status,
    rows,
    restart,
    context: caveats.slice(report.gaps.length),
  });
  print(context, flags, {
    document: () => report,
    metrics: () => reportMetrics(report),
    records: () => findings,
    names: () => findings.filter(isOfPod).map(holderPodLabel),
    text: (style: Style) => reportText(report, facts(), style),
  });
  if (flags.output === 'jsonl' || flags.output === 'name') for (const caveat of caveats) context.notify(caveat);
  return status;
}
