// `watch --record`: which polls become entries.

import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { advanceWatch, type Step, startWatch, type WatchState } from '../../analysis/watch/index.ts';
import { formatTime } from '../../collect/recording/time.ts';
import type { ReadOptions } from '../../collect/request.ts';
import { describeResources } from '../../model/allocation.ts';
import type { Clock } from '../../model/clock.ts';
import { newGap, withGaps } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { newSnapshot } from '../../model/snapshot.ts';
import { causeOf, errorCode, Trouble } from '../../model/trouble.ts';
import { historiesIn, historyIn } from '../../store/history.ts';
import { type HistoryWriter, historyWriter } from '../../store/history-writer.ts';
import { resume, waitLeft } from './replay.ts';

/** Beyond the interval and the limit of a call, a pause this long is no slow poll. */
const PAUSE_MS = 30_000;

const OWN_DIRECTORY = 'Give --record a directory of its own.';

export interface Recording {
  directory: string;
  keepMs: number;
}

export interface Recorder {
  /** The first look, compared with the end of the record if there is one. */
  first: Step;
  note(step: Step): void;
  close(): void;
}

/** A disk that is full already does not keep the watch from starting. */
export function prepareDirectory(directory: string, { request }: ReadOptions): void {
  try {
    mkdirSync(directory, { recursive: true });
    accessSync(directory, constants.W_OK);
  } catch (error) {
    if (['ENOSPC', 'EDQUOT'].includes(errorCode(error) ?? '')) return;
    throw new Trouble(`cannot record in ${directory}: ${causeOf(error)}`, 'Choose a directory that you may write to.');
  }
  const [earlier] = historiesIn(directory);
  if (earlier && (earlier.node === null) !== (request.nodes === null)) {
    const where = earlier.node === null ? 'on a node' : 'through kubectl';
    throw new Trouble(`${directory} has a record that was made ${where}`, OWN_DIRECTORY);
  }
}

function outageOf({ baseline: { node } }: WatchState, message: string, answeredAt: number): Snapshot {
  const empty = newSnapshot({ node, capturedAt: formatTime(answeredAt), settled: false });
  return withGaps(empty, [newGap('unsettled', message)]);
}

/** Without the runtime, an entry that is read alone would show a lost device as free. */
function lossGaps({ losses, baseline }: WatchState): Gap[] {
  if (baseline.evidence.runtime || losses.length === 0) return [];
  const lost = someOf(
    losses.map((loss) => `${describeResources(loss)} of ${podLabel(loss.pod)}`),
    3,
  );
  const message = `Earlier in this record the kubelet lost ${lost}, which may still be in use. See \`podres watch --from\`.`;
  return [newGap('cannot-tell', message)];
}

/** A believed poll is saved if it differs from the last entry, or if something that was put off fell due at it. */
function entryWriter(writer: HistoryWriter, start: WatchState | undefined, clock: Clock): (step: Step) => void {
  let previous = start;
  let saved: string | null = null;
  return ({ state, findings }: Step): void => {
    const time = clock.now();
    const down = findings.find(({ code }) => code === 'kubelet-down');
    if (down && previous) {
      writer.add(outageOf(state, down.message, time - (clock.monotonic() - previous.heard.atMs)), 'down', time);
      saved = null;
    }
    const settled = state.deferred.awaited.size === 0;
    const content = `${settled}${state.fingerprint}`;
    if (state.baseline !== previous?.baseline && (content !== saved || findings.length > 0)) {
      writer.add(withGaps({ ...state.baseline, settled }, lossGaps(state)), 'up', time);
      saved = content;
    }
    writer.watched(time);
    previous = state;
  };
}

export async function openRecorder(
  { name, first }: { name: string | null; first: Snapshot },
  { directory, keepMs, intervalMs }: Recording & { intervalMs: number },
  readOptions: ReadOptions,
): Promise<Recorder> {
  const { request, environment } = readOptions;
  const history = historyIn(join(directory, request.nodes ? (name ?? '') : ''));
  const resumed = await resume(history, readOptions);
  const recordedNode = resumed?.baseline.node;
  if (recordedNode && first.node && recordedNode !== first.node)
    throw new Trouble(
      `${history.directory} is the record of node ${recordedNode}, not of ${first.node}`,
      OWN_DIRECTORY,
    );

  let isStopped = false;
  const unlessStopped = <T>(write: () => T): T | undefined => {
    try {
      return isStopped ? undefined : write();
    } catch (error) {
      if (!(error instanceof Trouble || errorCode(error))) throw error;
      isStopped = true;
      environment.tell(
        `podres: the recording in ${history.directory} has stopped: ${causeOf(error)}. The watch goes on. To record again, mend that and start it anew.`,
      );
      return undefined;
    }
  };
  const longestPauseMs = intervalMs + request.timeoutMs + PAUSE_MS;
  const writer = unlessStopped(() => historyWriter(history, { keepMs, longestPauseMs }));
  const write = writer && entryWriter(writer, resumed, environment.clock);
  const poll = { snapshot: first, atMs: environment.clock.monotonic(), waitMs: waitLeft(first, request.waitMs) };
  return {
    first: resumed ? advanceWatch(resumed, poll) : { state: startWatch(first, poll.atMs), findings: [] },
    note: (step: Step) => unlessStopped(() => write?.(step)),
    close: () => unlessStopped(() => writer?.close()),
  };
}
