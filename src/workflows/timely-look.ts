// Looks that end in time, although the kubelet or another witness hangs.

import type { NodeReader, ReadResult } from '../collect/reader.ts';
import type { Clock } from '../model/clock.ts';
import { cannotTell, withGaps } from '../model/gap.ts';
import { KubeletUnavailable } from '../model/trouble.ts';
import { POLL_MS, tryLook } from './settle.ts';

export type Look = ReadResult | KubeletUnavailable;

export interface Readers {
  full: NodeReader;
  /** The kubelet and its files alone. */
  bare: NodeReader;
}

const TOO_SLOW = "The container runtime or the pod list did not come in time, so this is the kubelet's answer alone.";

/** Null when the time is up. The work goes on. */
async function within<T>(work: Promise<T>, ms: number, clock: Clock): Promise<T | null> {
  const timer = new AbortController();
  try {
    return await Promise.race([work, clock.sleep(Math.max(0, ms), timer.signal).then(() => null)]);
  } finally {
    timer.abort();
  }
}

/**
 * A full look has `patienceMs`, and then the kubelet alone is asked. Gives null if neither answers within `leftMs`.
 * A full look that was overtaken is left to end, and its answer is not used: its List is old by then.
 */
export function timelyLook(
  { full, bare }: Readers,
  patienceMs: number,
  clock: Clock,
): (leftMs: number) => Promise<Look | null> {
  let isPending = false;
  let wasSlow = false;

  async function bareLook(): Promise<Look> {
    const look = await tryLook(bare.look);
    if (look instanceof KubeletUnavailable) return look;
    return { ...look, snapshot: withGaps(look.snapshot, [cannotTell('too-slow', TOO_SLOW)]) };
  }

  return async (leftMs: number): Promise<Look | null> => {
    if (isPending) return within(bareLook(), leftMs, clock);
    isPending = true;
    const pending = tryLook(full.look).finally(() => {
      isPending = false;
    });
    const allowedMs = Math.min(wasSlow ? POLL_MS : patienceMs, leftMs - POLL_MS);
    const look = await within(pending, allowedMs, clock);
    wasSlow = look === null;
    return look ?? within(Promise.race([pending, bareLook()]), leftMs - allowedMs, clock);
  };
}
