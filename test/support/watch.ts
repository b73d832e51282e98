// `watch` in this process, over timelines.
import { watchSource } from '../../src/workflows/watch/watch.ts';
import { brief } from './podres.ts';
import { fakeClock, inNoTime, readerOver, T0, type Timeline } from './timeline.ts';

/** A listener that notes each finding as `SECOND severity code pod IDs`. */
export function noting() {
  const notes = { said: [] as string[], findings: [], failures: [], told: [] as string[] };
  const listener = {
    start: ({ failures }) => notes.failures.push(...failures),
    see: () => {},
    report(findings, time) {
      notes.findings.push(...findings);
      notes.said.push(...brief(findings).map((line) => `${(time - T0) / 1000} ${line}`));
    },
  };
  return { notes, listener };
}

export interface Watching {
  /** In seconds. */
  from?: number;
  until?: number;
  ctrlC?: number;
  steps?: Record<number, number>;
  /** Of the recorder's machine, and the second at which it started. */
  boot?: { id: string; at: number };
  /** Called before each poll is recorded. */
  onPoll?(second: number): void;
  plan?: { recording?: object; intervalMs?: number };
}

export async function watchFleet(timelines: [string | null, Timeline][], options: Watching = {}) {
  const { from = 0, until = 60, ctrlC, steps, plan } = options;
  const clock = fakeClock(steps, from);
  const interruption = new AbortController();
  if (ctrlC !== undefined) setTimeout(() => interruption.abort(), (ctrlC - from) * 1000);
  const { notes, listener } = noting();
  listener.see = () => options.onPoll?.(clock.seconds());
  const nodes = timelines.map(([name, timeline]) => ({ name, reader: readerOver(timeline, clock) }));
  const source = {
    sourceKind: nodes[0].name ? 'cluster' : 'local',
    extent: nodes.length > 1 ? 'fleet' : 'node',
    nodes,
  };
  const notify = (line: string) => notes.told.push(line);
  const environment = { clock, env: {}, interruption: () => interruption.signal, notify, showProgress: () => {} };
  const reading = {
    request: { waitMs: 30_000, timeoutMs: 10_000, concurrency: 16, nodes: nodes[0].name ? {} : null },
    environment,
  };
  const boot = () => ({
    id: options.boot?.id ?? 'a',
    uptimeMs: (clock.seconds() - (options.boot?.at ?? -3600)) * 1000,
  });
  const recording = plan?.recording && { boot, ...plan.recording };
  const watching = watchSource(
    source,
    reading,
    { intervalMs: 1000, forMs: (until - from) * 1000, ...plan, recording },
    listener,
  );
  const end = await inNoTime(watching.then((end) => ({ ...end, endedAt: clock.seconds() })));
  return { ...notes, ...end };
}

export function watched(timeline: Timeline, options?: Watching) {
  return watchFleet([[null, timeline]], options);
}
