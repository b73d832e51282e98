// Adding to the recording of one node.
import { spawnSync } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type Boot, type Clock, SMALLEST_STEP_MS } from '../model/clock.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { orElse, saveFile } from './files.ts';
import { newStretch, prune, type Recording, type Stretch, stepBetween } from './recording.ts';

const SHORTEST_MARK_MS = 1000;
const LONGEST_PRUNE_MS = 600_000;

export interface Lock {
  /** `unavailable` where there is no `flock`, or the file system has no such locks. */
  outcome: 'held' | 'taken' | 'unavailable';
  release(): void;
}

interface WriterOptions {
  keepMs: number;
  /** A longer time between two polls means that the process was stopped, and nobody was watching. */
  longestPauseMs: number;
  clock: Clock;
  boot(): Boot | null;
  /** The clock was set forward by this much, or back if it is negative. */
  onStep(stepMs: number): void;
}

export interface PolledState {
  snapshot: Snapshot;
  kubelet: 'up' | 'down';
  /** If not, it is saved only where a stretch begins. */
  isNew: boolean;
}

interface RecordingWriter {
  /** Call it after each poll, with null if the poll is not believed. Returns false if the recording lacks this moment. */
  note(entry: PolledState | null): boolean;
  close(): void;
}

interface OpenStretch extends Stretch {
  /** The wall clock less the monotonic clock, at its start. */
  offsetMs: number;
  lastEntryAt: number;
  markedUntil: number | null;
}

/** Of the machine that podres runs on, which through kubectl is not the node. Null where there is no /proc. */
export function ownBoot(): Boot | null {
  const id = orElse(null, () => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'));
  return id === null ? null : { id: id.replaceAll(/[^0-9a-z]/g, ''), uptimeMs: uptime() * 1000 };
}

/**
 * The kernel's lock on the directory: it ends with the process, holds across namespaces and needs no disk space.
 * Node has no flock(2), so the program locks our descriptor, and the lock stays after the program has ended.
 */
export function lockDirectory(directory: string, path: string | undefined): Lock {
  const descriptor = openSync(directory, 'r');
  const { status, stderr } = spawnSync('flock', ['-n', '0'], {
    stdio: [descriptor, 'ignore', 'pipe'],
    env: { PATH: `/usr/bin:/bin${path ? `:${path}` : ''}` },
  });
  const failure = status === 1 && stderr.length === 0 ? 'taken' : 'unavailable';
  return { outcome: status === 0 ? 'held' : failure, release: () => closeSync(descriptor) };
}

/** It has no colons, because scp, tar and some file systems mind them. */
function stampOf(time: number, series = 0): string {
  return new Date(time).toISOString().replaceAll(/[-:]/g, '') + (series > 0 ? `.${series}` : '');
}

export function recordingWriter({ directory, stretches }: Recording, options: WriterOptions): RecordingWriter {
  const { clock, keepMs, longestPauseMs } = options;
  let last: Stretch | undefined = stretches.at(-1);
  let open: OpenStretch | null = null;
  let prunedAtMs = Number.NEGATIVE_INFINITY;
  let hasReportedStep = false;

  function mark(stretch: OpenStretch): void {
    const { series, from, until, markedUntil } = stretch;
    if (until === markedUntil) return;
    const pathUntil = (time: number): string => join(directory, `${stampOf(from)}-${stampOf(time, series)}.watched`);
    writeFileSync(pathUntil(until), '');
    stretch.markedUntil = until;
    if (markedUntil !== null) rmSync(pathUntil(markedUntil), { force: true });
  }

  function close(): void {
    const ended = open;
    open = null;
    if (ended) mark(ended);
  }

  function pruneIfDue(present: Stretch): void {
    if (clock.monotonic() - prunedAtMs < Math.min(keepMs / 10, LONGEST_PRUNE_MS)) return;
    prunedAtMs = clock.monotonic();
    prune(directory, present, keepMs);
  }

  function save({ snapshot, kubelet }: PolledState, time: number, series: number): void {
    const name = `${stampOf(time, series)}${kubelet === 'down' ? '.down' : ''}.podres.json.gz`;
    saveFile(join(directory, name), gzipSync(JSON.stringify(snapshot)), false);
  }

  function begin(entry: PolledState, time: number, offsetMs: number): OpenStretch {
    const sinceMs = last ? time - last.until : 1;
    const [series, boot] = [(last?.series ?? 0) + (sinceMs > 0 ? 0 : 1), options.boot()];
    const stretch = { ...newStretch({ series, time }, boot), offsetMs, lastEntryAt: time, markedUntil: null };
    const stepMs = (last && stepBetween(last, stretch)) || (sinceMs < -SMALLEST_STEP_MS ? sinceMs : 0);
    if (stepMs !== 0 && !hasReportedStep) options.onStep(stepMs);
    hasReportedStep ||= stepMs !== 0;
    mkdirSync(directory, { recursive: true });
    const marker =
      boot && join(directory, `${stampOf(time, series)}.boot-${boot.id}.${Math.round(boot.uptimeMs)}.uptime`);
    try {
      if (marker) writeFileSync(marker, '');
      save(entry, time, series);
    } catch (error) {
      if (marker) rmSync(marker, { force: true });
      // It may be the recording that fills the disk.
      pruneIfDue(stretch);
      throw error;
    }
    [last, hasReportedStep] = [stretch, false];
    return stretch;
  }

  function extend(stretch: OpenStretch, entry: PolledState | null, time: number): OpenStretch {
    // A step of the clock that is too small to notice must not change the order.
    const until = Math.max(time, stretch.until, entry?.isNew ? stretch.lastEntryAt + 1 : 0);
    if (entry?.isNew) {
      save(entry, until, stretch.series);
      stretch.lastEntryAt = until;
    }
    stretch.until = until;
    return stretch;
  }

  function note(entry: PolledState | null): boolean {
    const time = clock.now();
    const offsetMs = time - clock.monotonic();
    if (open && (Math.abs(offsetMs - open.offsetMs) > SMALLEST_STEP_MS || time - open.until > longestPauseMs)) close();
    const current = open;
    // A write that fails ends the stretch, so the recording never claims a time whose state it lacks.
    open = null;
    const stretch = current ? extend(current, entry, time) : entry && begin(entry, time, offsetMs);
    if (!stretch) return false;
    if (stretch.markedUntil === null || stretch.until - stretch.markedUntil >= SHORTEST_MARK_MS) mark(stretch);
    pruneIfDue(stretch);
    open = stretch;
    return true;
  }

  return { note, close };
}
