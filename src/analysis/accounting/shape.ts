// What a row of either table can be found to be.
import type { EvidenceName } from '../../model/evidence.ts';
import type { GapReason } from '../../model/gap.ts';

export type Shape =
  | { is: 'healthy' }
  /** `cells` says what disagrees, as the rest of a sentence about the row. */
  | { is: 'broken'; cells: string; witnesses: EvidenceName[]; resource: string | null }
  /** The evidence that would tell, or why even that does not. Null where the source has a gap that says so. */
  | { is: 'unknown'; why: EvidenceName | Doubt | null };

/** `text` leads a list of the rows that it is about. */
export interface Doubt {
  reason: GapReason;
  text: string;
}

export const HEALTHY: Shape = { is: 'healthy' };

export function broken(cells: string, witnesses: EvidenceName[], resource: string | null = null): Shape {
  return { is: 'broken', cells, witnesses, resource };
}

export function unknown(why: EvidenceName | Doubt | null): Shape {
  return { is: 'unknown', why };
}

export const IN_TRANSIT = unknown({
  reason: 'in-transit',
  text: 'Too early to judge, because they are just starting or ending',
});

export const OUT_OF_STEP = unknown({
  reason: 'witnesses-differ',
  text: 'Not judged, because what podres read is probably of different moments',
});

export const UNRECOGNISED = unknown({
  reason: 'devices-unrecognised',
  text: 'podres cannot tell from the container runtime who really has these',
});

/** What is broken stays so, whatever else is unknown. Of two that are as bad, the first counts. */
export function worseOf(first: Shape, second: Shape): Shape {
  return first.is === 'healthy' || (first.is === 'unknown' && second.is === 'broken') ? second : first;
}

export function worstOf(shapes: Shape[]): Shape {
  return shapes.reduce(worseOf, HEALTHY);
}
