import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 50;
const TIMEOUT_MS = 90_000;

type Condition = () => boolean | Promise<boolean>;

/** Polls until `isDone` holds. An error from it ends the wait. */
export async function until(what: string, isDone: Condition): Promise<void> {
  if (!(await holdsWithin(TIMEOUT_MS, POLL_MS, isDone))) throw new Error(`timed out waiting for ${what}`);
}

export async function holdsWithin(ms: number, pollMs: number, isDone: Condition): Promise<boolean> {
  const deadline = performance.now() + ms;
  while (!(await isDone())) {
    if (performance.now() > deadline) return false;
    await sleep(pollMs);
  }
  return true;
}
