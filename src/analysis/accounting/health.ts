// The result of judging one device or container.
import type { EvidenceName, GapReason } from '../../model/enums.ts';
import type { FindingData, FindingKey } from '../words.ts';

export type Health =
  | { is: 'healthy' }
  /** The sources disagree, and no check covers that disagreement. */
  | { is: 'broken'; key: FindingKey; data: FindingData }
  /**
   * `why` is the evidence that is missing, or why evidence cannot decide it. It is null if the source has a gap for it.
   */
  | { is: 'unknown'; why: EvidenceName | Doubt | null; disagreement?: string };

/** `%s` in `text` stands for the names of the devices or pods. */
export interface Doubt {
  reason: GapReason;
  text: string;
}

export const HEALTHY: Health = { is: 'healthy' };

export function broken(key: FindingKey, data: FindingData): Health {
  return { is: 'broken', key, data };
}

export function unknown(why: EvidenceName | Doubt | null): Health {
  return { is: 'unknown', why };
}

/** On a live node this and `outOfStep` end after two minutes. `disagreement` then goes into the finding. */
export function inTransit(disagreement: string): Health {
  const text = 'Too early to judge %s: starting or ending takes up to two minutes';
  return { is: 'unknown', why: { reason: 'in-transit', text }, disagreement };
}

export function outOfStep(disagreement: string): Health {
  const text = 'The sources disagree about %s. They were probably read at different times';
  return { is: 'unknown', why: { reason: 'witnesses-differ', text }, disagreement };
}

export const UNRECOGNISED = unknown({
  reason: 'devices-unrecognised',
  text: 'The container runtime does not show the devices of %s',
});

/** Broken is worse than unknown. On a tie, the first one is kept. */
export function worseOf(first: Health, second: Health): Health {
  return first.is === 'healthy' || (first.is === 'unknown' && second.is === 'broken') ? second : first;
}

export function worstOf(results: Health[]): Health {
  return results.reduce(worseOf, HEALTHY);
}
