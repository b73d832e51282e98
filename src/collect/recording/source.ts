// `DIR` and `DIR@TIME`: what `watch --record` saved, as a source.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { newGap, withGaps } from '../../model/gap.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { entryAt, type History, historiesIn, lastWatched, timeOf } from '../../store/history.ts';
import { fileSource } from '../file/source.ts';
import type { ReadOptions } from '../request.ts';
import { type NodeSource, type Source, savedNode } from '../source.ts';
import { formatTime, parseTime } from './time.ts';

/** The last moment up to `time` at which the state was seen, and why that is not `time` itself. */
function lastSeen(history: History, time: number): { seenAt: number; gaps: Gap[] } {
  const { current, answered } = entryAt(history, time);
  const next = history.entries[answered + 1];
  const seenAt = lastWatched(history, current > answered && next ? timeOf(next) - 1 : time);
  if (seenAt === time) return { seenAt, gaps: [] };
  const why = lastWatched(history, time) < time ? 'Nobody was watching' : 'The kubelet was down or still starting';
  const message = `${why} at ${formatTime(time)}. This is the last state before that, seen at ${formatTime(seenAt)}.`;
  return { seenAt, gaps: [newGap('cannot-tell', message)] };
}

async function stateAt(history: History, time: number, readOptions: ReadOptions): Promise<Snapshot> {
  const { directory, entries } = history;
  const entry = entries[entryAt(history, time).answered];
  if (!entry) {
    throw new Trouble(
      `${formatTime(time)} is before the record in ${directory}, which begins at ${formatTime(timeOf(entries[0] ?? ''))}`,
      'Choose a later time. `watch --record` drops what is older than its --keep.',
    );
  }
  const [saved] = (await fileSource(join(directory, entry), readOptions)).nodes as [NodeSource];
  const { snapshot } = await saved.reader.look();
  const { seenAt, gaps } = lastSeen(history, time);
  // An entry stands for every later poll that found no change.
  const capturedAt = snapshot.capturedAt && formatTime(Date.parse(snapshot.capturedAt) + seenAt - timeOf(entry));
  return withGaps({ ...snapshot, capturedAt }, gaps);
}

/** Null if the text names no record. A path that has an @ in its name comes first. */
export function historySource(text: string, readOptions: ReadOptions): Source | null {
  const at = existsSync(text) ? text.length : text.lastIndexOf('@');
  const histories = at > 0 && text.slice(0, at) !== '-' ? historiesIn(text.slice(0, at)) : [];
  if (histories.length === 0) return null;
  const time = at < text.length ? parseTime(text.slice(at + 1), readOptions.environment.clock.now()) : null;
  const nodes = histories.map((history) =>
    savedNode(history.node, () => stateAt(history, time ?? lastWatched(history), readOptions)),
  );
  return { sourceKind: 'file', extent: nodes.length > 1 ? 'fleet' : 'node', nodes };
}
