// What can be completed, read from the command definitions.
import type { Argument, Command, Option } from 'commander';

/** A list of choices, file names, or text that cannot be guessed. */
export type Values = string[] | 'files' | 'text';

export interface FlagWords {
  names: string[];
  description: string;
  /** Null for a flag without a value. */
  values: Values | null;
}

export interface CommandWords {
  name: string;
  summary: string;
  flags: FlagWords[];
  operands: Values;
}

function flagOf({ short, long, description, required, argChoices, flags }: Option): FlagWords {
  const values = argChoices ?? (/<(path|dir|file|source)>/.test(flags) ? 'files' : 'text');
  return { names: [short, long].filter((name) => name !== undefined), description, values: required ? values : null };
}

function operandsOf(operands: readonly Argument[]): Values {
  const takesFiles = operands.some((operand) => /^(source|before|after|name)$/.test(operand.name()));
  return operands[0]?.argChoices ?? (takesFiles ? 'files' : 'text');
}

export function wordsOf(program: Command): CommandWords[] {
  const help = program.createHelp();
  const commands = help.visibleCommands(program);
  return commands.map((command) => ({
    name: command.name(),
    summary: command.summary() || command.description(),
    flags: help.visibleOptions(command).map(flagOf),
    operands: command.name() === 'help' ? commands.map((each) => each.name()) : operandsOf(command.registeredArguments),
  }));
}
