// The two kinds of time: the wall clock, which can jump, and clocks that cannot.

export interface Clock {
  /** Milliseconds since the epoch, for time stamps. It can jump, as it often does just after a reboot. */
  now(): number;
  /** Milliseconds that never jump. Every wait uses this. */
  monotonic(): number;
  /** Ends early, without an error, when the signal fires. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

/** Uptime never jumps and outlasts a process, so it shows how long a recorder was really stopped. */
export interface Boot {
  id: string;
  uptimeMs: number;
}

/** A larger drift from a monotonic clock means that the wall clock was set. Some uptimes are in whole seconds. */
export const SMALLEST_STEP_MS = 2000;

/** Milliseconds since the epoch. NaN for an unknown time, so that no comparison with it holds. */
export function msOf(time: string | null | undefined): number {
  return Date.parse(time ?? '');
}
