import type { Argument, Command, Option } from 'commander';
import type { Context, Status } from './context.ts';

export interface Invocation<Flags> {
  args: (string | undefined)[];
  flags: Flags;
  context: Context;
  program: Command;
}

/** One command: help, completion and parsing all come from this. */
export interface CommandSpec<Flags = never> {
  name: string;
  /** One line, for the list of commands. Null hides the command. */
  summary: string | null;
  description: string;
  examples: string[];
  arguments(): Argument[];
  options(): Option[];
  run(invocation: Invocation<Flags>): Promise<Status>;
}

export const SOURCE_HELP = 'live (the default), a file, - for stdin, or a directory of nodes';
