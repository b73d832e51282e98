import type { Clock } from '../model/clock.ts';
import { wrap } from '../render/terminal.ts';

export interface Stream {
  write(text: string): void;
  /** Null unless the stream is a terminal. */
  columns(): number | null;
}

/** All that a command may use of the process. */
export interface Context {
  stdin(): AsyncIterable<Buffer>;
  stdout: Stream;
  stderr: Stream;
  env: Record<string, string | undefined>;
  clock: Clock;
  /** From the first call on, Ctrl-C, SIGTERM and SIGHUP fire this signal instead of ending the process. */
  interruption(): AbortSignal;
  /** The source of the running bundle. */
  ownSource(): string;
}

export const FINE = 0;
export const FINDINGS = 1;
export const TROUBLE = 2;
export type Status = typeof FINE | typeof FINDINGS | typeof TROUBLE;

export const CLEAR_LINE = '\r\x1b[K';

/** Notes go to stderr. On a terminal they replace the progress bar, which is drawn again below. */
export function note({ stderr }: Context, message: string): void {
  const width = stderr.columns();
  stderr.write(`${width === null ? '' : CLEAR_LINE}${wrap(message, width)}\n`);
}
