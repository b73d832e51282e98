// The interface of a command, and what a running command is given.
import type { Argument, Command } from 'commander';
import type { Environment, Progress } from '../collect/request.ts';
import type { ExitStatus } from '../model/trouble.ts';
import { progressBar, wrap } from '../render/terminal.ts';
import type { Flag, FlagsOf } from './flag-kinds.ts';

export interface Stream {
  write(text: string): void;
  /** Null unless the stream is a terminal. */
  columns(): number | null;
}

/** The parts of the process that a command may use. */
export interface Context extends Environment {
  stdout: Stream;
  stderr: Stream;
}

const CLEAR_LINE = '\r\x1b[K';

/** On a terminal, a message replaces the progress bar, which is then drawn again below it. */
export function stderrWriters(stderr: Stream): Pick<Context, 'stderr' | 'notify' | 'showProgress'> {
  return {
    stderr,
    notify(message: string): void {
      const width = stderr.columns();
      stderr.write(`${width === null ? '' : CLEAR_LINE}${wrap(message, width)}\n`);
    },
    showProgress(progress: Progress | null): void {
      if (stderr.columns() !== null) stderr.write(CLEAR_LINE + (progress ? progressBar(progress) : ''));
    },
  };
}

export interface Invocation<Flags> {
  args: (string | undefined)[];
  /** The command's name and its arguments. */
  commandLine: string[];
  flags: Flags;
  /** Each flag as it was typed, with its value if it has one. */
  typedFlags: string[][];
  context: Context;
  program: Command;
  /** Runs another podres command in this process. */
  runAgain(argv: string[], context: Context): Promise<ExitStatus>;
}

/** One command: help, completion and parsing all come from this. */
export interface CommandSpec<Flags extends Flag[]> {
  description: string;
  examples: string[];
  arguments?(): Argument[];
  flags: Flags;
  run(invocation: Invocation<FlagsOf<Flags>>): Promise<ExitStatus>;
}

export const SOURCE_HELP = 'live (the default), a file, - for stdin, a directory of nodes or a support bundle';
