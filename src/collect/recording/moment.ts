// Which entry of a record answers for a moment, and what stands against it.

import { formatDuration } from '../../model/quantity.ts';
import { entryAt, type History, lastWatched } from '../../store/history.ts';
import { type Position, positionOf } from '../../store/history-names.ts';
import { type JudgedStretch, knownPart, type Stretch } from '../../store/history-stretches.ts';
import { formatTime } from './time.ts';

/** The clocks of two machines may differ by this much without either being wrong. */
const SKEW_MS = 60_000;

export interface Moment {
  entry: string;
  /** The last time up to the moment at which the state was seen. */
  seenAt: number;
  /** Why the state may not be the one of that moment. */
  doubts: string[];
}

function stepDoubt({ laterStepMs }: JudgedStretch): string {
  const step = `${laterStepMs > 0 ? 'forward' : 'back'} by ${formatDuration(Math.abs(laterStepMs))}`;
  return `The recorder's clock was set ${laterStepMs === 0 ? 'back' : step} later on, so this state may be of another time.`;
}

/** Null if the kubelet had not answered by then. */
function momentAt(history: History, position: Position, whyUnwatched: string): Moment | null {
  const { current, answered } = entryAt(history, position);
  const [entry, next] = history.entries.slice(answered);
  if (answered < 0 || !entry) return null;
  const outage = current > answered && next ? positionOf(next) : null;
  const seenAt = lastWatched(history, outage ? { ...outage, time: outage.time - 1 } : position);
  if (!outage && seenAt === position.time) return { entry, seenAt, doubts: [] };
  const why = lastWatched(history, position) < position.time ? whyUnwatched : 'The kubelet was down or still starting';
  const doubt = `${why} at ${formatTime(position.time)}. This is the last state before that, seen at ${formatTime(seenAt)}.`;
  return { entry, seenAt, doubts: [doubt] };
}

/** `time` is null for the end of the record. Null if the record begins later. */
export function findMoment(history: History, time: number | null, now: number): Moment | null {
  const stretches = history.stretches.flatMap(knownPart);
  const begun = stretches.filter(({ from }) => time === null || from <= time);
  const covering = time === null ? [] : begun.filter(({ until }) => time <= until);
  const latest = begun.reduce((end, { until }) => Math.max(end, until), 0);
  const nearest = covering.length > 0 ? covering : begun.filter(({ until }) => time === null || until === latest);
  const stretch = (time !== null && nearest.findLast(({ isDoubtful }) => !isDoubtful)) || nearest.at(-1);
  if (!stretch) return null;

  const isAhead = ({ until }: Stretch): boolean => until > now + SKEW_MS;
  const mayHide = stretches.some((each) => each.isDoubtful || isAhead(each));
  const whyUnwatched = mayHide
    ? "The recorder's clock was wrong for a while, and the record has nothing"
    : 'Nobody was watching';
  const moment = momentAt(history, { series: stretch.series, time: time ?? lastWatched(history) }, whyUnwatched);
  if (!moment) return null;
  if (stretch.isDoubtful) moment.doubts.push(stepDoubt(stretch));
  else if (covering.some(({ series }) => series !== stretch.series))
    moment.doubts.push("The recorder's clock showed this time twice, and the record has another state for it too.");
  else if (moment.seenAt > now + SKEW_MS)
    moment.doubts.push("This state is dated in the future: the recorder's clock was ahead, or this one is behind.");
  return moment;
}
