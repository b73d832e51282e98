// What a row of either table can be found to be.
import type { EvidenceName, GapReason } from '../../model/enums.ts';
import type { FindingData, FindingKey } from '../words.ts';

export type Shape =
  | { is: 'healthy' }
  /** What disagrees, where no check looks for it. */
  | { is: 'broken'; key: FindingKey; data: FindingData }
  /** The evidence that would decide it, or why even that does not. Null where the source has a gap that says so. */
  | { is: 'unknown'; why: EvidenceName | Doubt | null; disagreement?: string };

/** `text` leads a list of the rows that it is about. */
export interface Doubt {
  reason: GapReason;
  text: string;
}

export const HEALTHY: Shape = { is: 'healthy' };

export function broken(key: FindingKey, data: FindingData): Shape {
  return { is: 'broken', key, data };
}

export function unknown(why: EvidenceName | Doubt | null): Shape {
  return { is: 'unknown', why };
}

/** These two are excuses with an end. `disagreement` is the clause for the finding that follows. */
export function inTransit(disagreement: string): Shape {
  const text = 'Too early to judge these, because they are just starting or ending';
  return { is: 'unknown', why: { reason: 'in-transit', text }, disagreement };
}

export function outOfStep(disagreement: string): Shape {
  const text = 'The sources disagree about these, probably because they were read at different times';
  return { is: 'unknown', why: { reason: 'witnesses-differ', text }, disagreement };
}

export const UNRECOGNISED = unknown({
  reason: 'devices-unrecognised',
  text: 'The container runtime does not show who really has these',
});

/** What is broken stays so, whatever else is unknown. Of two that are as bad, the first counts. */
export function worseOf(first: Shape, second: Shape): Shape {
  return first.is === 'healthy' || (first.is === 'unknown' && second.is === 'broken') ? second : first;
}

export function worstOf(shapes: Shape[]): Shape {
  return shapes.reduce(worseOf, HEALTHY);
}
