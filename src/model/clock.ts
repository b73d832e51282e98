export interface Clock {
  /** Milliseconds since the epoch, for time stamps. It can step, as it often does just after a reboot. */
  now(): number;
  /** Milliseconds that never step, for every wait. */
  monotonic(): number;
  /** Ends early, without an error, when the signal fires. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}
