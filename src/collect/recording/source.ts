// `DIR` and `DIR@TIME`: what `watch --record` saved, as a source.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cannotTell, withGaps } from '../../model/gap.ts';
import { formatDuration } from '../../model/quantity.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { type History, historiesIn } from '../../store/history.ts';
import { timeOf } from '../../store/history-names.ts';
import { fileSource } from '../file/source.ts';
import type { ReadOptions } from '../request.ts';
import { type NodeSource, type Source, savedNode } from '../source.ts';
import { findMoment } from './moment.ts';
import { describeTime, formatTime, parseTime } from './time.ts';

async function stateAt(history: History, time: number | null, readOptions: ReadOptions): Promise<Snapshot> {
  const { directory, entries } = history;
  const { clock, tell } = readOptions.environment;
  const moment = findMoment(history, time, clock.now());
  if (!moment) {
    const start = entries.reduce((first, entry) => Math.min(first, timeOf(entry)), Number.POSITIVE_INFINITY);
    if (time === null || time >= start)
      throw new Trouble(
        `the record in ${directory} has no answer of the kubelet up to then`,
        'See `podres watch --from`.',
      );
    throw new Trouble(
      `${formatTime(time)} is before the record in ${directory}, which begins at ${formatTime(start)}`,
      'Choose a later time. `watch --record` drops what is older than its --keep.',
    );
  }
  const { entry, seenAt, doubts } = moment;
  const [saved] = (await fileSource(join(directory, entry), readOptions)).nodes as [NodeSource];
  const { snapshot } = await saved.reader.look();
  if (time === null) {
    const age = clock.now() >= seenAt ? `, ${formatDuration(clock.now() - seenAt)} ago` : '';
    tell(`The last state in ${directory} is of ${formatTime(seenAt)}${age}.`);
  }
  // An entry stands for every later poll that found no change.
  const capturedAt = snapshot.capturedAt && formatTime(Date.parse(snapshot.capturedAt) + seenAt - timeOf(entry));
  return withGaps(
    { ...snapshot, capturedAt },
    doubts.map((doubt) => cannotTell('not-recorded', doubt)),
  );
}

/** Null if the text names no record. A path that has an @ in its name comes first. */
export function historySource(text: string, readOptions: ReadOptions): Source | null {
  const at = existsSync(text) ? text.length : text.lastIndexOf('@');
  const histories = at > 0 && text.slice(0, at) !== '-' ? historiesIn(text.slice(0, at)) : [];
  if (histories.length === 0) return null;
  const { clock, env, tell } = readOptions.environment;
  const time = at < text.length ? parseTime(text.slice(at + 1), clock.now()) : null;
  if (time !== null) tell(`${text} is read as ${describeTime(time, env.TZ)}`);
  const nodes = histories.map((history) => savedNode(history.node, () => stateAt(history, time, readOptions)));
  return { sourceKind: 'file', extent: nodes.length > 1 ? 'fleet' : 'node', nodes };
}
