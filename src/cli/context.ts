import type { Environment, Progress } from '../collect/request.ts';
import { progressBar } from '../render/messages.ts';
import { wrap } from '../render/terminal.ts';

export interface Stream {
  write(text: string): void;
  /** Null unless the stream is a terminal. */
  columns(): number | null;
}

/** All that a command may use of the process. */
export interface Context extends Environment {
  stdout: Stream;
  stderr: Stream;
}

const CLEAR_LINE = '\r\x1b[K';

/** On a terminal a sentence replaces the progress bar, which is drawn again below it. */
export function speakingTo(stderr: Stream): Pick<Context, 'stderr' | 'tell' | 'showProgress'> {
  return {
    stderr,
    tell(message: string): void {
      const width = stderr.columns();
      stderr.write(`${width === null ? '' : CLEAR_LINE}${wrap(message, width)}\n`);
    },
    showProgress(progress: Progress | null): void {
      if (stderr.columns() !== null) stderr.write(CLEAR_LINE + (progress ? progressBar(progress) : ''));
    },
  };
}
