import { without } from '../../model/collections.ts';
import { filterFindings } from '../../model/filter.ts';
import { type Finding, SEVERITIES } from '../../model/finding.ts';
import { counted } from '../../model/phrases.ts';
import { formatDuration } from '../../model/quantity.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { toJsonLines } from '../../render/data.ts';
import { tally, watchLines } from '../../render/report.ts';
import { loadEvidence } from '../../sources/given-evidence.ts';
import { lookerFor, settledReader } from '../../sources/live.ts';
import { everything } from '../../sources/source.ts';
import { watchFrom } from '../../sources/watch.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { type Context, FINDINGS, FINE, note, type Status } from '../context.ts';
import { filterAudit } from '../filter-audit.ts';
import {
  durationFlag,
  failOnFlag,
  filterFlags,
  filterOf,
  kubeletFlags,
  outputFlags,
  type ReportFlags,
} from '../flags.ts';
import { styleOf } from '../output.ts';
import { failsOn } from '../reporting.ts';

type Flags = ReportFlags & { interval: number; for?: number };

/** A pod list goes stale, so its file is read at each poll. While it is half written, the last one serves. */
async function freshEvidence(names: string[], context: Context): Promise<(snapshot: Snapshot) => Promise<Snapshot>> {
  let evidence = await loadEvidence(names, false, context);
  return async (snapshot: Snapshot): Promise<Snapshot> => {
    evidence = await loadEvidence(names, false, context).catch(() => evidence);
    return evidence(snapshot);
  };
}

/** Fires at Ctrl-C, or when the time of --for is over. */
function endSignal(forMs: number | undefined, context: Context): AbortController {
  const { clock } = context;
  const end = new AbortController();
  context.interruption().addEventListener('abort', () => end.abort());
  const countDown = async (deadline: number): Promise<void> => {
    // A timer holds no more than 24 days.
    while (!end.signal.aborted && clock.now() < deadline)
      await clock.sleep(Math.min(deadline - clock.now(), 2 ** 30), end.signal);
    end.abort();
  };
  if (forMs !== undefined) void countDown(clock.now() + forMs);
  return end;
}

async function watchUntil(signal: AbortSignal, flags: Flags, context: Context): Promise<Status> {
  const { clock, stdout } = context;
  const startedAt = clock.now();
  const style = await styleOf(context, flags);
  const addEvidence = await freshEvidence(flags.with ?? [], context);
  const needs = everything(signal);
  const look = lookerFor(flags, needs, context);
  const settle = settledReader(look, flags, needs, context);
  const audit = filterAudit(filterOf(flags));
  const first = audit.see(await settle());
  audit.tell(context);
  for (const caveat of first.caveats) note(context, caveat);
  note(
    context,
    `Watching ${counted(first.pods.length, 'pod')}, every ${formatDuration(flags.interval)}. Only changes are reported: see \`podres check\` for the present. Ctrl-C ends it.`,
  );

  const counts = { note: 0, warning: 0, fault: 0 };
  const hidden = { ...counts };
  const report = (findings: Finding[]): void => {
    const time = new Date(clock.now()).toISOString();
    const isOutage = findings.some(({ code }) => code.startsWith('kubelet-'));
    const shown = isOutage ? findings : filterFindings(findings, filterOf(flags));
    for (const { severity } of shown) counts[severity]++;
    for (const { severity } of without(findings, shown)) hidden[severity]++;
    if (shown.length === 0) return;
    const records = shown.map((finding) => ({ time, ...finding }));
    stdout.write(flags.output === 'jsonl' ? toJsonLines(records) : watchLines(shown, time, style));
  };
  const isKnown = await watchFrom(first, {
    look,
    settle,
    addEvidence,
    report,
    intervalMs: flags.interval,
    clock,
    signal,
  });

  note(context, `Watched for ${formatDuration(clock.now() - startedAt)}: ${tally(counts) || 'no findings'}.`);
  if (tally(hidden)) note(context, `The filters hid ${tally(hidden)}.`);
  if (!isKnown) {
    const advice = 'What it has kept is unknown: see `podres check`.';
    if (!context.interruption().aborted) throw new Trouble('the kubelet was not back when the time was over', advice);
    note(context, `The kubelet was not fully back at the end. ${advice}`);
  }
  const seen = SEVERITIES.filter((severity) => counts[severity] > 0).map((severity) => ({ severity }));
  return failsOn(seen, flags) ? FINDINGS : FINE;
}

async function watch({ flags, context }: Invocation<Flags>): Promise<Status> {
  const end = endSignal(flags.for, context);
  return watchUntil(end.signal, flags, context).finally(() => end.abort());
}

export const watchCommand: CommandSpec<Flags> = {
  name: 'watch',
  summary: 'report findings as they happen, through restarts',
  description: 'Report findings as they happen. After an outage it compares the settled state with the one before.',
  examples: ['podres watch', 'podres watch --for 10m -o jsonl > findings.jsonl'],
  arguments: () => [],
  options: () => [
    durationFlag('interval', 'the time between two polls', { preset: '1s' }),
    durationFlag('for', 'end after this long', { isUnbounded: true }),
    ...outputFlags(['table', 'wide', 'jsonl']),
    failOnFlag('warning'),
    ...filterFlags(),
    ...kubeletFlags('both', { waits: true }),
  ],
  run: watch,
};
