// `podres watch`: reports changes as they happen, or from a recording.

import { InvalidArgumentError } from 'commander';
import { reportedCoverageOf } from '../../analysis/report/report.ts';
import { EVERYTHING } from '../../collect/request.ts';
import type { Source } from '../../collect/source.ts';
import { SEVERITIES } from '../../model/catalogue.ts';
import { type Row, shownRows } from '../../model/change.ts';
import { someOf } from '../../model/phrases.ts';
import { formatDuration, parseDuration } from '../../model/quantity.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { Extent } from '../../model/snapshot.ts';
import { type ExitStatus, FINE, TROUBLE, Trouble } from '../../model/trouble.ts';
import { coverageLines } from '../../render/coverage.ts';
import { toJsonLines } from '../../render/data.ts';
import { closingLines, openingLine, watchText } from '../../render/watch.ts';
import { ownBoot } from '../../store/recording-writer.ts';
import { failedReadTrouble } from '../../workflows/failed-reads.ts';
import { filterTypos } from '../../workflows/filter-typos.ts';
import { incidentReporter, type Listener, type Standing, type WatchStart } from '../../workflows/watch/incidents.ts';
import { replayRecord } from '../../workflows/watch/replay.ts';
import { newTally } from '../../workflows/watch/tally.ts';
import { watchNodes } from '../../workflows/watch/watch.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { durationFlag, type FlagsOf, parsedFlag, textFlag, withDefault } from '../flag-kinds.ts';
import { AGENT_FLAGS, reportFlags } from '../flags.ts';
import { styleOf } from '../output.ts';
import { statusOf } from '../reporting.ts';
import { filterOf, readOptionsOf, selectionOf } from '../request.ts';

interface Printer extends Listener {
  /** `lead` says what time was covered. */
  end(lead: string): ExitStatus;
}

const WEEK_MS = 7 * 24 * 3600 * 1000;

/** A bare 30 may be meant as days, and reading it as seconds would delete the recording. */
function parseKeep(text: string): number {
  const ms = /[a-z]/i.test(text) && parseDuration(text);
  if (!ms) throw new InvalidArgumentError('Give a time with its unit, such as 12h or 30d.');
  return ms;
}

const FLAGS = [
  durationFlag('interval', 'the time between two polls (default: 1s, or 5s through kubectl)'),
  durationFlag('for', 'end after this long', { isUnbounded: true }),
  textFlag('--record <dir>', 'save each change in this directory; other commands read it as DIR@TIME'),
  withDefault(
    parsedFlag('--keep <duration>', 'how much of the recording to keep, such as 12h or 30d', parseKeep),
    WEEK_MS,
    '7d',
  ),
  textFlag('--from <dir>', 'print the findings of a recording again').conflicts(['record', 'for', 'interval', 'with']),
  ...reportFlags('warning', ['table', 'wide', 'jsonl']),
  ...AGENT_FLAGS,
];

type Flags = FlagsOf<typeof FLAGS>;

function printerFor({ flags, typedFlags, context }: Invocation<Flags>, sourceKind: Source['sourceKind']): Printer {
  const newsOf = incidentReporter({ typedFlags, sourceKind, isNameDoubted: false });
  const tally = newTally(selectionOf(flags));
  const style = styleOf(context, flags);
  let extent: Extent = 'node';
  let hasFailures = false;
  let { headers } = style;
  return {
    start({ source, coverages, failures }: WatchStart): void {
      [extent, hasFailures] = [source.extent, failures.length > 0];
      for (const { node, error } of failures) context.notify(`podres: node ${node}: ${error}`);
      for (const coverage of coverages) tally.newGaps(coverage);
      const coverage = reportedCoverageOf(coverages, source.gaps ?? [], null);
      const liveKind = sourceKind === 'file' ? undefined : sourceKind;
      for (const line of coverageLines(coverage, coverages.length, { ...style, width: null }, liveKind))
        context.notify(line);
    },
    see(snapshot: Snapshot): void {
      for (const { message } of tally.newGaps(snapshot))
        context.notify(extent === 'fleet' ? `${snapshot.node}: ${message}` : message);
    },
    report(findings: Finding[], at: number, standing: Standing | null, all: Row[] = []): void {
      const found = tally.take(findings);
      const { incidents, resolved } = standing ? newsOf(standing, found) : { incidents: [], resolved: [] };
      const shown = [...found, ...tally.take(resolved)];
      const time = new Date(at).toISOString();
      const rows = shownRows(all, shown);
      const moment = { time, incidents, findings: shown, rows, isReplayed: sourceKind === 'file' };
      const text =
        flags.output === 'jsonl'
          ? toJsonLines(shown.map((finding) => ({ time, ...finding })))
          : watchText(moment, extent, { ...style, headers });
      headers &&= rows.length === 0;
      if (text !== '') context.stdout.write(text);
    },
    end(lead: string): ExitStatus {
      const isPartial = tally.hadGaps() || hasFailures;
      for (const line of closingLines(lead, tally.totals, isPartial)) context.notify(line);
      const found = SEVERITIES.flatMap((severity) => (tally.totals.shown[severity] > 0 ? [{ severity }] : []));
      return hasFailures ? TROUBLE : statusOf(found, flags);
    },
  };
}

async function replay(directory: string, invocation: Invocation<Flags>): Promise<ExitStatus> {
  const printer = printerFor(invocation, 'file');
  const typos = filterTypos(filterOf(invocation.flags));
  const see = (snapshot: Snapshot): void => printer.see(typos.rememberNames(snapshot));
  const span = await replayRecord(directory, readOptionsOf(invocation, EVERYTHING), { ...printer, see });
  for (const miss of typos.misses()) invocation.context.notify(miss);
  return printer.end(`Recorded ${span}`);
}

async function watch(invocation: Invocation<Flags>): Promise<ExitStatus> {
  const { flags, typedFlags, context } = invocation;
  if (flags.record === undefined && typedFlags.some(([flag]) => flag === '--keep'))
    throw new Trouble('--keep applies only to a recording', 'Add --record DIR.');
  if (flags.from !== undefined) return replay(flags.from, invocation);
  const startedAt = context.clock.monotonic();
  const polling = flags.interval ? 'fixed-interval' : 'adaptive';
  const readOptions = readOptionsOf(invocation, { ...EVERYTHING, polling });
  const printer = printerFor(invocation, readOptions.request.nodes ? 'cluster' : 'local');
  // Through kubectl, each poll of each node asks the API server too.
  const intervalMs = flags.interval ?? (readOptions.request.nodes ? 5000 : 1000);
  const start = (first: WatchStart): void => {
    printer.start(first);
    const typos = filterTypos(filterOf(flags));
    for (const snapshot of first.snapshots) typos.rememberNames(snapshot);
    for (const miss of typos.misses()) context.notify(miss);
    context.notify(openingLine(first.snapshots, first.source.extent, intervalMs));
  };
  const recording = flags.record === undefined ? null : { directory: flags.record, keepMs: flags.keep, boot: ownBoot };
  const plan = { intervalMs, recording, forMs: flags.for ?? Number.POSITIVE_INFINITY };
  const { unknown, isUnrecorded, lastReads } = await watchNodes(readOptions, plan, { ...printer, start });
  const status = printer.end(`Watched for ${formatDuration(context.clock.monotonic() - startedAt)}`);
  if (isUnrecorded)
    throw new Trouble(`the end of this watch could not be written to ${flags.record}`, 'See the cause above.');
  const [failedRead] = status === FINE && unknown.length === 0 ? failedReadTrouble(lastReads, readOptions.request) : [];
  if (failedRead) throw failedRead;
  if (unknown.length === 0) return status;
  const kubelet = readOptions.request.nodes ? `kubelet of ${someOf(unknown, 4)}` : 'kubelet';
  const advice = 'It may have lost allocations. Run `podres check`.';
  if (!context.interruption().aborted)
    throw new Trouble(`the ${kubelet} had not recovered when the time ran out`, advice);
  context.notify(`The ${kubelet} had not fully recovered at the end. ${advice}`);
  return status;
}

export const command: CommandSpec<typeof FLAGS> = {
  description:
    'Report changes and incidents as they happen. After a kubelet restart, it compares the new state with the earlier one.',
  examples: [
    'podres watch',
    'podres watch --for 10m -o jsonl > findings.jsonl',
    'podres watch --node gpu-7',
    'podres watch --record night',
    'podres watch --from night --pod train-0',
  ],
  flags: FLAGS,
  run: watch,
};
