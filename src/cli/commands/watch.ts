import { filterAudit } from '../../analysis/filter-audit.ts';
import { selectFindings } from '../../analysis/report.ts';
import { SEVERITIES } from '../../model/catalogue.ts';
import { without } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { tally } from '../../model/finding.ts';
import { counted } from '../../model/phrases.ts';
import { formatDuration } from '../../model/quantity.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { toJsonLines } from '../../render/data.ts';
import { watchLines } from '../../render/report.ts';
import { freshEvidence } from '../../sources/given-evidence.ts';
import { LIVE, openBareSource, withAdded } from '../../sources/open.ts';
import { EVERYTHING } from '../../sources/request.ts';
import type { NodeSource } from '../../sources/source.ts';
import { readNode } from '../../sources/source.ts';
import { endAfter, watchFrom } from '../../sources/watch.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import type { Status } from '../context.ts';
import type { ReportFlags } from '../flags.ts';
import {
  durationFlag,
  failOnFlag,
  filterFlags,
  ignoreFlag,
  kubeletFlags,
  outputFlags,
  runtimeFlag,
  waitFlag,
} from '../flags.ts';
import { styleOf } from '../output.ts';
import { statusOf } from '../reporting.ts';
import { filterOf, readingOf } from '../request.ts';

type Flags = ReportFlags & { interval: number; for?: number };

async function watchUntil(signal: AbortSignal, invocation: Invocation<Flags>): Promise<Status> {
  const { flags, context } = invocation;
  const { clock, stdout } = context;
  const startedAt = clock.monotonic();
  const style = styleOf(context, flags);
  const reading = readingOf(invocation, EVERYTHING);
  const source = withAdded(await openBareSource(LIVE, reading), await freshEvidence(flags.with ?? [], 'node', context));
  const [node] = source.nodes as [NodeSource];
  const settle = (before?: Snapshot): Promise<Snapshot> => readNode(node, source, { ...reading, signal }, before);
  const audit = filterAudit(filterOf(flags));
  const first = audit.see(await settle());
  for (const sentence of [...audit.misses(), ...first.caveats]) context.tell(sentence);
  context.tell(
    `Watching ${counted(first.pods.length, 'pod')}, every ${formatDuration(flags.interval)}. Only changes are reported: see \`podres check\` for the present. Ctrl-C ends it.`,
  );

  const counts = { note: 0, warning: 0, fault: 0 };
  const hidden = { ...counts };
  const report = (findings: Finding[]): void => {
    const time = new Date(clock.now()).toISOString();
    const { shown } = selectFindings(findings, { filter: filterOf(flags), ignored: flags.ignore ?? [] });
    for (const { severity } of shown) counts[severity]++;
    for (const { severity } of without(findings, shown)) hidden[severity]++;
    if (shown.length === 0) return;
    const records = shown.map((finding) => ({ time, ...finding }));
    stdout.write(flags.output === 'jsonl' ? toJsonLines(records) : watchLines(shown, time, source.extent, style));
  };
  const isKnown = await watchFrom(first, {
    reader: node.reader,
    settle,
    report,
    intervalMs: flags.interval,
    clock,
    signal,
  });

  context.tell(`Watched for ${formatDuration(clock.monotonic() - startedAt)}: ${tally(counts) || 'no findings'}.`);
  if (tally(hidden)) context.tell(`The filters hid ${tally(hidden)}.`);
  if (!isKnown) {
    const advice = 'What it has kept is unknown: see `podres check`.';
    if (!context.interruption().aborted) throw new Trouble('the kubelet was not back when the time was over', advice);
    context.tell(`The kubelet was not fully back at the end. ${advice}`);
  }
  return statusOf(
    SEVERITIES.filter((severity) => counts[severity] > 0).map((severity) => ({ severity })),
    flags,
  );
}

function watch(invocation: Invocation<Flags>): Promise<Status> {
  const end = endAfter(invocation.flags.for, invocation.context);
  return watchUntil(end.signal, invocation).finally(end.stop);
}

export const command: CommandSpec<Flags> = {
  description: 'Report findings as they happen. After an outage it compares the settled state with the one before.',
  examples: ['podres watch', 'podres watch --for 10m -o jsonl > findings.jsonl'],
  arguments: () => [],
  options: () => [
    durationFlag('interval', 'the time between two polls', { preset: '1s' }),
    durationFlag('for', 'end after this long', { isUnbounded: true }),
    ignoreFlag(),
    ...outputFlags(['table', 'wide', 'jsonl']),
    failOnFlag('warning'),
    ...filterFlags(),
    ...kubeletFlags(EVERYTHING, [waitFlag(), runtimeFlag()]),
  ],
  run: watch,
};
