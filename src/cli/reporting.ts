// The shared end of `diff` and `check`: analyses to a report, its output and the exit status.
import type { Analysis } from '../analysis/analysis.ts';
import { DEFAULT_AGENT_NAMESPACE } from '../cluster/manifest.ts';
import { without } from '../model/collections.ts';
import { filterFindings } from '../model/filter.ts';
import { type Finding, holderPodLabel, isAtLeast, type Report, sortFindings } from '../model/finding.ts';
import { counted, shellWord } from '../model/phrases.ts';
import { FORMAT_VERSION } from '../model/snapshot.ts';
import { countsOf, type ReportFacts, reportText, tally } from '../render/report.ts';
import type { Style } from '../render/terminal.ts';
import type { Outcome } from '../sources/each-node.ts';
import { type Context, FINDINGS, FINE, note, type Status, TROUBLE } from './context.ts';
import { filterOf, type ReportFlags, type SourceFlags } from './flags.ts';
import { mergeByNode } from './notes.ts';
import { print, reportFailures } from './output.ts';

export function failsOn(findings: Pick<Finding, 'severity'>[], { failOn }: ReportFlags): boolean {
  return failOn !== 'never' && findings.some(({ severity }) => isAtLeast(severity, failOn));
}

/** This command again, as far as it says what to read. Standard input is needed for the pod list. */
export function commandFor(
  name: string,
  sources: (string | undefined)[],
  flags: SourceFlags & { expect?: string[] },
): string {
  const kept = {
    '--socket': flags.socket,
    '--root-dir': flags.rootDir,
    '--host-root': flags.hostRoot,
    '--node': flags.node,
    '--node-selector': flags.nodeSelector,
    '--context': flags.context,
    '--kubeconfig': flags.kubeconfig,
    '--agent-namespace': flags.agentNamespace === DEFAULT_AGENT_NAMESPACE ? undefined : flags.agentNamespace,
    '--with': flags.with,
    '--expect': flags.expect,
  };
  const words = [
    ...sources.flatMap((source) => source ?? []),
    ...(flags.allNodes ? ['--all-nodes'] : []),
    ...Object.entries(kept).flatMap(([flag, values]) => [values ?? []].flat().flatMap((value) => [flag, value])),
  ];
  return ['podres', name, ...words.map((word) => (word === '-' ? 'FILE' : shellWord(word)))].join(' ');
}

/** `command` is the podres command that a pod list could be piped into. */
export function reportOf({ results, failures }: Outcome<Analysis>, flags: ReportFlags, command: string): Report {
  const all = results.flatMap(({ findings }) => findings);
  const findings = sortFindings(filterFindings(all, filterOf(flags)));
  const caveats = mergeByNode(results);
  const hidden = without(all, findings);
  if (hidden.length > 0) caveats.push(`The filters hide ${tally(countsOf(hidden))}.`);
  if (results.some(({ knowsPhases }) => !knowsPhases)) {
    caveats.push(
      `Pod phases were not checked, so a failed pod may be missed: kubectl get pods -A -o json | ${command} --with -`,
    );
  }
  return { kind: 'Report', formatVersion: FORMAT_VERSION, findings, caveats, failures };
}

export function hidesFindings({ results }: Outcome<Analysis>, { findings }: Report): boolean {
  return results.flatMap((result) => result.findings).length > findings.length;
}

export function nodesSentence({ results, failures }: Outcome<Analysis>, report: Report, verb: string): string {
  const affected = new Set(report.findings.map(({ node }) => node)).size;
  return `${counted(results.length, 'node')} ${verb}, ${affected} with findings; ${failures.length} failed.`;
}

export async function printReport(
  context: Context,
  flags: ReportFlags,
  report: Report,
  facts: ReportFacts,
  isFleet: boolean,
): Promise<Status> {
  const { findings, caveats, failures } = report;
  await print(context, flags, {
    document: () => report,
    records: () => findings,
    names: () => findings.filter(({ pod, uid }) => pod !== null || uid !== null).map(holderPodLabel),
    text: (style: Style) => reportText(report, facts, isFleet, style),
  });
  if (flags.output === 'jsonl' || flags.output === 'name') for (const caveat of caveats) note(context, caveat);
  reportFailures(context, failures);
  if (failures.length > 0) return TROUBLE;
  return failsOn(findings, flags) ? FINDINGS : FINE;
}
