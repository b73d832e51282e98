// Reads the kubelet's log from the journal, newest line first, so that it can stop at the previous kubelet's start.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { knownLine, logOfNode, readLog } from '../../../evidence/log/log.ts';
import { msOf } from '../../../model/clock.ts';
import { replaceEvidence } from '../../../model/evidence.ts';
import { formatDuration } from '../../../model/quantity.ts';
import type { Snapshot } from '../../../model/schema/snapshot.ts';
import { errorCode } from '../../../model/trouble.ts';
import type { Host, NodeFiles } from '../host.ts';
import { UNITS } from '../installation.ts';

const DIRECTORIES = ['/var/log/journal', '/run/log/journal'];

/** The limit on journalctl's output, in each of at most two passes. */
const MOST_BYTES = 16 * 1024 * 1024;
/** By then a kubelet has read its checkpoints and admitted its pods again. */
const STARTUP_MS = 60_000;

export interface JournalReading {
  env: Record<string, string | undefined>;
  notify(message: string): void;
  /** Also read the starts after this time, however many. */
  since: string | null;
}

interface Progress {
  /** The lines that podres knows, newest first. */
  lines: string[];
  starts: number;
  /** The time of the last line that was read. */
  oldestMs: number;
}

type Ending = 'done' | 'full' | 'failed';

/** Null without a journal. `--root` would follow a link out of the host root, so a linked directory is named itself. */
function placeArguments(files: NodeFiles): string[] | null {
  const root = files.locate('/');
  const present = DIRECTORIES.filter((path) => files.names(path).length > 0);
  const linked = present.find((path) => files.locate(path) !== join(root, path));
  if (present.length === 0) return null;
  if (root === '/') return [];
  return [linked ? `--directory=${files.locate(linked)}` : `--root=${root}`];
}

/** Returns true at the last line that is wanted. */
function take(line: string, progress: Progress, since: string | null): boolean {
  progress.oldestMs = Date.parse(`${/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/.exec(line)?.[0]}Z`) || progress.oldestMs;
  const known = knownLine(line);
  if (known) progress.lines.push(line);
  // A kubelet's version is the first thing that it logs.
  if (!known?.facts.version) return false;
  return ++progress.starts >= 2 && !(progress.oldestMs > msOf(since));
}

async function readBack(
  args: string[],
  progress: Progress,
  { env, since }: JournalReading,
  signal: AbortSignal,
): Promise<Ending> {
  const flags = ['--reverse', '--quiet', '--no-pager', '--utc', '--output=short-iso'];
  const child = spawn('journalctl', [...args, ...flags, ...UNITS.map((unit) => `_SYSTEMD_UNIT=${unit}.service`)], {
    env: { ...env, SYSTEMD_COLORS: '0' },
    stdio: ['ignore', 'pipe', 'ignore'],
    signal,
    killSignal: 'SIGKILL',
  });
  // A machine without journalctl has no journal to read.
  const ending = once(child, 'exit').then(
    ([status]): Ending => (status === 0 ? 'done' : 'failed'),
    (error: unknown): Ending => (errorCode(error) === 'ENOENT' ? 'done' : 'failed'),
  );
  // In the executable, the output of a program that did not start never ends.
  if (child.pid === undefined) return ending;
  try {
    let bytes = 0;
    for await (const line of createInterface({ input: child.stdout, signal })) {
      if (take(line, progress, since)) return 'done';
      bytes += Buffer.byteLength(line) + 1;
      if (bytes > MOST_BYTES) return 'full';
    }
    return await ending;
  } finally {
    child.kill('SIGKILL');
    child.stdout.destroy();
  }
}

/** A journal that cannot be read leaves the snapshot as it is. */
export async function withJournal(
  snapshot: Snapshot,
  host: Host | undefined,
  reading: JournalReading,
): Promise<Snapshot> {
  const place = host?.files && placeArguments(host.files);
  if (!host || !place || host.signal?.aborted) return snapshot;
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, host.timeoutMs);
  host.signal?.addEventListener('abort', abort);
  const progress: Progress = { lines: [], starts: 0, oldestMs: Number.NaN };
  let ending = await readBack(place, progress, reading, stop.signal);
  if (ending === 'full' && progress.starts === 0 && snapshot.kubeletStartedAt !== null) {
    // The kubelet has run for a long time. Its start matters more than the days since, so skip to it.
    const untilMs = Math.min(Date.parse(snapshot.kubeletStartedAt) + STARTUP_MS, progress.oldestMs + 1000);
    ending = await readBack([...place, `--until=@${Math.ceil(untilMs / 1000)}`], progress, reading, stop.signal);
  }
  clearTimeout(timer);
  host.signal?.removeEventListener('abort', abort);
  if (ending === 'failed' && !host.signal?.aborted) {
    const cause = stop.signal.aborted ? `took more than ${formatDuration(host.timeoutMs)}` : 'failed';
    reading.notify(`The kubelet's log was not read in full: journalctl ${cause}. You can add it with --with FILE.`);
  }
  const log = await readLog(progress.lines.reverse());
  // The Node's name may differ from the host's. Only a journal with several hosts can be about another node.
  const own = logOfNode(log, snapshot) ?? logOfNode(log, { ...snapshot, node: null });
  return own?.starts.length ? replaceEvidence(snapshot, { log: own }) : snapshot;
}
