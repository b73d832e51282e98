// `DIR` and `DIR@TIME`: what `watch --record` saved, as a source.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cannotTell, withGaps } from '../../model/gap.ts';
import { formatDuration } from '../../model/quantity.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import {
  entryAt,
  knownPart,
  lastWatched,
  type Position,
  positionOf,
  type Recording,
  recordingsIn,
  timeOf,
} from '../../store/recording.ts';
import { fileSource } from '../file/source.ts';
import type { ReadOptions } from '../request.ts';
import { type NodeSource, type Source, savedNode } from '../source.ts';
import { describeStep, describeTime, formatTime, parseTime } from './time.ts';

/** The clocks of two machines may differ by this much without either being wrong. */
const SKEW_MS = 60_000;

interface Moment {
  entry: string;
  /** The last time up to the moment at which the state was seen. */
  seenAt: number;
  /** Why the state may not be the one of that moment. */
  doubts: string[];
}

/** Null if the kubelet had not answered by then. */
function momentAt(recording: Recording, position: Position, whyUnwatched: string): Moment | null {
  const { current, answered } = entryAt(recording, position);
  const [entry, next] = recording.entries.slice(answered);
  if (answered < 0 || !entry) return null;
  const outage = current > answered && next ? positionOf(next) : null;
  const seenAt = lastWatched(recording, outage ? { ...outage, time: outage.time - 1 } : position);
  if (!outage && seenAt === position.time) return { entry, seenAt, doubts: [] };
  const why =
    lastWatched(recording, position) < position.time ? whyUnwatched : 'The kubelet was down or still starting';
  const doubt = `${why} at ${formatTime(position.time)}. This is the last state before that, seen at ${formatTime(seenAt)}.`;
  return { entry, seenAt, doubts: [doubt] };
}

/** `time` is null for the end of the recording. Returns null if the recording begins later. */
function findMoment(recording: Recording, time: number | null, now: number): Moment | null {
  const stretches = recording.stretches.flatMap(knownPart);
  const begun = stretches.filter(({ from }) => time === null || from <= time);
  const covering = time === null ? [] : begun.filter(({ until }) => time <= until);
  const latest = begun.reduce((end, { until }) => Math.max(end, until), 0);
  const nearest = covering.length > 0 ? covering : begun.filter(({ until }) => time === null || until === latest);
  const stretch = (time !== null && nearest.findLast(({ isDoubtful }) => !isDoubtful)) || nearest.at(-1);
  if (!stretch) return null;

  const whyUnwatched = stretches.some(({ isDoubtful, until }) => isDoubtful || until > now + SKEW_MS)
    ? "The recorder's clock was wrong for a while, and the recording has nothing"
    : 'Nobody was watching';
  const moment = momentAt(recording, { series: stretch.series, time: time ?? lastWatched(recording) }, whyUnwatched);
  if (!moment) return null;
  if (stretch.isDoubtful)
    moment.doubts.push(
      `The recorder's clock was set ${describeStep(stretch.laterStepMs)} later on, so this state may be of another time.`,
    );
  else if (covering.some(({ series }) => series !== stretch.series))
    moment.doubts.push("The recorder's clock showed this time twice, and the recording has another state for it too.");
  else if (moment.seenAt > now + SKEW_MS)
    moment.doubts.push("This state is dated in the future: the recorder's clock was ahead, or this one is behind.");
  return moment;
}

function nothingAt({ directory, entries }: Recording, time: number | null): Trouble {
  const start = entries.reduce((first, entry) => Math.min(first, timeOf(entry)), Number.POSITIVE_INFINITY);
  if (time === null || time >= start)
    return new Trouble(
      `the recording in ${directory} has no answer of the kubelet up to then`,
      'See `podres watch --from`.',
    );
  return new Trouble(
    `${formatTime(time)} is before the recording in ${directory}, which begins at ${formatTime(start)}`,
    'Choose a later time. `watch --record` deletes what is older than its --keep.',
  );
}

async function stateAt(recording: Recording, time: number | null, readOptions: ReadOptions): Promise<Snapshot> {
  const { clock, tell } = readOptions.environment;
  const moment = findMoment(recording, time, clock.now());
  if (!moment) throw nothingAt(recording, time);
  const { entry, seenAt, doubts } = moment;
  const [saved] = (await fileSource(join(recording.directory, entry), readOptions)).nodes as [NodeSource];
  const { snapshot } = await saved.reader.look();
  const age = clock.now() >= seenAt ? `, ${formatDuration(clock.now() - seenAt)} ago` : '';
  if (time === null) tell(`The last state in ${recording.directory} is of ${formatTime(seenAt)}${age}.`);
  // An entry stands for every later poll that found no change.
  const capturedAt = snapshot.capturedAt && formatTime(Date.parse(snapshot.capturedAt) + seenAt - timeOf(entry));
  const gaps = doubts.map((doubt) => cannotTell('not-recorded', doubt));
  return withGaps({ ...snapshot, capturedAt }, gaps);
}

/** Null if the text names no recording. A path that has an @ in its name comes first. */
export function recordingSource(text: string, readOptions: ReadOptions): Source | null {
  const at = existsSync(text) ? text.length : text.lastIndexOf('@');
  const recordings = at > 0 && text.slice(0, at) !== '-' ? recordingsIn(text.slice(0, at)) : [];
  if (recordings.length === 0) return null;
  const { clock, env, tell } = readOptions.environment;
  const time = at < text.length ? parseTime(text.slice(at + 1), clock.now(), env.TZ) : null;
  if (time !== null) tell(`${text} is read as ${describeTime(time)}.`);
  const nodes = recordings.map((recording) => savedNode(recording.node, () => stateAt(recording, time, readOptions)));
  return { sourceKind: 'file', extent: nodes.length > 1 ? 'fleet' : 'node', nodes };
}
