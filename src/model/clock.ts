export interface Clock {
  /** Milliseconds since the epoch, for time stamps. It can step, as it often does just after a reboot. */
  now(): number;
  /** Milliseconds that never step, for every wait. */
  monotonic(): number;
  /** Ends early, without an error, when the signal fires. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

/** A machine's uptime never steps, and outlasts a process. So it tells how long a recorder was really away. */
export interface Boot {
  id: string;
  uptimeMs: number;
}

/** A wall clock that leaves a steady one by more than this has been set. Some runtimes give the uptime in whole seconds. */
export const SMALLEST_STEP_MS = 2000;
