import type { Argument, Command } from 'commander';
import type { ExitStatus } from '../model/trouble.ts';
import type { Context } from './context.ts';
import type { Flag, FlagsOf } from './flag-kinds.ts';

export interface Invocation<Flags> {
  args: (string | undefined)[];
  flags: Flags;
  /** Each flag as it was typed, with its value if it has one. */
  given: string[][];
  context: Context;
  program: Command;
  /** Runs another podres command in this process. */
  runAgain(argv: string[], context: Context): Promise<ExitStatus>;
}

/** One command: help, completion and parsing all come from this. */
export interface CommandSpec<Flags extends Flag[]> {
  description: string;
  examples: string[];
  arguments(): Argument[];
  flags: Flags;
  run(invocation: Invocation<FlagsOf<Flags>>): Promise<ExitStatus>;
}

export const SOURCE_HELP = 'live (the default), a file, - for stdin, a directory of nodes or a bundle';
