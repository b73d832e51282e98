// `watch --record`: decides which polls are saved.
import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describeStep, formatTime } from '../../collect/recording.ts';
import type { Environment, ReadOptions } from '../../collect/request.ts';
import { describeResources } from '../../model/allocation.ts';
import type { Boot, Clock } from '../../model/clock.ts';
import { cannotTell, newGap, withGaps } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { newSnapshot } from '../../model/snapshot.ts';
import { causeOf, errorCode, Trouble } from '../../model/trouble.ts';
import { recordingIn, recordingsIn } from '../../store/recording.ts';
import { type Lock, lockDirectory, type PolledState, recordingWriter } from '../../store/recording-writer.ts';
import { resume, waitLeft } from './replay.ts';
import { advanceWatch, type Step, startWatch, type WatchState } from './state.ts';

/** A pause that is this much longer than the interval and the timeout means that the process was stopped. */
const PAUSE_MS = 30_000;

const OWN_DIRECTORY = 'Give --record a directory of its own.';

export interface RecorderOptions {
  directory: string;
  keepMs: number;
  boot(): Boot | null;
}

interface Recorder {
  /** The first poll, compared with the end of the recording if there is one. */
  first: Step;
  note(step: Step): void;
  /** False if the recording lacks the end of the watch, because it could not be written. */
  close(): boolean;
}

/** False if the disk is full, which does not keep the watch from starting. */
function makeDirectory(directory: string): boolean {
  try {
    mkdirSync(directory, { recursive: true });
    accessSync(directory, constants.R_OK | constants.W_OK);
    return true;
  } catch (error) {
    if (['ENOSPC', 'EDQUOT'].includes(errorCode(error) ?? '')) return false;
    throw new Trouble(`cannot record in ${directory}: ${causeOf(error)}`, 'Choose a directory that you may write to.');
  }
}

export function prepareDirectory(directory: string, { request }: ReadOptions): void {
  makeDirectory(directory);
  const [earlier] = recordingsIn(directory);
  if (earlier && (earlier.node === null) !== (request.nodes === null)) {
    const where = earlier.node === null ? 'on a node' : 'through kubectl';
    throw new Trouble(`${directory} has a recording that was made ${where}`, OWN_DIRECTORY);
  }
}

function outageOf({ baseline: { node } }: WatchState, message: string, answeredAt: number): Snapshot {
  const empty = newSnapshot({ node, capturedAt: formatTime(answeredAt), settled: false });
  return withGaps(empty, [newGap('unsettled', message)]);
}

/** Without the runtime, an entry that is read alone would show a lost device as free. */
function lossGaps({ losses, baseline }: WatchState): Gap[] {
  if (baseline.evidence.runtime || losses.length === 0) return [];
  const lost = losses.map((loss) => `${describeResources(loss)} of ${podLabel(loss.pod)}`);
  const message = `Earlier in this recording the kubelet lost ${someOf(lost, 3)}, which may still be in use. See \`podres watch --from\`.`;
  return [cannotTell('not-recorded', message)];
}

/** Without the times that move on a node where nothing changes: the Node's heartbeat, and each retry of an Event. */
function contentOf({ evidence, ...snapshot }: Snapshot): string {
  const node = evidence.node?.map((status) => ({ ...status, reportedAt: null, listedAt: null }));
  const events = evidence.events?.map((event) => ({ ...event, time: null }));
  return JSON.stringify({ ...snapshot, capturedAt: null, evidence: { ...evidence, node, events } });
}

/** An accepted poll is a new entry if it differs from the last one, or if a finding begins or is confirmed. */
function entryMaker(start: WatchState | undefined, clock: Clock): (step: Step) => (PolledState | null)[] {
  let previous = start;
  let saved: string | null = null;
  let outage: Snapshot | null = null;
  return ({ state, findings }: Step): (PolledState | null)[] => {
    const entries: PolledState[] = [];
    const down = findings.find(({ code }) => code === 'kubelet-down');
    if (down && previous) {
      outage = outageOf(state, down.message, clock.now() - (clock.monotonic() - previous.lastAnswer.atMs));
      entries.push({ snapshot: outage, kubelet: 'down', isNew: true });
      saved = null;
    }
    if (state.baseline !== previous?.baseline) {
      const settled = state.deferred.awaited.size === 0;
      const snapshot = withGaps({ ...state.baseline, settled }, lossGaps(state));
      const content = contentOf({ ...state.baseline, settled }) + [...state.deferred.pending.keys()].join();
      entries.push({ snapshot, kubelet: 'up', isNew: content !== saved || findings.length > 0 });
      [saved, outage] = [content, null];
    }
    previous = state;
    return entries.length > 0 ? entries : [outage && { snapshot: outage, kubelet: 'down', isNew: false }];
  };
}

/** Null if the disk is too full to make the directory. */
function lockOf(directory: string, { env, notify }: Environment): Lock | null {
  if (!makeDirectory(directory)) return null;
  const lock = lockDirectory(directory, env.PATH);
  if (lock.outcome === 'unavailable')
    notify(`podres: cannot lock ${directory} with \`flock\`. Make sure that no other podres records there.`);
  if (lock.outcome !== 'taken') return lock;
  lock.release();
  throw new Trouble(`another podres is recording in ${directory}`, 'Stop that one, or choose another directory.');
}

export async function openRecorder(
  { name, first }: { name: string | null; first: Snapshot },
  options: RecorderOptions & { intervalMs: number },
  readOptions: ReadOptions,
): Promise<Recorder> {
  const { request, environment } = readOptions;
  const { clock, notify } = environment;
  const directory = join(options.directory, request.nodes ? (name ?? '') : '');
  let lock = lockOf(directory, environment);
  const recording = recordingIn(directory);
  const resumed = await resume(recording, readOptions);
  const recorded = resumed?.baseline;
  if (recorded?.node && first.node && recorded.node !== first.node) {
    lock?.release();
    throw new Trouble(`${directory} is the recording of node ${recorded.node}, not of ${first.node}`, OWN_DIRECTORY);
  }

  const announce = (news: string): void => notify(`podres: the recording in ${directory} ${news}.`);
  const writer = recordingWriter(recording, {
    ...options,
    longestPauseMs: options.intervalMs + request.timeoutMs + PAUSE_MS,
    clock,
    onStep: (stepMs: number) => announce(`continues with the new time: the clock has gone ${describeStep(stepMs)}`),
  });
  let isFailing = false;
  const attempt = (write: () => void): void => {
    try {
      write();
    } catch (error) {
      if (!(error instanceof Trouble || errorCode(error))) throw error;
      if (!isFailing) announce(`has stopped: ${causeOf(error)}. The watch continues, and tries again at each poll`);
      isFailing = true;
    }
  };
  const write = (entry: PolledState | null): void => {
    lock ??= lockOf(directory, environment);
    if (!writer.note(entry) || !isFailing) return;
    isFailing = false;
    announce(`continues from ${formatTime(clock.now())}`);
  };
  const entriesOf = entryMaker(resumed, clock);
  const poll = { snapshot: first, atMs: clock.monotonic(), waitMs: waitLeft(first, request.waitMs) };
  return {
    first: resumed ? advanceWatch(resumed, poll) : { state: startWatch(first, poll.atMs), findings: [] },
    note(step: Step): void {
      for (const entry of entriesOf(step)) attempt(() => write(entry));
    },
    close(): boolean {
      attempt(writer.close);
      lock?.release();
      return !isFailing;
    },
  };
}
